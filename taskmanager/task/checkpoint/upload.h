#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "taskmanager/task/stage.h"

namespace weir::taskmanager {

/// One snapshot of a task on its way to storage. It ends in an acknowledgement or a decline, unless
/// it is aborted. Threading: its executor, except where noted.
class Upload {
 public:
  Upload(const TaskEnvironment& environment, const proto::Trigger& trigger, Executor& executor);

  void WriteState();
  /// Writes the rows in flight, makes the files durable and acknowledges them.
  void Finish();
  /// Deletes the files, unless they were acknowledged.
  void Discard() { writer_.reset(); }

  /// On the task's thread. Frees at once what is still waiting, since storage may hang for long.
  void Abort();
  /// On the task's thread, before the snapshot is sealed.
  void AddLate(std::size_t input, const Batch& rows);

  Executor& executor;
  // The task's thread fills these before it posts the work that reads them.
  std::vector<std::unique_ptr<state::OperatorSnapshot>> snapshots;
  std::vector<InFlightRows> in_flight;
  proto::SubtaskCheckpointStats stats;

 private:
  void Attempt(const std::function<void()>& step);
  void WriteInFlight();
  void Acknowledge();
  void Decline(const std::string& reason);

  const TaskEnvironment& environment_;
  const std::uint64_t id_;
  Instant began_;
  std::atomic<bool> aborted_ = false;
  std::atomic<bool> state_is_taken_ = false;  // By WriteState or by Abort, whichever is first.
  std::size_t late_bytes_ = 0;
  std::optional<state::SnapshotWriter> writer_;
  proto::Acknowledge acknowledge_;
};

}  // namespace weir::taskmanager
