#pragma once

#include <map>
#include <optional>
#include <vector>

#include "proto/control.pb.h"
#include "taskmanager/network/envelope.h"

namespace weir::taskmanager {

/// When a checkpoint's barriers came to one task.
struct BarrierTimes {
  std::optional<Instant> first;
  Instant last;
  /// Consumed between the two.
  std::uint64_t processed_bytes = 0;
};

/// Decides when one task takes each snapshot, and which channels wait for it.
///
/// A barrier first *arrives*, at the back of its channel's queue, and later is *reached*, at the
/// front. An aligned snapshot is due when it has been reached on every channel and the chain has
/// drained. An unaligned one is due as soon as the task hears of it, from the JobManager or from a
/// barrier, or after the aligned timeout on the task's own clock; it then collects in-flight rows
/// from each channel until the barrier arrives there. A source has no channels.
///
/// Ownership: held by the task. Threading: its thread. It does no I/O.
class BarrierTracker {
 public:
  explicit BarrierTracker(std::size_t channels) : channels_(channels) {}

  void OnTrigger(const std::shared_ptr<const proto::Trigger>& trigger, Instant now);
  void OnArrival(std::size_t channel, const Barrier& barrier, Instant now);
  /// Returns whether the channel must wait with the barrier at its front. May be asked again.
  bool OnReached(std::size_t channel, CheckpointId id, Instant now);
  void OnConsumed(std::uint64_t bytes);
  void OnAborted(CheckpointId id, bool savepoint);
  void OnCompleted(CheckpointId id);

  /// Whether an aligned snapshot waits only for the chain to drain. The head then takes no input.
  bool IsDraining() const;
  /// The snapshots not yet taken that have reached a barrier, and wait for another.
  std::vector<CheckpointId> Aligning() const;
  /// The snapshot to take now, if any, as the barrier to pass on. It counts as taken.
  std::optional<Barrier> TakeDue(Instant now, bool chain_is_drained);
  /// When TakeDue may next give one by the passing of time alone.
  Instant NextTimeout() const;

  /// The snapshots already taken for which rows now arriving on `channel` are in flight.
  std::vector<CheckpointId> Collecting(std::size_t channel) const;
  /// A snapshot that is taken and has all its barriers, if any. It is then forgotten.
  std::optional<std::pair<CheckpointId, BarrierTimes>> TakeSealed();

  bool empty() const { return pending_.empty(); }

 private:
  enum class Phase { kAligning, kOverdue, kTaken };

  struct ChannelSet {
    std::vector<bool> members;
    std::size_t size = 0;
    bool Insert(std::size_t channel);
  };

  struct Pending {
    std::shared_ptr<const proto::Trigger> trigger;
    Instant deadline = kNever;  // For aligning.
    Phase phase = Phase::kAligning;
    ChannelSet arrived;
    ChannelSet reached;
    BarrierTimes times;
  };

  Pending* Track(const std::shared_ptr<const proto::Trigger>& trigger, Instant now);

  std::size_t channels_;
  std::map<CheckpointId, Pending> pending_;
  // Triggers and barriers can come after their checkpoint has ended here, and must not revive it.
  std::map<CheckpointId, bool> ended_;  // True for a savepoint.
  CheckpointId last_completed_{};
};

}  // namespace weir::taskmanager
