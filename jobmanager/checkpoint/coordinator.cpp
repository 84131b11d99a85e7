#include "jobmanager/checkpoint/coordinator.h"

#include <algorithm>
#include <utility>

#include "api/units.h"
#include "common/fs/path.h"
#include "common/log.h"
#include "jobmanager/checkpoint/directory.h"
#include "jobmanager/diagnosis/diagnosis.h"

namespace weir::jobmanager {
namespace {

using Purpose = CheckpointRequest::Purpose;

std::vector<std::string> FilesOf(const proto::Acknowledge& acknowledge,
                                 const std::string& directory) {
  std::vector<std::string> files;
  for (const proto::SubtaskState& subtask : acknowledge.operators()) {
    std::ranges::move(state::ReferencedFiles(directory, subtask), std::back_inserter(files));
  }
  return files;
}

void PublishOrRetract(const Environment& environment, const state::StoredSnapshot& snapshot) {
  if (snapshot.directory.empty()) return;
  environment.ConfirmLeadership();
  try {
    state::PublishMetadata(environment.files, snapshot);
  } catch (const std::exception&) {
    // The write may have landed, and nobody should find it once the job has gone on without it.
    try {
      environment.ConfirmLeadership();
      RemoveMetadata(environment.files, snapshot.directory);
    } catch (const std::exception& error) {
      log::Debug("Will try again to retract metadata: {}", error.what());
    }
    throw;
  }
}

std::string NameOf(const CheckpointRecord& record) {
  return fmt::format("{} {}", record.is_savepoint() ? "savepoint" : "checkpoint",
                     Number(record.id()));
}

}  // namespace

CheckpointCoordinator::CheckpointCoordinator(const Environment& environment, std::string job_id,
                                             const CheckpointSettings& settings, Attempt& attempt,
                                             CheckpointStore& store,
                                             CheckpointStatistics& statistics, Journal& journal,
                                             std::function<void()> on_published)
    : environment_(environment),
      job_id_(std::move(job_id)),
      settings_(settings),
      attempt_(attempt),
      store_(store),
      statistics_(statistics),
      journal_(journal),
      on_published_(std::move(on_published)),
      io_(environment.loop, environment.io) {}

void CheckpointCoordinator::Start() {
  failures_in_a_row_ = 0;
  pause_ends_ = {};
  if (!settings_.interval) return;
  // After a restart sinks should commit again soon, and a job that keeps crashing still advance.
  const Instant now = environment_.clock.Now();
  next_periodic_ = attempt_.number() > 0 ? now : After(now, *settings_.interval);
}

std::vector<CheckpointOutcome> CheckpointCoordinator::Poll(bool periodic) {
  CompleteIfRecorded();
  ExpireOverdue();
  PublishNext();
  // The job hears of a failure first, since that may end the attempt.
  if (outcomes_.empty()) {
    TriggerRequested();
    if (periodic) TriggerPeriodic();
  }
  return std::exchange(outcomes_, {});
}

Instant CheckpointCoordinator::WakeAt(bool periodic) const {
  Instant wake = periodic ? PeriodicDueAt() : kNever;
  for (const auto& [id, pending] : pending_) {
    if (!pending.collected.complete()) wake = std::min(wake, pending.deadline);
  }
  return wake;
}

void CheckpointCoordinator::ExpireOverdue() {
  const Instant now = environment_.clock.Now();
  for (auto next = pending_.begin(); next != pending_.end();) {
    const auto& [id, pending] = *next++;
    if (pending.collected.complete() || now < pending.deadline) continue;
    Abort(id,
          fmt::format("it expired after {}, waiting for {}", FormatDuration(settings_.timeout),
                      pending.collected.DescribeAwaited()),
          Blame::kCounts);
  }
}

bool CheckpointCoordinator::MayTrigger(const CheckpointRequest& request) const {
  if (!journal_.AllowsCheckpoint(CheckpointId{Number(store_.last_id()) + 1})) return false;
  if (request.runs_alone()) return pending_.empty();
  if (request.is_savepoint()) return true;
  const auto checkpoints = std::ranges::count_if(
      pending_, [](const auto& entry) { return !entry.second.request.is_savepoint(); });
  return std::cmp_less(checkpoints, settings_.max_concurrent);
}

void CheckpointCoordinator::TriggerRequested() {
  for (CheckpointRequest& request : std::exchange(queue_, {})) {
    if (MayTrigger(request)) {
      Trigger(std::move(request));
    } else {
      queue_.push_back(std::move(request));
    }
  }
}

Instant CheckpointCoordinator::PeriodicDueAt() const {
  // Whatever lifts one of these two obstacles is an event, which Poll follows.
  if (!MayTrigger({}) || store_.falling_behind()) return kNever;
  return std::max(next_periodic_, pause_ends_);
}

void CheckpointCoordinator::TriggerPeriodic() {
  const Instant now = environment_.clock.Now();
  if (now < PeriodicDueAt()) return;
  next_periodic_ = After(now, *settings_.interval);
  Trigger({});
}

proto::Trigger CheckpointCoordinator::MakeTrigger(const CheckpointRequest& request) {
  proto::Trigger trigger;
  trigger.set_kind(request.kind);
  trigger.set_trigger_time(environment_.clock.WallTime());
  if (request.is_savepoint()) {
    trigger.set_checkpoint_id(Number(store_.NextId()));
    trigger.set_suspend(request.purpose == Purpose::kStop);
    trigger.set_directory(
        fs::Join(request.target_directory, fmt::format("{}{:.6}-{:.12}", state::kSavepointPrefix,
                                                       job_id_, environment_.ids.NextHex())));
    return trigger;
  }

  const CheckpointId id = store_.BeginCheckpoint();
  trigger.set_checkpoint_id(Number(id));
  if (settings_.unaligned) {
    trigger.set_alignment(proto::Trigger::UNALIGNED);
    trigger.set_aligned_timeout_ns(settings_.aligned_timeout.count());
  } else if (!settings_.exactly_once) {
    trigger.set_alignment(proto::Trigger::AT_LEAST_ONCE);
  }
  const CompletedCheckpoint* latest = store_.latest();
  const bool has_checkpoint = latest != nullptr && !latest->commit_only &&
                              latest->origin != CompletedCheckpoint::Origin::kBorrowed;
  trigger.set_commit_only(request.purpose == Purpose::kEndOfInput && !settings_.interval &&
                          !has_checkpoint);
  if (!trigger.commit_only()) trigger.set_directory(store_.DirectoryOf(id));
  trigger.set_full(request.full);
  if (settings_.incremental && !request.full && store_.LatestOwned() != nullptr) {
    trigger.set_base_checkpoint_id(Number(latest->id()));
  }
  return trigger;
}

void CheckpointCoordinator::Trigger(CheckpointRequest request) {
  proto::ToTaskManager message;
  const proto::Trigger& trigger = *message.mutable_trigger() = MakeTrigger(request);
  attempt_.Broadcast(message);
  // Each completion reserves more, so this is for checkpoints that keep failing.
  const CheckpointId soon{trigger.checkpoint_id() + kReservedCheckpointIds / 2};
  if (!journal_.AllowsCheckpoint(soon)) journal_.Save();

  const bool drained = request.drain;
  Pending pending{.request = std::move(request),
                  .collected = PendingCheckpoint(job_id_, attempt_.graph(), trigger, drained),
                  .record = statistics_.Begin(trigger, attempt_.graph()),
                  .deadline = After(environment_.clock.Now(), settings_.timeout)};
  // Not the latest, or a short checkpoint would have no two reports to compare.
  for (const Task& task : attempt_.tasks()) {
    pending.record->reports_before.push_back(task.previous.report);
  }
  if (trigger.base_checkpoint_id() != 0) {
    pending.held_files = store_.latest()->files;
    store_.Hold(pending.held_files);
  }
  pending_.emplace(CheckpointId{trigger.checkpoint_id()}, std::move(pending));
}

void CheckpointCoordinator::OnAcknowledge(const proto::Acknowledge& acknowledge) {
  const CheckpointId id{acknowledge.checkpoint_id()};
  const auto found = pending_.find(id);
  if (found == pending_.end()) return DiscardLate(acknowledge);
  Pending& pending = found->second;
  const PendingCheckpoint::Receipt receipt = pending.collected.Add(acknowledge);
  if (receipt == PendingCheckpoint::Receipt::kRepeated) return;
  if (receipt == PendingCheckpoint::Receipt::kMalformed) {
    return Abort(id, "a task acknowledged other operators than it runs", Blame::kCounts);
  }
  pending.record->vertices[acknowledge.task().vertex()].subtasks[acknowledge.task().subtask()] =
      SubtaskRecord{environment_.clock.WallTime(), acknowledge.stats()};
  if (pending.request.is_savepoint()) return;
  const auto files = FilesOf(acknowledge, pending.record->trigger.directory());
  store_.Hold(files);
  pending.held_files.insert(pending.held_files.end(), files.begin(), files.end());
}

void CheckpointCoordinator::DiscardLate(const proto::Acknowledge& acknowledge) {
  const CheckpointId id{acknowledge.checkpoint_id()};
  if (const auto savepoint = failed_savepoints_.find(id); savepoint != failed_savepoints_.end()) {
    return store_.AbandonSavepoint(savepoint->second);
  }
  // Holding them first spares the files that it shares with other checkpoints.
  const auto files = FilesOf(acknowledge, store_.DirectoryOf(id));
  store_.Hold(files);
  store_.Release(files);
}

void CheckpointCoordinator::OnDecline(const proto::Decline& decline, const std::string& task_name) {
  const auto found = pending_.find(CheckpointId{decline.checkpoint_id()});
  if (found == pending_.end() || found->second.collected.complete()) return;
  Abort(found->first, fmt::format("{} declined it: {}", task_name, decline.reason()),
        Blame::kCounts);
}

void CheckpointCoordinator::PublishNext() {
  // One at a time, so that recovery points only move forward.
  if (publishing_) return;
  const auto next = std::ranges::find_if(
      pending_, [](const auto& entry) { return entry.second.collected.complete(); });
  if (next == pending_.end()) return;
  publishing_ = next->first;
  io_.Run(
      [environment = environment_, snapshot = next->second.collected.snapshot()] {
        PublishOrRetract(environment, *snapshot);
      },
      [this, id = next->first, notify = on_published_](const std::exception_ptr& error) {
        OnPublished(id, error);
        notify();
      });
}

void CheckpointCoordinator::OnPublished(CheckpointId id, const std::exception_ptr& error) {
  if (error) {
    Abort(id, Describe(error), Blame::kCounts);
    return publishing_.reset();
  }
  const Pending& pending = pending_.at(id);
  const auto snapshot = pending.collected.snapshot();
  using enum CompletedCheckpoint::Origin;
  Completion completion{
      .checkpoint = {.snapshot = snapshot,
                     .origin = pending.request.is_savepoint() ? kBorrowed : kOwn,
                     .commit_only = pending.record->trigger.commit_only(),
                     .files = state::ReferencedFiles(*snapshot)},
      .outcome = {pending.request, {.checkpoint = id, .directory = snapshot->directory}}};
  if (!pending.request.becomes_recovery_point()) return Complete(std::move(completion));
  undecided_ = std::move(completion);
  journal_.Save();
}

void CheckpointCoordinator::CompleteIfRecorded() {
  if (undecided_ && journal_.HasRecoveryPoint(*publishing_)) {
    Complete(*std::exchange(undecided_, {}));
  }
}

void CheckpointCoordinator::Complete(Completion completion) {
  const CheckpointId id = *std::exchange(publishing_, {});
  Pending pending = std::move(pending_.extract(id).mapped());
  const CheckpointRequest& request = pending.request;
  const auto snapshot = pending.collected.snapshot();
  if (request.becomes_recovery_point()) {
    AbortWhere([&](const Pending& p) { return p.record->id() < id && !p.request.is_savepoint(); },
               fmt::format("checkpoint {} completed first", Number(id)));
    store_.Add(std::move(completion.checkpoint));
    store_.Release(pending.held_files);
    failures_in_a_row_ = 0;
    pause_ends_ = After(environment_.clock.Now(), settings_.min_pause);

    proto::ToTaskManager message;
    message.mutable_complete()->set_checkpoint_id(Number(id));
    message.mutable_complete()->set_reply(request.purpose == Purpose::kEndOfInput ||
                                          request.purpose == Purpose::kStop);
    attempt_.Broadcast(std::move(message));
  }
  statistics_.Complete(pending.record, environment_.clock.WallTime());
  KeepDiagnosis(*pending.record);
  const CheckpointRecord::Totals totals = pending.record->Sum();
  log::About{job_id_, {}, Number(id)}.Info(
      "completed {} ({} bytes, {} ms){}", NameOf(*pending.record), totals.checkpointed_bytes,
      totals.duration_ms, request.is_savepoint() ? " in " + snapshot->directory : "");
  outcomes_.push_back(std::move(completion.outcome));
  if (request.is_savepoint()) journal_.Save();
}

void CheckpointCoordinator::Abort(CheckpointId id, const std::string& reason, Blame blame) {
  Pending pending = std::move(pending_.extract(id).mapped());
  const bool savepoint = pending.request.is_savepoint();
  proto::ToTaskManager message;
  message.mutable_abort()->set_checkpoint_id(Number(id));
  message.mutable_abort()->set_savepoint(savepoint);
  attempt_.Broadcast(std::move(message));

  if (savepoint) {
    store_.AbandonSavepoint(failed_savepoints_[id] = pending.record->trigger.directory());
  } else {
    store_.Abandon(id, std::move(pending.held_files), /*maybe_published=*/publishing_ == id);
    pause_ends_ = After(environment_.clock.Now(), settings_.min_pause);
  }
  statistics_.Fail(pending.record, environment_.clock.WallTime(), reason);
  KeepDiagnosis(*pending.record);
  const std::string error = fmt::format("{} failed: {}", NameOf(*pending.record), reason);
  // One that a failure aborts would come ahead of that failure's cause, and add nothing to it.
  const log::Level excused =
      attempt_.AnyCancelled() && !savepoint ? log::Level::kDebug : log::Level::kInfo;
  log::About{job_id_, {}, Number(id)}.Write(blame == Blame::kCounts ? log::Level::kWarn : excused,
                                            error);
  // The user who asked for a savepoint or a rescale hears of the failure, and the job runs on.
  const bool asked = savepoint || pending.request.purpose == Purpose::kRescale;
  const bool intolerable =
      blame == Blame::kCounts && !asked && ++failures_in_a_row_ > settings_.tolerable_failures;
  outcomes_.push_back({pending.request, {.error = error}, intolerable});
}

void CheckpointCoordinator::KeepDiagnosis(CheckpointRecord& record) const {
  record.diagnosis =
      std::make_shared<const Diagnosis>(Diagnose(record, attempt_, settings_, environment_.clock));
  record.reports_before = std::vector<proto::TaskReport>();
}

void CheckpointCoordinator::AbortWhere(const std::function<bool(const Pending&)>& condition,
                                       const std::string& reason) {
  for (auto next = pending_.begin(); next != pending_.end();) {
    const auto& [id, pending] = *next++;
    if (condition(pending)) Abort(id, reason, Blame::kExcused);
  }
}

void CheckpointCoordinator::Stop(const std::string& reason) {
  AbortWhere([&](const Pending& pending) { return pending.record->id() != publishing_; }, reason);
  for (CheckpointRequest& request : std::exchange(queue_, {})) {
    outcomes_.push_back({std::move(request), {.error = reason}});
  }
}

}  // namespace weir::jobmanager
