#include "taskmanager/network/edge_writer.h"

#include <algorithm>
#include <utility>

namespace weir::taskmanager {
namespace {

// Charged per frame, so that credit also bounds the bookkeeping of many tiny ones.
constexpr std::size_t kFrameOverheadBytes = 128;
constexpr std::size_t kMaxPartsGathered = 64;

}  // namespace

EdgeWriter::EdgeWriter(const Edge& edge, AttemptId attempt, Subtask sender,
                       std::span<Link* const> links, const NetworkSettings& settings, Totals totals)
    : edge_(edge.index),
      sender_(sender.index),
      broadcast_(edge.exchange == proto::BROADCAST),
      max_slice_bytes_(settings.max_slice_bytes()),
      totals_(totals),
      partitioner_(edge, sender) {
  for (std::uint32_t receiver = 0; receiver < edge.receivers; ++receiver) {
    if (edge.exchange == proto::FORWARD && receiver != sender.index) continue;
    channels_.push_back({{attempt, edge.to_vertex, receiver}, links[receiver]});
  }
  by_channel_.resize(channels_.size());
  // A message costs a system call and a wake-up, so each channel's part should not be tiny.
  const std::size_t parts = broadcast_ ? 1 : std::min(channels_.size(), kMaxPartsGathered);
  gathered_bytes_ = std::max(max_slice_bytes_ / 2, parts * settings.segment_bytes / 2);
  UpdateAllowance();
}

void EdgeWriter::OnCredit(std::uint32_t receiver, std::uint64_t bytes) {
  std::int64_t& credit = channels_.at(receiver - channels_.front().to.subtask).credit_bytes;
  const bool had_least = credit == least_credit_bytes_;
  credit += static_cast<std::int64_t>(bytes);
  // Looking at every channel for each one's credit would be quadratic.
  if (had_least && --channels_with_least_ == 0) UpdateAllowance();
}

void EdgeWriter::UpdateAllowance() {
  least_credit_bytes_ = std::ranges::min(channels_, {}, &Channel::credit_bytes).credit_bytes;
  channels_with_least_ = std::ranges::count(channels_, least_credit_bytes_, &Channel::credit_bytes);
  allowance_bytes_ = static_cast<std::size_t>(std::max<std::int64_t>(least_credit_bytes_, 0)) *
                     (broadcast_ ? 1 : channels_.size());
}

std::size_t EdgeWriter::room_bytes() const {
  return std::min(allowance_bytes_ - std::min(allowance_bytes_, rows_bytes_), max_slice_bytes_);
}

void EdgeWriter::Write(Batch rows) {
  const std::size_t size_bytes = rows.size_bytes();
  const std::size_t full_bytes = std::min(allowance_bytes_, gathered_bytes_);
  if (size_bytes >= full_bytes && !rows_.empty()) Flush();  // Rather than copy a full frame.
  totals_.rows.Add(rows.size());
  rows_bytes_ += size_bytes;
  rows_.push_back(std::move(rows));
  if (rows_bytes_ >= full_bytes) Flush();
}

void EdgeWriter::Write(StreamStatus status) {
  status_ = status;
  // While a receiver takes this channel for idle, other channels' watermarks pass its rows.
  if (std::exchange(idle_, status.idle) && !status.idle) Flush();
}

void EdgeWriter::Send(const std::optional<Barrier>& barrier) {
  if (!rows_.empty()) partitioner_.Split(Batch::Concat(rows_), by_channel_);
  rows_.clear();
  rows_bytes_ = 0;
  const std::optional<StreamStatus> status = std::exchange(status_, std::nullopt);
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    Batch rows = std::exchange(by_channel_[i], {});
    if (rows.empty() && !status && !barrier) continue;
    const std::size_t charge = rows.empty() ? 0 : rows.size_bytes() + kFrameOverheadBytes;
    Channel& channel = channels_[i];
    channel.credit_bytes -= static_cast<std::int64_t>(charge);
    totals_.bytes.Add(charge);
    totals_.frames.Add(rows.empty() ? 0 : 1);
    channel.link->Send({channel.to, edge_, sender_, std::move(rows), charge, status, barrier});
  }
  UpdateAllowance();
}

}  // namespace weir::taskmanager
