#include "taskmanager/network/partitioner.h"

#include <algorithm>
#include <numeric>

#include "api/keys.h"

namespace weir::taskmanager {

Partitioner::Partitioner(const Edge& edge, Subtask sender)
    : exchange_(edge.exchange),
      key_by_(edge.key_by),
      key_groups_(sender.key_groups),
      key_group_owners_(key_groups_),
      next_channel_(sender.index) {
  for (std::uint32_t group = 0; group < key_groups_; ++group) {
    key_group_owners_[group] =
        static_cast<std::uint16_t>(LaneOwner(KeyGroupLane(group), edge.receivers, key_groups_));
  }
}

void Partitioner::Split(const Batch& rows, std::span<Batch> by_channel) {
  switch (exchange_) {
    case proto::HASH:
      return SplitByLane(WithKeyGroups(rows), by_channel);
    case proto::RESCALE:
      return SplitByLane(rows, by_channel);
    case proto::REBALANCE:
      return SplitEvenly(rows, by_channel);
    default:
      std::ranges::fill(by_channel, rows);
  }
}

Batch Partitioner::WithKeyGroups(const Batch& rows) {
  std::vector<Column> key;
  key.reserve(key_by_.size());
  for (const std::uint32_t field : key_by_) key.push_back(rows.column(field));
  hashes_.resize(rows.size());
  HashRows(key, hashes_);
  BufferBuilder lanes;
  std::ranges::transform(hashes_, lanes.Extend<Lane>(rows.size()),
                         [groups = key_groups_](auto hash) { return KeyGroupOf(hash, groups); });
  return {rows.columns(), lanes.Finish(), rows.times_buffer()};
}

void Partitioner::SplitByLane(const Batch& rows, std::span<Batch> by_channel) {
  const auto channels = static_cast<std::uint32_t>(by_channel.size());
  if (channels == 1) {
    by_channel[0] = rows;
    return;
  }
  const auto size = static_cast<std::uint32_t>(rows.size());
  owners_.resize(size);
  std::ranges::transform(rows.lanes(), owners_.begin(), [&](Lane lane) {
    return IsSplit(lane) ? static_cast<std::uint16_t>(LaneOwner(lane, channels, key_groups_))
                         : key_group_owners_[LaneNumber(lane)];
  });
  SortByOwner(channels);
  std::uint32_t start = 0;
  for (std::uint32_t channel = 0; channel < channels; start = ends_[channel++]) {
    const RowIndices owned(order_.data() + start, ends_[channel] - start);
    if (!owned.empty()) by_channel[channel] = owned.size() == size ? rows : rows.Take(owned);
  }
}

void Partitioner::SortByOwner(std::uint32_t channels) {
  const auto size = static_cast<std::uint32_t>(owners_.size());
  order_.resize(size + 1);
  ends_.assign(channels, 0);
  const std::uint16_t* owners = owners_.data();
  std::uint32_t* order = order_.data();
  // With few counters, each step of a counting sort would wait for the store of the one before.
  constexpr std::uint32_t kFewChannels = 4;
  if (channels <= kFewChannels) {
    for (std::uint32_t channel = 0, end = 0; channel < channels; ends_[channel++] = end) {
      for (std::uint32_t row = 0; row < size; ++row) {
        order[end] = row;
        end += owners[row] == channel ? 1 : 0;
      }
    }
    return;
  }
  for (std::uint32_t row = 0; row < size; ++row) ++ends_[owners[row]];
  std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), 0U);
  for (std::uint32_t row = 0; row < size; ++row) order[ends_[owners[row]]++] = row;
}

void Partitioner::SplitEvenly(const Batch& rows, std::span<Batch> by_channel) {
  const std::size_t channels = by_channel.size();
  const std::size_t extra = rows.size() % channels;
  for (std::size_t turn = 0, start = 0; start < rows.size(); ++turn) {
    const std::size_t size = rows.size() / channels + (turn < extra ? 1 : 0);
    by_channel[(next_channel_ + turn) % channels] = rows.Slice(start, size);
    start += size;
  }
  next_channel_ += extra;
}

}  // namespace weir::taskmanager
