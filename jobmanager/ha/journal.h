#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "jobmanager/deferred.h"
#include "jobmanager/ha/job_files.h"

namespace weir::jobmanager {

/// Keeps one job's record up to date for the next JobManager. The job changes, calls Save, and
/// holds back whatever cannot be undone until the durable record allows it.
///
/// A write that fails may have landed, so there is no giving up: it is repeated until one succeeds
/// or the term ends. Without high availability nothing is written, and everything is allowed.
///
/// Ownership: held by the job. Threading: the event loop.
class Journal {
 public:
  using Waiter = std::function<void(std::exception_ptr)>;

  /// `describe` is called between events. `on_progress` is called when a write has ended.
  Journal(const Environment& environment, const std::string& job_id,
          std::function<proto::JobRecord()> describe, std::function<void()> on_progress);

  /// Goes on from what `files` have loaded.
  void Resume(const StoredJob& stored, std::shared_ptr<JobFiles> files);
  void Save();
  /// Also saves.
  void SetPlan(proto::JobGraph graph, std::string descriptor);
  /// Calls back once all that was saved so far is durable, or with Unavailable if a write fails.
  void WhenDurable(Waiter waiter);
  /// Starts to erase the job, and returns whether that is done.
  bool Erase();

  /// All that was saved is durable.
  bool settled() const { return durable_version_ == version_; }
  bool AllowsAttempt(std::uint32_t number) const;
  bool AllowsCheckpoint(CheckpointId id) const;
  bool HasRecoveryPoint(CheckpointId id) const;
  /// Why the last write failed, or empty.
  const std::string& obstacle() const { return obstacle_; }

 private:
  void WriteIfDue();
  void OnWritten(std::uint64_t version, const std::exception_ptr& error);

  Clock& clock_;
  std::string job_id_;
  std::function<proto::JobRecord()> describe_;
  std::function<void()> on_progress_;
  std::shared_ptr<JobFiles> files_;  // Null without high availability. Used only by io_'s work.
  std::shared_ptr<const proto::JobPlan> plan_;
  proto::JobRecord durable_;
  std::uint64_t version_ = 0;
  std::uint64_t durable_version_ = 0;
  bool writing_ = false;
  bool erasing_ = false;
  std::string obstacle_;
  Backoff backoff_;
  Instant retry_at_{};
  std::deque<std::pair<std::uint64_t, Waiter>> waiters_;  // With the version that each waits for.
  Offloader io_;
  Alarm alarm_;
};

}  // namespace weir::jobmanager
