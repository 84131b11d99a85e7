#include "taskmanager/task/checkpoint/barrier_tracker.h"

#include <algorithm>

namespace weir::taskmanager {
namespace {

bool IsSavepoint(const proto::Trigger& trigger) { return trigger.kind() != proto::CHECKPOINT; }

void Note(BarrierTimes& times, Instant now) {
  times.first = times.first.value_or(now);
  times.last = now;
}

}  // namespace

bool BarrierTracker::ChannelSet::Insert(std::size_t channel) {
  if (members[channel]) return false;
  members[channel] = true;
  ++size;
  return true;
}

BarrierTracker::Pending* BarrierTracker::Track(const std::shared_ptr<const proto::Trigger>& trigger,
                                               Instant now) {
  const CheckpointId id{trigger->checkpoint_id()};
  if (ended_.contains(id) || (id <= last_completed_ && !IsSavepoint(*trigger))) return nullptr;
  const auto [found, is_new] = pending_.try_emplace(id);
  Pending& pending = found->second;
  if (is_new) {
    pending.trigger = trigger;
    pending.arrived.members.resize(channels_);
    pending.reached.members.resize(channels_);
    if (trigger->alignment() == proto::Trigger::UNALIGNED) {
      pending.deadline = now + std::min(Duration(trigger->aligned_timeout_ns()), kNever - now);
    }
  }
  return &pending;
}

void BarrierTracker::OnTrigger(const std::shared_ptr<const proto::Trigger>& trigger, Instant now) {
  Track(trigger, now);
}

void BarrierTracker::OnArrival(std::size_t channel, const Barrier& barrier, Instant now) {
  Pending* pending = Track(barrier.trigger, now);
  if (pending == nullptr) return;
  pending->arrived.Insert(channel);
  if (pending->phase == Phase::kTaken) {
    Note(pending->times, now);
  } else if (barrier.unaligned) {
    pending->phase = Phase::kOverdue;
  }
}

bool BarrierTracker::OnReached(std::size_t channel, CheckpointId id, Instant now) {
  const auto found = pending_.find(id);
  if (found == pending_.end() || found->second.phase == Phase::kTaken) return false;
  Pending& pending = found->second;
  if (pending.reached.Insert(channel)) Note(pending.times, now);
  return pending.trigger->alignment() != proto::Trigger::AT_LEAST_ONCE;
}

void BarrierTracker::OnConsumed(std::uint64_t bytes) {
  for (auto& [id, pending] : pending_) {
    if (pending.times.first) pending.times.processed_bytes += bytes;
  }
}

void BarrierTracker::OnAborted(CheckpointId id, bool savepoint) {
  pending_.erase(id);
  ended_[id] = savepoint;
}

void BarrierTracker::OnCompleted(CheckpointId id) {
  last_completed_ = std::max(last_completed_, id);
  // A savepoint may be overtaken, so its id says nothing about whether it is over.
  std::erase_if(ended_, [&](const auto& ended) { return ended.first <= id && !ended.second; });
}

bool BarrierTracker::IsDraining() const {
  return std::ranges::any_of(pending_, [&](const auto& entry) {
    return entry.second.phase == Phase::kAligning && entry.second.reached.size == channels_;
  });
}

std::vector<CheckpointId> BarrierTracker::Aligning() const {
  std::vector<CheckpointId> ids;
  for (const auto& [id, pending] : pending_) {
    const bool partly = pending.reached.size > 0 && pending.reached.size < channels_;
    if (partly && pending.phase != Phase::kTaken) ids.push_back(id);
  }
  return ids;
}

std::optional<Barrier> BarrierTracker::TakeDue(Instant now, bool chain_is_drained) {
  Pending* lowest_checkpoint = nullptr;
  for (auto& [id, pending] : pending_) {
    if (pending.phase == Phase::kTaken) continue;
    const bool timed_out = pending.phase == Phase::kOverdue || pending.deadline <= now;
    const bool aligned = !timed_out && pending.reached.size == channels_ && chain_is_drained;
    if (!aligned && !timed_out) {
      if (lowest_checkpoint == nullptr && pending.deadline != kNever) lowest_checkpoint = &pending;
      continue;
    }
    // Checkpoints must be taken in id order, or completing the later would commit too little.
    Pending& due = lowest_checkpoint != nullptr ? *lowest_checkpoint : pending;
    due.phase = Phase::kTaken;
    const bool unaligned = &due != &pending || !aligned;
    if (unaligned || channels_ == 0) Note(due.times, now);
    return Barrier{due.trigger, unaligned};
  }
  return std::nullopt;
}

Instant BarrierTracker::NextTimeout() const {
  Instant next = kNever;
  for (const auto& [id, pending] : pending_) {
    if (pending.phase != Phase::kTaken) next = std::min(next, pending.deadline);
  }
  return next;
}

std::vector<CheckpointId> BarrierTracker::Collecting(std::size_t channel) const {
  std::vector<CheckpointId> ids;
  for (const auto& [id, pending] : pending_) {
    if (pending.phase == Phase::kTaken && !pending.arrived.members[channel]) ids.push_back(id);
  }
  return ids;
}

std::optional<std::pair<CheckpointId, BarrierTimes>> BarrierTracker::TakeSealed() {
  const auto sealed = std::ranges::find_if(pending_, [&](const auto& entry) {
    return entry.second.phase == Phase::kTaken && entry.second.arrived.size == channels_;
  });
  if (sealed == pending_.end()) return std::nullopt;
  const auto node = pending_.extract(sealed);
  ended_[node.key()] = IsSavepoint(*node.mapped().trigger);
  return std::pair(node.key(), node.mapped().times);
}

}  // namespace weir::taskmanager
