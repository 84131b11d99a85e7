#pragma once

#include <optional>

#include "state/changelog/upload_statistics.h"
#include "state/changelog/workers.h"
#include "taskmanager/task/environment.h"
#include "taskmanager/task/task_metrics.h"

namespace weir::state {
class ChangelogBackend;
}

namespace weir::taskmanager {

using MakeExecutor = std::function<std::unique_ptr<Executor>()>;

/// What the changelogs of one task's operators share. It does nothing unless the job has a
/// changelog, and the task keyed state.
///
/// Ownership: held by the task; it outlives the backends. Threading: the task's, except where
/// noted.
class TaskChangelog {
 public:
  TaskChangelog(const TaskEnvironment& environment, const MakeExecutor& make_executor);

  /// `backend` under a changelog, or as it is if the operator needs none.
  std::unique_ptr<state::KeyedBackend> Wrap(std::unique_ptr<state::KeyedBackend> backend,
                                            const proto::OperatorNode& node,
                                            OperatorMetrics& metrics);
  /// While the backends exist: whether one of their logs holds up its operator.
  bool IsFull() const;

  /// Makes all work in the background fail soon.
  void Stop();
  /// From any thread: calls `done` when that work has ended.
  void Drain(std::function<void()> done);

  /// For any thread. Null if nothing is logged.
  const state::UploadStatistics* uploads() const { return uploads_.get(); }

 private:
  const TaskEnvironment& environment_;
  std::shared_ptr<state::UploadStatistics> uploads_;  // Shared with the log's segments.
  std::optional<state::ChangelogWorkers> workers_;
  std::vector<const state::ChangelogBackend*> backends_;
};

}  // namespace weir::taskmanager
