#include "taskmanager/task/input/input_gate.h"

#include <algorithm>

#include "api/error.h"

namespace weir::taskmanager {

Batch FreshLanes::Assign(const Batch& rows) {
  const std::uint32_t first = subtask_.first_key_group();
  const std::uint32_t count = subtask_.end_key_group() - first;
  constexpr std::uint32_t kStride = 65521;  // A prime above any count, so every lane gets a turn.
  turn_ = (turn_ + kStride) % count;
  return {rows.columns(), RepeatLane(KeyGroupLane(first + turn_), rows.size()),
          rows.times_buffer()};
}

std::vector<InputGate::Channel> InputGate::ChannelsInto(const TaskEnvironment& environment) {
  std::vector<Channel> channels;
  for (const Edge& edge : environment.deployment->edges) {
    if (edge.to_vertex != environment.address.vertex) continue;
    for (std::uint32_t sender = 0; sender < edge.senders; ++sender) {
      if (edge.exchange == proto::FORWARD && sender != environment.address.subtask) continue;
      channels.push_back({&edge, sender});
    }
  }
  return channels;
}

InputGate::InputGate(const TaskEnvironment& environment, TaskMetrics& metrics)
    : environment_(environment),
      metrics_(metrics),
      channels_(ChannelsInto(environment)),
      budget_(environment.deployment->network, channels_.size(), environment.network_memory,
              environment.services.clock.Now()),
      barriers_(channels_.size()),
      fresh_lanes_(environment.subtask()) {
  metrics_.channels.Set(channels_.size());
}

void InputGate::Open() {
  for (std::size_t channel = 0; channel < channels_.size(); ++channel) Grant(channel);
}

void InputGate::Grant(std::size_t channel) {
  const std::uint64_t credit = budget_.TakeCredit(channel);
  if (credit == 0) return;
  metrics_.budget_bytes.Set(budget_.budget_bytes());
  const Channel& to = channels_[channel];
  environment_.deployment->links[to.sender]->Send(
      {.to = {environment_.address.attempt, to.edge->from_vertex, to.sender},
       .edge = to.edge->index,
       .from_subtask = environment_.address.subtask,
       .credit_bytes = credit});
}

std::size_t InputGate::Receive(Envelope& envelope) {
  const auto name = [](const Channel& c) { return std::pair(c.edge->index, c.sender); };
  const std::pair wanted(envelope.edge, envelope.from_subtask);
  const auto found = std::ranges::lower_bound(channels_, wanted, {}, name);
  if (found == channels_.end() || name(*found) != wanted) {
    throw Error("data arrived on a channel that the job does not have");
  }
  const auto channel = static_cast<std::size_t>(found - channels_.begin());
  if (found->queue.empty()) unsettled_.push_back(channel);
  if (!envelope.rows.empty()) {
    const proto::Exchange exchange = found->edge->exchange;
    if (exchange == proto::REBALANCE || exchange == proto::BROADCAST) {
      envelope.rows = fresh_lanes_.Assign(envelope.rows);
    }
    metrics_.records_in.Add(envelope.rows.size());
    metrics_.bytes_in.Add(envelope.charge_bytes);
    metrics_.queued_bytes.Add(envelope.charge_bytes);
    metrics_.frames_in.Add(1);
    const auto& links = environment_.deployment->links;
    if (links[found->sender] != links[environment_.address.subtask]) {
      metrics_.remote_frames_in.Add(1);
      metrics_.remote_bytes_in.Add(envelope.charge_bytes);
    }
    found->queue.Push({envelope.rows}, envelope.charge_bytes);
  }
  if (envelope.status) found->queue.Push(*envelope.status);
  if (envelope.barrier) found->queue.Push(CheckpointId{envelope.barrier->trigger->checkpoint_id()});
  return channel;
}

void InputGate::Settle(Instant now, const StatusHandler& on_status) {
  for (const std::size_t index : unsettled_) {
    Channel& channel = channels_[index];
    for (InputQueue& queue = channel.queue;; queue.PopMarker()) {
      if (const StreamStatus* status = queue.FrontStatus()) {
        on_status(index, *status);
        continue;
      }
      const CheckpointId* barrier = queue.FrontBarrier();
      if (barrier == nullptr || barriers_.OnReached(index, *barrier, now)) break;
    }
    if (std::exchange(channel.has_rows, channel.queue.StartsWithRows())) --channels_with_rows_;
    if (channel.has_rows) ++channels_with_rows_;
  }
  unsettled_.clear();
}

void InputGate::Unblock() {
  for (std::size_t channel = 0; channel < channels_.size(); ++channel) {
    if (channels_[channel].queue.FrontBarrier() != nullptr) unsettled_.push_back(channel);
  }
}

std::size_t InputGate::NextChannel() {
  do {
    turn_ = (turn_ + 1) % channels_.size();
  } while (!channels_[turn_].has_rows);
  return turn_;
}

void InputGate::Consume(std::size_t channel, Progress progress, Instant now) {
  const std::uint64_t freed = channels_[channel].queue.Consume(progress);
  metrics_.queued_bytes.Set(metrics_.queued_bytes.value() - freed);
  unsettled_.push_back(channel);
  barriers_.OnConsumed(freed);
  budget_.OnConsumed(channel, freed, now);
  Grant(channel);
}

}  // namespace weir::taskmanager
