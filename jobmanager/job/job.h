#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "jobmanager/checkpoint/coordinator.h"
#include "jobmanager/ha/journal.h"
#include "jobmanager/job/attempt.h"
#include "jobmanager/job/job_settings.h"
#include "jobmanager/job/printed_output.h"
#include "jobmanager/job/restart_strategy.h"
#include "jobmanager/operations.h"

namespace weir::jobmanager {

struct Submission {
  proto::JobGraph graph;
  /// 32 hex digits, or empty for a new id.
  std::string job_id;
  /// A client will poll for what the job prints.
  bool attached = false;
  /// Kept for whoever plans a rescale. May hold secrets.
  std::string descriptor;
};

/// Why an attempt ended.
struct Failure {
  /// Of one attempt's failures, the first of the highest kind is the root cause: a lost TaskManager
  /// makes its peers fail too, and they may say so first.
  enum class Kind { kTransient, kLostTaskManager, kPermanent };

  Kind kind = Kind::kTransient;
  std::string message;
  Timestamp at = 0;
  /// Empty unless a task failed.
  std::string task_name;
  proto::Slot slot;
};

/// One job's life cycle, from waiting for slots to its end.
///
/// Each event records what happened and then calls Step, which moves on as far as it can.
/// Ownership: held by the JobManager. Threading: the event loop.
class Job {
 public:
  enum class Phase {
    kWaitingForSlots,
    kDeploying,
    kRunning,
    kDraining,    ///< The sources are ending their input, for a stop.
    kConcluding,  ///< The attempt's last snapshot is being taken.
    kCommitting,  ///< The sinks are committing it.
    kRestarting,  ///< Some or all tasks are closing, or the restart delay is passing.
    kClosing,     ///< The tasks are closing for good.
    kCleaningUp,
    kEnded,
  };
  /// The phases as Flink names them.
  enum class Status {
    kCreated,
    kRunning,
    kRestarting,
    kCancelling,
    kFailing,
    kFinished,
    kCanceled,
    kFailed
  };
  /// What the job shares with others. All of it outlives the job.
  struct Cluster {
    SlotPool& slots;
    Operations& operations;
    /// Called when the job has given up slots or has ended. It must not call back.
    std::function<void()> on_change;
  };

  /// `start_from` fits the graph. The job does nothing until the first Step.
  Job(const Environment& environment, Cluster cluster, Submission submission,
      const config::Configuration& configuration, std::optional<CompletedCheckpoint> start_from);

  /// Takes up a job of an earlier JobManager. Before the first Step, and without `start_from`.
  void Recover(const StoredJob& stored, std::shared_ptr<JobFiles> files);

  void Step();

  /// `task` is a task of attempt(), and the message is about it.
  void OnMessage(Task& task, const proto::FromTaskManager& message);
  void OnTaskManagerLost(StreamId stream, const std::string& description);

  /// Does nothing if the job is already ending.
  void Cancel();
  /// The result goes to the request's operation, even if the job cannot take a snapshot now.
  void Snapshot(CheckpointRequest request);
  /// Restarts with `graph` from a checkpoint. Throws Error if it cannot, and changes nothing.
  /// If the checkpoint fails, the job runs on as it was.
  void Rescale(proto::JobGraph graph);
  /// Acknowledges what was printed before `position`. Throws UsageError if that is past the end.
  PrintedOutput::Page ReadOutput(std::uint64_t position);

  /// Calls back once the next JobManager would know of what has been asked of the job so far.
  void WhenDurable(Journal::Waiter waiter) { journal_.WhenDurable(std::move(waiter)); }
  /// For a job that has ended. Returns whether no later JobManager will know of it; if not yet,
  /// `on_change` follows.
  bool Forget() { return journal_.Erase(); }
  /// Whether it needs anything in the snapshot directory `directory`.
  bool Needs(const std::string& directory) const;

  const std::string& id() const { return id_; }
  const std::string& descriptor() const { return descriptor_; }
  const JobSettings& settings() const { return settings_; }
  Phase phase() const { return phase_; }
  bool has_ended() const { return phase_ == Phase::kEnded; }
  Status status() const;
  /// How it will end, from kClosing on.
  std::optional<Status> ending() const { return ending_; }
  /// When it last entered each status that it has had.
  const std::map<Status, Timestamp>& status_times() const { return status_times_; }
  Timestamp submitted_at() const { return submitted_at_; }
  /// What keeps it from being deployed, such as too few slots; else empty.
  const std::string& waiting() const { return waiting_; }
  /// The current one, which may not be deployed yet, or the last.
  Attempt& attempt() { return *attempt_; }
  const Attempt& attempt() const { return *attempt_; }
  const CheckpointStore& store() const { return store_; }
  const CheckpointStatistics& statistics() const { return statistics_; }
  /// The latest root causes, newest first, and the number there have been.
  const std::deque<Failure>& failures() const { return failures_; }
  std::uint64_t failure_count() const { return failure_count_; }
  std::uint64_t restart_count() const { return restart_count_; }
  std::uint64_t rescale_count() const { return rescale_count_; }
  bool is_rescaling() const { return next_graph_.has_value(); }
  /// The snapshot that it claimed at submission, if any.
  const std::string& claimed_directory() const { return claimed_directory_; }

 private:
  /// A client that does not poll for this long counts as gone.
  static constexpr std::chrono::seconds kClientPatience{10};
  /// While a region is away no checkpoint completes, so the other regions' sinks fill up.
  static constexpr std::chrono::minutes kRegionPatience{3};

  void Enter(Phase phase, std::optional<Instant> deadline = std::nullopt);
  void Advance();
  void AwaitSlots(proto::JobGraph graph);
  void EnterWaiting();
  bool ReserveAttempt();
  void TryToDeploy();
  void Deploy(std::vector<Slot> slots);
  void Start();
  void Conclude(CheckpointRequest request);
  void OnOutcome(const CheckpointOutcome& outcome);
  void OnLastSnapshot(const CheckpointOutcome& outcome);
  void FailTask(const Task& task, Failure::Kind kind, const std::string& message);
  void Fail(Failure failure, const Task* task = nullptr);
  void CancelFor(const Task* failed);
  void RestartAll();
  void Close(Status ending);
  void CancelAttempt(const std::string& reason);
  bool AttemptIsOver() const;
  void ReportFailure();
  void Restart();
  CheckpointStore::Keep WhatToKeep() const;
  void CleanUp();
  void End();
  void AnswerStop();
  void ReleaseSlots();
  void DetachSilentClient();
  proto::JobRecord MakeRecord() const;
  void RecordEnd();
  void LoadCheckpoints();
  void OnLoadFailed(const std::exception_ptr& error);

  Environment environment_;
  Cluster cluster_;
  std::string id_;
  std::string descriptor_;
  JobSettings settings_;
  std::unique_ptr<RestartStrategy> restart_strategy_;
  CheckpointStore store_;
  CheckpointStatistics statistics_;
  Journal journal_;
  /// Of the snapshot that the job was submitted with, or 0.
  CheckpointId first_restore_{};

  Phase phase_ = Phase::kWaitingForSlots;
  /// When the slot request expires, the restart delay ends, or kRunning may conclude again.
  /// Empty once that time has come.
  std::optional<Instant> deadline_;
  std::optional<Status> ending_;
  /// When it had cleaned up. It has ended once that is recorded.
  std::optional<Timestamp> ended_at_;
  std::uint32_t deployments_ = 0;
  std::uint32_t reserved_attempts_ = 0;  // What the record is to allow.
  std::unique_ptr<Attempt> attempt_;
  std::unique_ptr<CheckpointCoordinator> coordinator_;  // Once the attempt has started.
  std::optional<proto::JobGraph> next_graph_;           // A rescale that is yet to happen.
  std::vector<Slot> next_slots_;                        // What it has reserved for that.
  std::string claimed_directory_;
  std::optional<CheckpointRequest> drained_stop_;  // During kDraining.
  std::optional<CheckpointOutcome> durable_stop_;  // All that is left is to commit it.
  std::optional<Failure> unreported_;              // The closing attempt's root cause so far.
  /// Taken before a cancellation.
  std::optional<CheckpointOutcome> last_savepoint_;
  Instant restart_all_at_ = kNever;  // Unless the regions that failed run again by then.
  bool restart_is_reported_ = false;
  /// The tasks that failed had been running, and so have shown that they can restore.
  bool had_started_ = false;
  /// The end of a restart delay that passes while the tasks restore.
  std::optional<Instant> start_at_;

  /// An earlier JobManager's record, until its recovery points are in the store.
  std::optional<proto::JobRecord> unloaded_;
  Instant load_at_ = kNever;
  Backoff load_backoff_;

  PrintedOutput output_;
  Instant detach_at_ = kNever;  // kNever: no client is attached.

  Timestamp submitted_at_;
  std::map<Status, Timestamp> status_times_;
  std::string waiting_;
  std::deque<Failure> failures_;
  std::uint64_t failure_count_ = 0;
  std::uint64_t restart_count_ = 0;
  std::uint64_t rescale_count_ = 0;
  Offloader io_;
  Alarm alarm_;
};

/// Such as `RUNNING`.
std::string_view NameOf(Job::Status status);

}  // namespace weir::jobmanager
