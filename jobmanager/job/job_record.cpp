// What a job keeps for the next JobManager, and how that one takes it up.
#include <algorithm>
#include <array>
#include <utility>

#include "common/config/keys.h"
#include "common/log.h"
#include "jobmanager/ha/history.h"
#include "jobmanager/ha/recovery_points.h"
#include "jobmanager/job/job.h"

namespace weir::jobmanager {
namespace {

/// By proto::JobRecord::Ending.
constexpr std::array<std::optional<Job::Status>, 4> kEndings = {
    std::nullopt, Job::Status::kFinished, Job::Status::kCanceled, Job::Status::kFailed};

proto::PastFailure DescribeFailure(const Failure& failure) {
  proto::PastFailure past;
  past.set_kind(static_cast<proto::PastFailure::Kind>(failure.kind));
  past.set_message(failure.message);
  past.set_time(failure.at);
  past.set_task_name(failure.task_name);
  *past.mutable_slot() = failure.slot;
  return past;
}

}  // namespace

proto::JobRecord Job::MakeRecord() const {
  proto::JobRecord record;
  record.set_written_at(environment_.clock.WallTime());
  record.set_attempts(std::max(deployments_, reserved_attempts_));
  record.set_reserved_checkpoint_id(Number(store_.last_id()) + kReservedCheckpointIds);
  record.set_ending(static_cast<proto::JobRecord::Ending>(std::ranges::find(kEndings, ending_) -
                                                          kEndings.begin()));
  record.set_ended_at(ended_at_.value_or(0));
  record.set_first_checkpoint_id(Number(first_restore_));
  record.set_claimed_directory(claimed_directory_);
  record.set_published_claim(unloaded_ ? unloaded_->published_claim() : store_.published_claim());
  record.set_attached(detach_at_ != kNever);
  record.set_submitted_at(submitted_at_);
  if (unreported_) *record.add_failures() = DescribeFailure(*unreported_);
  for (const Failure& failure : failures_) *record.add_failures() = DescribeFailure(failure);
  record.set_failure_count(failure_count_ + (unreported_ ? 1 : 0));
  record.set_restart_count(restart_count_);
  record.set_rescale_count(rescale_count_);
  *record.mutable_history() = DescribeHistory(statistics_, attempt_->graph());
  if (ending_) {
    for (const auto& [name, sum] : attempt_->Accumulators()) {
      (*record.mutable_accumulators())[name] = sum;
    }
  }

  const Completion* undecided = coordinator_ ? coordinator_->undecided() : nullptr;
  if (unloaded_) *record.mutable_recovery_points() = unloaded_->recovery_points();
  for (const CompletedCheckpoint* point :
       store_.RetainedAfter(undecided != nullptr ? &undecided->checkpoint : nullptr)) {
    *record.add_recovery_points() = DescribePoint(*point, /*restorable=*/!ended_at_);
  }
  const CheckpointOutcome* stop = durable_stop_ ? &*durable_stop_ : nullptr;
  if (undecided != nullptr &&
      undecided->outcome.request.purpose == CheckpointRequest::Purpose::kStop) {
    stop = &undecided->outcome;
  }
  if (stop != nullptr) {
    record.mutable_stop()->set_trigger_id(stop->request.operation->trigger_id);
    record.mutable_stop()->set_checkpoint_id(Number(stop->result.checkpoint));
    record.mutable_stop()->set_directory(stop->result.directory);
  }
  return record;
}

void Job::RecordEnd() {
  ended_at_ = environment_.clock.WallTime();
  // It is kept only to be shown, so all that may hold a secret goes.
  proto::JobGraph graph = attempt_->graph();
  graph.clear_libraries();
  for (proto::OperatorNode& node : *graph.mutable_operators()) node.clear_options();
  for (const auto& [key, value] : attempt_->graph().config()) {
    if (config::IsSecret(key)) graph.mutable_config()->erase(key);
  }
  journal_.SetPlan(std::move(graph), "");
}

void Job::Recover(const StoredJob& stored, std::shared_ptr<JobFiles> files) {
  const proto::JobRecord& record = stored.record;
  journal_.Resume(stored, std::move(files));
  deployments_ = record.attempts();
  first_restore_ = CheckpointId{record.first_checkpoint_id()};
  claimed_directory_ = record.claimed_directory();
  status_times_[Status::kCreated] = submitted_at_ = record.submitted_at();
  for (const proto::PastFailure& past : record.failures()) {
    failures_.push_back({static_cast<Failure::Kind>(past.kind()), past.message(), past.time(),
                         past.task_name(), past.slot()});
  }
  failure_count_ = record.failure_count();
  restart_count_ = record.restart_count();
  rescale_count_ = record.rescale_count();
  RecallHistory(record, environment_.clock.WallTime(), statistics_);
  output_.Interrupt();
  if (record.has_stop()) {
    const proto::DurableStop& stop = record.stop();
    const OperationKey key{OperationKey::Kind::kSavepoint, id_, stop.trigger_id()};
    cluster_.operations.Begin(key);
    durable_stop_ = CheckpointOutcome{
        .request = {.purpose = CheckpointRequest::Purpose::kStop, .operation = key},
        .result = {.checkpoint = CheckpointId{stop.checkpoint_id()},
                   .directory = stop.directory()}};
  }
  store_.SkipIds(CheckpointId{record.reserved_checkpoint_id()});

  ending_ = kEndings.at(record.ending());
  attempt_ = std::make_unique<Attempt>(environment_, attempt_->graph(), settings_.restarts_regions,
                                       deployments_ - (ending_ && deployments_ > 0 ? 1 : 0));
  if (ending_) {
    attempt_->Cancel();
    attempt_->RecallAccumulators(record.accumulators());
    phase_ = Phase::kClosing;
  }
  status_times_[status()] = environment_.clock.WallTime();
  if (record.ended_at() == 0) {
    log::About{id_}.Info("recovered as '{}'", attempt_->graph().name());
    unloaded_ = record;
    return LoadCheckpoints();
  }
  ended_at_ = record.ended_at();
  for (const proto::RecoveryPoint& point : record.recovery_points()) {
    store_.Recall(RecallPoint(point));
  }
  phase_ = Phase::kEnded;
  status_times_[status()] = *ended_at_;
  AnswerStop();
}

void Job::LoadCheckpoints() {
  load_at_ = kNever;
  const auto points = std::make_shared<std::vector<CompletedCheckpoint>>();
  const auto superseded = std::make_shared<std::optional<CompletedCheckpoint>>();
  // The leader before may have begun to delete them.
  const bool needs_latest = unloaded_->ending() == proto::JobRecord::NOT_ENDING ||
                            WhatToKeep() == CheckpointStore::Keep::kEverything;
  const auto load = [points, superseded, needs_latest, environment = environment_,
                     record = *unloaded_, directory = settings_.checkpoints.DirectoryOfJob(id_)] {
    *points = LoadRecoveryPoints(environment, record, directory, needs_latest);
    *superseded = LoadSupersededClaim(environment.files, record);
  };
  io_.Run(load, [this, points, superseded](const std::exception_ptr& error) {
    if (error) {
      OnLoadFailed(error);
    } else {
      unloaded_.reset();
      for (CompletedCheckpoint& point : *points) store_.Recall(std::move(point));
      if (*superseded) store_.RecallSuperseded(std::move(**superseded));
      if (!ending_) EnterWaiting();
    }
    Step();
  });
}

void Job::OnLoadFailed(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& failure) {
    if (ending_ && dynamic_cast<const PermanentError*>(&failure) != nullptr) {
      log::About{id_}.Warn("its files stay as they are: {}", failure.what());
      return RecordEnd();
    }
    // Even a missing file may come back, with the mount that it is on.
    const std::string reason = fmt::format("cannot read its checkpoints: {}", failure.what());
    if (std::exchange(waiting_, reason) != reason) log::About{id_}.Warn("{}; still trying", reason);
    load_at_ = environment_.clock.Now() + load_backoff_.Next();
  }
}

bool Job::Needs(const std::string& directory) const {
  return store_.Needs(directory) ||
         (unloaded_ && (directory == claimed_directory_ ||
                        std::ranges::count(unloaded_->recovery_points(), directory,
                                           &proto::RecoveryPoint::directory) > 0));
}

}  // namespace weir::jobmanager
