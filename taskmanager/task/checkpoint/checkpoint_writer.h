#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "taskmanager/task/checkpoint/changelog.h"
#include "taskmanager/task/mailbox.h"
#include "taskmanager/task/stage.h"

namespace weir::taskmanager {

class Upload;

/// The asynchronous part of one task's snapshots: writes them, and acknowledges or declines each.
/// Checkpoints are written in the order they were taken, and savepoints beside them, since one can
/// take minutes. A snapshot that cannot be written never holds up the task.
///
/// Threading: called on the task's thread; the work runs on `io`, or for a savepoint on an executor
/// that is made for the first.
class CheckpointWriter {
 public:
  CheckpointWriter(const TaskEnvironment& environment, Executor& io, MakeExecutor make_executor,
                   TaskChangelog& changelog, Mailbox& mailbox);

  /// Starts on the operators' state. Both vectors are in the chain's order.
  void Begin(const proto::Trigger& trigger,
             std::vector<std::unique_ptr<state::OperatorSnapshot>> snapshots,
             std::vector<InFlightRows> in_flight, const proto::SubtaskCheckpointStats& stats);
  /// Rows that came to the head after the snapshot, but ahead of their channel's barrier. Declines
  /// the snapshot if that barrier is so late that they would exhaust memory.
  void AddInFlight(CheckpointId id, std::size_t input, const Batch& rows);
  /// No more rows are in flight: finishes the snapshot. `stats` adds to those given before.
  /// `on_end` runs in the background, however the snapshot ends.
  void Seal(CheckpointId id, const proto::SubtaskCheckpointStats& stats,
            std::function<void()> on_end);

  /// Stops work on the snapshot, if any, and deletes what it wrote.
  void Abort(CheckpointId id);
  /// Aborts all, and posts WriterIdle once nothing more will be written.
  void Close();

 private:
  /// Runs `work` on `executor` once `io` has done all that was posted so far.
  void PostInTurn(Executor& executor, std::function<void()> work);

  const TaskEnvironment& environment_;
  Executor& io_;
  MakeExecutor make_executor_;
  TaskChangelog& changelog_;
  Mailbox& mailbox_;
  // An upload is shared with the work posted for it. Sealed ones are remembered only to be aborted.
  std::map<CheckpointId, std::shared_ptr<Upload>> unsealed_;
  std::map<CheckpointId, std::weak_ptr<Upload>> abortable_;
  bool poisoned_ = false;  // On `io`: deferred work failed, so no later snapshot is whole.
  std::unique_ptr<Executor> savepoint_io_;
};

}  // namespace weir::taskmanager
