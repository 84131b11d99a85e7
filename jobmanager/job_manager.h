#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/config/configuration.h"
#include "jobmanager/deferred.h"
#include "jobmanager/environment.h"
#include "jobmanager/ha/takeover.h"
#include "jobmanager/job/job.h"
#include "jobmanager/operations.h"
#include "jobmanager/slot_pool.h"

namespace weir::jobmanager {

/// The cluster's coordinator, without threads, sockets or real time. The same events in the same
/// order have the same effects.
///
/// With high availability it lasts for one term, and starts with the jobs of the one before.
/// Destroying it deletes nothing. Threading: `environment.loop`, for everything it hands out.
class JobManager {
 public:
  /// How many ended jobs are remembered.
  static constexpr std::size_t kJobHistorySize = 200;
  /// Gets the job's id, or else why there is no job: a UsageError for a bad configuration, and
  /// another Error for a snapshot that cannot be restored or storage that cannot be used. After
  /// Unavailable there may be a job all the same.
  using SubmitCallback = std::function<void(const std::string& job_id, std::exception_ptr error)>;

  JobManager(const Environment& environment, const config::Configuration& configuration);

  void OnStreamOpened(StreamId stream);
  /// These two ignore a stream that has ended.
  void OnMessage(StreamId stream, const proto::FromTaskManager& message);
  void OnStreamClosed(StreamId stream);

  /// Submitting a known job id again succeeds, and does nothing.
  void Submit(Submission submission, SubmitCallback done);
  /// Null if unknown. The way to cancel or rescale a job, and to look at it. Throws Unavailable
  /// for one that has yet to be recovered.
  Job* FindJob(std::string_view job_id);
  /// Throws Unavailable until jobs() has those of the leader before.
  void RequireRecovered() const { takeover_.RequireDone(); }
  /// Starts a checkpoint, savepoint or stop, unless `trigger_id` (empty for a new one) already did.
  /// Throws UsageError if a savepoint has no usable target directory, given or configured.
  OperationKey Snapshot(Job& job, CheckpointRequest request, std::string trigger_id = "");
  /// Deletes a savepoint, unless a job that has not ended needs it.
  OperationKey DisposeSavepoint(const std::string& location);

  /// In the order of submission.
  const std::vector<std::unique_ptr<Job>>& jobs() const { return jobs_; }
  const SlotPool& slots() const { return slots_; }
  const Operations& operations() const { return operations_; }

 private:
  Job::Cluster ClusterOfJobs();
  void Adopt(const StoredJob& stored, std::shared_ptr<JobFiles> files);
  void ForgetOldJobs();
  void Register(StreamId stream, const proto::Register& registration);
  void OnHeartbeat(StreamId stream, const proto::Heartbeat& heartbeat);
  void SendLibraryPiece(StreamId stream, const proto::FetchLibrary& request);
  Job* OwnerOf(const proto::TaskId& task);
  void Drop(StreamId stream, const std::string& cause);
  void StepJobs();
  void Tend();
  void Dispose(const OperationKey& key, const std::shared_ptr<state::StoredSnapshot>& savepoint);

  Environment environment_;
  Duration heartbeat_timeout_;
  std::map<StreamId, Instant> last_heard_;  // Of every open stream.
  SlotPool slots_;
  Operations operations_;
  std::vector<std::unique_ptr<Job>> jobs_;
  /// By job id: who waits for the submission that is being checked.
  std::map<std::string, std::vector<SubmitCallback>> admissions_;
  Offloader io_;
  Offloader cleaner_;
  Alarm alarm_;
  Takeover takeover_;
};

}  // namespace weir::jobmanager
