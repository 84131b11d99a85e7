// How a job moves through its phases. job_events.cpp has what sets it moving.
#include "jobmanager/job/job.h"

#include <algorithm>
#include <array>
#include <utility>

#include "api/units.h"
#include "common/fs/path.h"
#include "common/log.h"
#include "state/snapshot/assignment.h"

namespace weir::jobmanager {

using Purpose = CheckpointRequest::Purpose;

std::string_view NameOf(Job::Status status) {
  constexpr std::array<std::string_view, 8> kNames = {"CREATED",    "RUNNING", "RESTARTING",
                                                      "CANCELLING", "FAILING", "FINISHED",
                                                      "CANCELED",   "FAILED"};
  return kNames.at(static_cast<std::size_t>(status));
}

Job::Job(const Environment& environment, Cluster cluster, Submission submission,
         const config::Configuration& configuration, std::optional<CompletedCheckpoint> start_from)
    : environment_(environment),
      cluster_(std::move(cluster)),
      id_(std::move(submission.job_id)),
      descriptor_(std::move(submission.descriptor)),
      settings_(configuration),
      restart_strategy_(MakeRestartStrategy(configuration, environment.ids)),
      store_(environment, settings_.checkpoints.DirectoryOfJob(id_), settings_.checkpoints.retained,
             [this] { Step(); }),
      statistics_(settings_.checkpoint_history_size),
      journal_(
          environment, id_, [this] { return MakeRecord(); },
          [this] { phase_ == Phase::kEnded ? cluster_.on_change() : Step(); }),
      submitted_at_(environment.clock.WallTime()),
      status_times_{{Status::kCreated, submitted_at_}},
      io_(environment.loop, environment.io),
      alarm_(environment, [this] { Step(); }) {
  if (start_from) {
    first_restore_ = start_from->id();
    if (start_from->origin == CompletedCheckpoint::Origin::kClaimed) {
      claimed_directory_ = start_from->snapshot->directory;
    }
    store_.Add(std::move(*start_from));
  }
  if (submission.attached) detach_at_ = environment.clock.Now() + kClientPatience;
  journal_.SetPlan(submission.graph, descriptor_);
  AwaitSlots(std::move(submission.graph));
}

Job::Status Job::status() const {
  switch (phase_) {
    case Phase::kWaitingForSlots:
      return deployments_ == 0 ? Status::kCreated : Status::kRestarting;
    case Phase::kRestarting:
      return Status::kRestarting;
    case Phase::kClosing:
    case Phase::kCleaningUp:
      if (ending_ == Status::kFinished) return Status::kRunning;
      return ending_ == Status::kCanceled ? Status::kCancelling : Status::kFailing;
    case Phase::kEnded:
      return *ending_;
    default:
      return Status::kRunning;
  }
}

void Job::Enter(Phase phase, std::optional<Instant> deadline) {
  const Status before = status();
  phase_ = phase;
  deadline_ = deadline;
  waiting_.clear();
  if (status() != before) status_times_[status()] = environment_.clock.WallTime();
}

void Job::Step() {
  if (phase_ == Phase::kEnded) return;
  DetachSilentClient();
  if (load_at_ <= environment_.clock.Now()) LoadCheckpoints();
  if (restart_all_at_ <= environment_.clock.Now()) RestartAll();
  const auto periodic = [this] {
    return phase_ == Phase::kRunning && !attempt_->AllReached(Task::Phase::kEnded);
  };
  for (bool moved = true; moved;) {
    const auto outcomes =
        coordinator_ ? coordinator_->Poll(periodic()) : std::vector<CheckpointOutcome>();
    const Phase before = phase_;
    for (const CheckpointOutcome& outcome : outcomes) OnOutcome(outcome);
    // A phase ends only when every outcome is in, since the next may replace the coordinator.
    if (outcomes.empty()) Advance();
    moved = !outcomes.empty() || phase_ != before;
  }
  alarm_.Set(std::min({deadline_.value_or(kNever), detach_at_, load_at_, restart_all_at_,
                       coordinator_ ? coordinator_->WakeAt(periodic()) : kNever}));
}

void Job::Advance() {
  if (deadline_ && *deadline_ <= environment_.clock.Now()) deadline_.reset();
  switch (phase_) {
    case Phase::kWaitingForSlots:
      return TryToDeploy();
    case Phase::kDeploying:
      if (attempt_->AllReached(Task::Phase::kReady) && !deadline_) Start();
      return;
    case Phase::kRunning:
      if (deadline_) return;
      if (attempt_->AllReached(Task::Phase::kEnded)) {
        Conclude({.purpose = Purpose::kEndOfInput});
      } else if (next_graph_) {
        Conclude({.purpose = Purpose::kRescale});
      }
      return;
    case Phase::kDraining:
      // No checkpoint may see the drained input, or a failover would resume from a false end.
      if (!coordinator_->idle()) return;
      attempt_->Drain();
      if (attempt_->AllReached(Task::Phase::kEnded)) Conclude(*std::exchange(drained_stop_, {}));
      return;
    case Phase::kCommitting:
      if (attempt_->AllCommitted(store_.latest()->id())) Close(Status::kFinished);
      return;
    case Phase::kRestarting:
      if (next_graph_) CancelAttempt("the job is rescaling");
      if (AttemptIsOver()) ReportFailure();
      if (ReserveAttempt() && AttemptIsOver() && (!deadline_ || start_at_)) Restart();
      return;
    case Phase::kClosing:
      if (ended_at_) return Enter(Phase::kCleaningUp);
      if (unloaded_ || !AttemptIsOver()) return;
      ReportFailure();
      // Nothing is deleted until it is certain that the job will not run again.
      if (journal_.settled()) CleanUp();
      return;
    case Phase::kCleaningUp:
      if (!ended_at_ && store_.idle()) RecordEnd();
      // What it leaves is the user's from now on, so no later JobManager may clean up again.
      if (ended_at_ && journal_.settled()) End();
      return;
    case Phase::kConcluding:
    case Phase::kEnded:
      return;
  }
}

void Job::AwaitSlots(proto::JobGraph graph) {
  coordinator_.reset();
  attempt_ = std::make_unique<Attempt>(environment_, std::move(graph), settings_.restarts_regions,
                                       deployments_);
  EnterWaiting();
}

void Job::EnterWaiting() {
  Enter(Phase::kWaitingForSlots, After(environment_.clock.Now(), settings_.slot_timeout));
}

bool Job::ReserveAttempt() {
  if (std::exchange(reserved_attempts_, deployments_ + 1) <= deployments_) journal_.Save();
  return journal_.AllowsAttempt(deployments_);
}

void Job::TryToDeploy() {
  if (next_graph_) return Enter(Phase::kRestarting);
  if (unloaded_) return;
  if (!ReserveAttempt()) {
    waiting_ = journal_.obstacle();
    return;
  }
  const std::size_t missing = attempt_->MissingSlots();
  if (auto slots = cluster_.slots.Acquire(id_, missing)) return Deploy(std::move(*slots));
  const std::size_t needed = SlotsNeeded(attempt_->graph());
  const std::string shortage =
      fmt::format("the job needs {} slot{} and has {}", needed, needed == 1 ? "" : "s",
                  needed - missing + cluster_.slots.free_slots());
  if (!deadline_) {
    // A job that has run has state to lose, so its restart strategy decides.
    return Fail({.kind = deployments_ == 0 ? Failure::Kind::kPermanent : Failure::Kind::kTransient,
                 .message = fmt::format("{} after slot.request.timeout ({})", shortage,
                                        FormatDuration(settings_.slot_timeout))});
  }
  if (std::exchange(waiting_, shortage) != shortage) {
    log::About{id_}.Info("waiting: {}", shortage);
  }
}

void Job::Deploy(std::vector<Slot> slots) {
  ++deployments_;
  Enter(Phase::kDeploying, std::exchange(start_at_, {}));
  proto::Deploy deploy;
  deploy.set_job_id(id_);
  deploy.set_working_directory(settings_.WorkingDirectoryOfJob(id_));
  if (settings_.changelog.enabled) {
    deploy.mutable_changelog()->set_materializations(settings_.MaterializationDirectoryOfJob(id_));
    deploy.mutable_changelog()->set_log(settings_.changelog.DirectoryOfJob(id_));
  }
  std::string what = fmt::format("attempt {} to {} slots", attempt_->number(), slots.size());
  if (attempt_->has_deployed()) {
    const std::vector<Task>& tasks = attempt_->tasks();
    what =
        fmt::format("attempt {} of {} of its {} tasks", attempt_->number(),
                    std::ranges::count(tasks, Task::Phase::kScheduled, &Task::phase), tasks.size());
  } else {
    store_.EndAttempts(attempt_->number(), settings_.TaskDirectoriesOfJob(id_));
  }
  deploy.set_print_to_client(detach_at_ != kNever);
  const CompletedCheckpoint* from = store_.latest();
  if (from == nullptr) {
    log::About{id_}.Info("deploying {}", what);
    return attempt_->Deploy(std::move(slots), deploy, nullptr);
  }

  auto snapshot = from->snapshot;
  const std::uint64_t checkpoint = Number(from->id());
  if (std::cmp_equal(settings_.recovery.without_channel_state, checkpoint)) {
    auto emptied = std::make_shared<state::StoredSnapshot>(*snapshot);
    const state::DroppedInFlight dropped = state::DropInFlight(emptied->metadata);
    log::About{id_, {}, checkpoint}.Warn(
        "dropping the {} in-flight rows ({} bytes) of checkpoint {}, as configured", dropped.rows,
        dropped.size_bytes, checkpoint);
    snapshot = std::move(emptied);
  }
  deploy.set_restored_checkpoint_id(checkpoint);
  deploy.set_restored_max_parallelism(snapshot->metadata.max_parallelism());
  deploy.set_reset_watermarks(settings_.recovery.reset_watermarks && from->id() == first_restore_);
  deploy.set_restored_files_owned(store_.LatestOwned() != nullptr);
  statistics_.Restore({from->id(), environment_.clock.WallTime(),
                       snapshot->metadata.kind() != proto::CHECKPOINT, snapshot->directory});
  log::About{id_, {}, checkpoint}.Info("deploying {}, from checkpoint {}", what, checkpoint);
  attempt_->Deploy(std::move(slots), deploy, snapshot.get());
}

void Job::Start() {
  restart_all_at_ = kNever;
  if (durable_stop_) {
    // Tasks commit what they restore, and all that a stopped job owes is to see that published.
    proto::ToTaskManager message;
    message.mutable_complete()->set_checkpoint_id(Number(store_.latest()->id()));
    message.mutable_complete()->set_reply(true);
    attempt_->Broadcast(std::move(message));
    return Enter(Phase::kCommitting);
  }
  log::About{id_}.Info("attempt {} is running", attempt_->number());
  attempt_->Start();
  if (!coordinator_) {
    coordinator_ =
        std::make_unique<CheckpointCoordinator>(environment_, id_, settings_.checkpoints, *attempt_,
                                                store_, statistics_, journal_, [this] { Step(); });
  }
  coordinator_->Start();
  Enter(Phase::kRunning);
}

void Job::Conclude(CheckpointRequest request) {
  coordinator_->Request(std::move(request));
  Enter(Phase::kConcluding);
}

void Job::OnOutcome(const CheckpointOutcome& outcome) {
  const CheckpointRequest& request = outcome.request;
  if (request.purpose == Purpose::kStop && !outcome.result.error) {
    durable_stop_ = outcome;
  } else if (request.purpose == Purpose::kCancel && !outcome.result.error) {
    last_savepoint_ = outcome;
    if (!ending_) Close(Status::kCanceled);
  } else if (request.operation) {
    cluster_.operations.Finish(*request.operation, outcome.result);
  }
  if (outcome.intolerable) {
    Fail({.message = fmt::format(
              "{}. That exceeds execution.checkpointing.tolerable-failed-checkpoints ({})",
              *outcome.result.error, settings_.checkpoints.tolerable_failures)});
  }
  if (request.runs_alone() && phase_ == Phase::kConcluding) OnLastSnapshot(outcome);
}

void Job::OnLastSnapshot(const CheckpointOutcome& outcome) {
  constexpr Millis kRetryDelay{100};
  if (outcome.result.error) {
    // Drained sources cannot run on.
    if (outcome.request.drain) return Fail({.message = *outcome.result.error});
    if (outcome.request.purpose == Purpose::kRescale) {
      log::About{id_}.Warn("not rescaling, since its checkpoint failed");
      next_graph_.reset();
      journal_.SetPlan(attempt_->graph(), descriptor_);
      cluster_.slots.Release(id_, next_slots_);
      cluster_.on_change();
    }
    return Enter(Phase::kRunning, environment_.clock.Now() + kRetryDelay);
  }
  if (outcome.request.purpose != Purpose::kRescale) return Enter(Phase::kCommitting);
  CancelAttempt("the job is rescaling");
  Enter(Phase::kRestarting);
}

void Job::Fail(Failure failure, const Task* task) {
  failure.at = environment_.clock.WallTime();
  const bool permanent = failure.kind == Failure::Kind::kPermanent;
  if (phase_ == Phase::kRestarting || ending_) {
    // It joins the restart, so that one outage of many regions costs the strategy one attempt.
    const bool is_news = task != nullptr && !attempt_->IsCancelled(*task);
    if (is_news) CancelFor(task);
    if (unreported_ ? failure.kind <= unreported_->kind : !is_news) return;
    unreported_ = std::move(failure);
    if (permanent && !ending_) Close(Status::kFailed);
    return;
  }
  unreported_ = std::move(failure);
  const Instant now = environment_.clock.Now();
  const auto delay = permanent ? std::nullopt : restart_strategy_->OnFailure(now);
  if (!delay) return Close(Status::kFailed);
  had_started_ = phase_ == Phase::kRunning;
  start_at_.reset();
  CancelFor(task);
  Enter(Phase::kRestarting, After(now, *delay));
}

void Job::CancelFor(const Task* failed) {
  const std::string reason = "the job is restarting";
  // From the start of a stop or of the last snapshot, the other regions are not as they were.
  const bool is_stopping =
      durable_stop_ || (phase_ > Phase::kRunning && phase_ < Phase::kRestarting);
  if (failed == nullptr || is_stopping) return CancelAttempt(reason);
  attempt_->CancelRegionOf(*failed);
  if (coordinator_) coordinator_->Stop(reason);
  if (attempt_->AllCancelled()) return CancelAttempt(reason);
  restart_all_at_ = std::min(restart_all_at_, environment_.clock.Now() + kRegionPatience);
}

void Job::RestartAll() {
  log::About{id_}.Warn("restarting all regions, since one has been away for {}",
                       FormatDuration(kRegionPatience));
  CancelAttempt("the job is restarting");
  if (phase_ != Phase::kRestarting) Enter(Phase::kRestarting);
}

void Job::Close(Status ending) {
  ending_ = ending;
  journal_.Save();
  Enter(Phase::kClosing);
  CancelAttempt(ending == Status::kFailed ? "the job is failing" : "the job is ending");
}

void Job::CancelAttempt(const std::string& reason) {
  restart_all_at_ = kNever;
  attempt_->Cancel();
  if (coordinator_) coordinator_->Stop(reason);
  if (const auto stop = std::exchange(drained_stop_, {})) {
    cluster_.operations.Finish(*stop->operation, {.error = reason});
  }
}

bool Job::AttemptIsOver() const {
  // A metadata write that is under way may yet move the recovery point.
  return attempt_->CancelledHaveStopped() && (!coordinator_ || coordinator_->idle());
}

void Job::ReportFailure() {
  if (!unreported_) return;
  log::About{id_, unreported_->task_name}.Write(
      log::Level::kError,
      fmt::format("attempt {} failed: {}", attempt_->number(), unreported_->message));
  failures_.push_front(*std::exchange(unreported_, {}));
  if (failures_.size() > std::max<std::size_t>(settings_.failure_history_size, 1)) {
    failures_.pop_back();
  }
  ++failure_count_;
  journal_.Save();
  if (phase_ != Phase::kRestarting || std::exchange(restart_is_reported_, true)) return;
  ++restart_count_;
  // Nothing suggests that what the job talks to needs a rest, so its state can load meanwhile.
  if (failures_.front().kind == Failure::Kind::kLostTaskManager && had_started_ &&
      store_.latest() != nullptr) {
    start_at_ = deadline_;
  }
  const Duration delay = deadline_ ? *deadline_ - environment_.clock.Now() : Duration();
  log::About{id_}.Info("restarting in {}", FormatDuration(std::chrono::ceil<Millis>(delay)));
}

void Job::Restart() {
  restart_is_reported_ = false;
  if (!attempt_->AllCancelled()) {
    for (const std::string& path : attempt_->Reschedule(deployments_)) {
      store_.ReleaseWorkingFile(path);
    }
    return EnterWaiting();
  }
  // The job asks again in this same step, so it comes before the jobs that wait. Were it to keep
  // too few slots instead, two jobs could wait for each other's.
  ReleaseSlots();
  if (next_graph_) ++rescale_count_;
  AwaitSlots(std::exchange(next_graph_, {}).value_or(attempt_->graph()));
}

CheckpointStore::Keep Job::WhatToKeep() const {
  using Retention = CheckpointSettings::Retention;
  using Keep = CheckpointStore::Keep;
  if (ending_ == Status::kFinished) return Keep::kNothing;
  // The retention assumes that the restart strategy had its say. One bad row must not cost the
  // state, and with it the position of the output that is already committed.
  if (ending_ == Status::kFailed && failures_.front().kind == Failure::Kind::kPermanent) {
    return Keep::kEverything;
  }
  const Retention needed =
      ending_ == Status::kFailed ? Retention::kOnFailure : Retention::kOnFailureAndCancellation;
  // A claimed snapshot that no checkpoint has superseded is the user's only copy of the state.
  return settings_.checkpoints.retention >= needed ? Keep::kEverything : Keep::kClaimed;
}

void Job::CleanUp() {
  // Only now may its user resume from it: no later JobManager will run this job too.
  if (last_savepoint_) {
    cluster_.operations.Finish(*last_savepoint_->request.operation, last_savepoint_->result);
  }
  ReleaseSlots();
  coordinator_.reset();
  detach_at_ = kNever;
  store_.EndAttempts(deployments_, settings_.TaskDirectoriesOfJob(id_));
  store_.Close(WhatToKeep());
  Enter(Phase::kCleaningUp);
}

void Job::End() {
  Enter(Phase::kEnded);
  const CompletedCheckpoint* kept = store_.latest();
  log::About{id_}.Info("ended as {}{}", NameOf(status()),
                       kept == nullptr ? "" : "; it can resume from " + kept->snapshot->directory);
  AnswerStop();
  cluster_.on_change();
}

void Job::AnswerStop() {
  if (durable_stop_) {
    OperationResult result = durable_stop_->result;
    if (ending_ != Status::kFinished) {
      result.error = fmt::format(
          "savepoint {} is complete, but the job ended as {} before its sinks had committed; "
          "resuming from the savepoint commits the rest",
          fs::ToUri(result.directory), NameOf(status()));
    }
    cluster_.operations.Finish(*durable_stop_->request.operation, std::move(result));
  }
}

void Job::ReleaseSlots() {
  cluster_.slots.Release(id_);
  cluster_.on_change();
}

}  // namespace weir::jobmanager
