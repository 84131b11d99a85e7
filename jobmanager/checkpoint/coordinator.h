#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "jobmanager/checkpoint/pending_checkpoint.h"
#include "jobmanager/checkpoint/request.h"
#include "jobmanager/checkpoint/statistics.h"
#include "jobmanager/checkpoint/store.h"
#include "jobmanager/deferred.h"
#include "jobmanager/ha/journal.h"
#include "jobmanager/job/attempt.h"
#include "jobmanager/job/job_settings.h"

namespace weir::jobmanager {

/// How many ids a job's record reserves beyond the last that was used.
inline constexpr std::uint64_t kReservedCheckpointIds = 20;

/// A snapshot that is stored, and becomes the recovery point once the job's record names it.
struct Completion {
  CompletedCheckpoint checkpoint;
  CheckpointOutcome outcome;
};

/// Triggers, completes and aborts the checkpoints and savepoints of one started attempt.
///
/// It sets no timer and decides nothing about the job. The job calls Poll after every event and at
/// WakeAt, and acts on the outcomes.
///
/// Ownership: held by the job, as is all that it is given. Threading: the event loop.
class CheckpointCoordinator {
 public:
  /// `on_published` is called when a metadata write has ended, and may destroy the coordinator.
  CheckpointCoordinator(const Environment& environment, std::string job_id,
                        const CheckpointSettings& settings, Attempt& attempt,
                        CheckpointStore& store, CheckpointStatistics& statistics, Journal& journal,
                        std::function<void()> on_published);

  /// Every request gets one outcome. None may follow one that runs alone, until that has its own.
  void Request(CheckpointRequest request) { queue_.push_back(std::move(request)); }
  void OnAcknowledge(const proto::Acknowledge& acknowledge);
  void OnDecline(const proto::Decline& decline, const std::string& task_name);
  /// Tasks have gone, so all fails but a checkpoint whose metadata is being written or recorded.
  void Stop(const std::string& reason);
  /// Every task runs: at first, or again after some have restarted.
  void Start();

  /// Does what is due, with or without periodic checkpoints, and returns what has ended since the
  /// last call.
  std::vector<CheckpointOutcome> Poll(bool periodic);
  Instant WakeAt(bool periodic) const;
  /// Nothing is requested or pending, so the store's recovery point is certain.
  bool idle() const { return queue_.empty() && pending_.empty(); }
  /// What waits for the record, or null. It can neither fail nor be deleted.
  const Completion* undecided() const { return undecided_ ? &*undecided_ : nullptr; }

 private:
  struct Pending {
    CheckpointRequest request;
    PendingCheckpoint collected;
    CheckpointStatistics::Record record;
    Instant deadline;
    /// Its base's files and those acknowledged so far, which it holds in the store.
    std::vector<std::string> held_files;
  };
  /// Whether a failed checkpoint counts towards those that the job tolerates.
  enum class Blame { kCounts, kExcused };

  void ExpireOverdue();
  void TriggerRequested();
  void TriggerPeriodic();
  bool MayTrigger(const CheckpointRequest& request) const;
  Instant PeriodicDueAt() const;
  void Trigger(CheckpointRequest request);
  proto::Trigger MakeTrigger(const CheckpointRequest& request);
  void PublishNext();
  void OnPublished(CheckpointId id, const std::exception_ptr& error);
  void CompleteIfRecorded();
  void Complete(Completion completion);
  void Abort(CheckpointId id, const std::string& reason, Blame blame);
  /// The reports and the graph that it rests on will change.
  void KeepDiagnosis(CheckpointRecord& record) const;
  void AbortWhere(const std::function<bool(const Pending&)>& condition, const std::string& reason);
  void DiscardLate(const proto::Acknowledge& acknowledge);

  Environment environment_;
  std::string job_id_;
  const CheckpointSettings& settings_;
  Attempt& attempt_;
  CheckpointStore& store_;
  CheckpointStatistics& statistics_;
  Journal& journal_;
  std::function<void()> on_published_;

  std::deque<CheckpointRequest> queue_;
  std::map<CheckpointId, Pending> pending_;
  std::optional<CheckpointId> publishing_;
  std::optional<Completion> undecided_;                    // Of publishing_.
  std::map<CheckpointId, std::string> failed_savepoints_;  // Their directories.
  std::vector<CheckpointOutcome> outcomes_;
  Instant next_periodic_ = kNever;
  Instant pause_ends_{};
  std::uint64_t failures_in_a_row_ = 0;
  Offloader io_;
};

}  // namespace weir::jobmanager
