#include "taskmanager/task/input/status_valve.h"

#include <algorithm>
#include <utility>

namespace weir::taskmanager {

void StatusValve::AddChannel(std::size_t input, bool has_event_time) {
  channels_.push_back({input, has_event_time});
  open_by_input_.resize(std::max(open_by_input_.size(), input + 1));
  ++open_by_input_[input];
  has_event_time_ |= has_event_time;
}

std::optional<std::size_t> StatusValve::Update(std::size_t channel, StreamStatus status) {
  if (tree_.empty()) PlantTree();
  Channel& updated = channels_[channel];
  std::size_t node = channels_.size() + channel;
  tree_[node] = Summarise(updated, status);
  while ((node /= 2) > 0) Join(node);

  const bool ends = status.ended && !std::exchange(updated.ended, true);
  const bool ends_input = ends && --open_by_input_[updated.input] == 0;
  combined_ = Combine();
  return ends_input ? std::optional(updated.input) : std::nullopt;
}

StatusValve::Summary StatusValve::Summarise(const Channel& channel, StreamStatus status) {
  // A finished channel must not pass for an active one at the end of time.
  if (!channel.has_event_time || status.watermark == kMaxTimestamp) return {};
  return status.idle ? Summary{.latest_idle = status.watermark} : Summary{status.watermark};
}

void StatusValve::PlantTree() {
  tree_.resize(channels_.size());
  for (const Channel& channel : channels_) tree_.push_back(Summarise(channel, {}));
  for (std::size_t node = channels_.size() - 1; node > 0; --node) Join(node);
}

void StatusValve::Join(std::size_t node) {
  const Summary& left = tree_[2 * node];
  const Summary& right = tree_[2 * node + 1];
  tree_[node] = {std::min(left.least_active, right.least_active),
                 std::max(left.latest_idle, right.latest_idle)};
}

StreamStatus StatusValve::Combine() const {
  if (std::ranges::max(open_by_input_) == 0) return {.watermark = kMaxTimestamp, .ended = true};
  if (!has_event_time_) return {};
  const auto& [least_active, latest_idle] = tree_[1];
  if (least_active == kMaxTimestamp && latest_idle) return {*latest_idle, /*idle=*/true};
  return {.watermark = least_active};
}

}  // namespace weir::taskmanager
