#pragma once

#include <map>

#include "taskmanager/task/chain.h"
#include "taskmanager/task/checkpoint/checkpoint_writer.h"

namespace weir::taskmanager {

/// A task between its restore and its end: moves rows from the gate through the chain, and takes
/// the snapshots that the barriers call for, between slices.
///
/// Threading: the task's thread.
class Pipeline {
 public:
  /// Restores and opens the operators.
  Pipeline(const TaskEnvironment& environment, CheckpointWriter& writer, TaskChangelog& changelog,
           TaskMetrics& metrics);

  void Receive(Envelope& envelope, Instant now);
  /// The commands that concern a running task.
  void Obey(const Command& command, Instant now);

  /// Takes due snapshots and runs at most one slice. Returns when to call again if nothing comes.
  Instant Step(Instant now);
  bool HasEnded() const { return chain_.HasEnded(); }

 private:
  struct Taken {
    Epoch epoch{};
    Timestamp trigger_time = 0;
  };

  void TakeDueSnapshots(Instant now);
  void TakeSnapshot(const Barrier& barrier);
  void Seal(CheckpointId id, const BarrierTimes& times);
  void Complete(const proto::Complete& complete);
  void Abort(const proto::Abort& abort);

  const TaskEnvironment& environment_;
  Clock& clock_;
  CheckpointWriter& writer_;
  TaskMetrics& metrics_;
  JobLink job_;
  InputGate gate_;
  BarrierTracker& barriers_;
  Chain chain_;

  std::uint64_t epochs_ = 0;
  std::map<CheckpointId, Taken> taken_;  // Until it is completed, aborted or outdated.
  std::optional<CheckpointId> suspended_by_;
};

}  // namespace weir::taskmanager
