// What TaskManagers and clients tell a job. job.cpp has how it moves through its phases.
#include <algorithm>

#include "api/error.h"
#include "common/log.h"
#include "jobmanager/job/job.h"

namespace weir::jobmanager {

void Job::OnMessage(Task& task, const proto::FromTaskManager& message) {
  switch (message.message_case()) {
    case proto::FromTaskManager::kStatus: {
      const proto::TaskStatus& status = message.status();
      attempt_->OnStatus(task, status);
      if (task.phase != Task::Phase::kFailed) break;
      FailTask(task, status.permanent() ? Failure::Kind::kPermanent : Failure::Kind::kTransient,
               status.error().empty() ? "the task stopped unasked" : status.error());
      break;
    }
    case proto::FromTaskManager::kAcknowledge:
      task.last_checkpoint = message.acknowledge().stats();
      statistics_.Observe(attempt_->graph().vertices(static_cast<int>(task.vertex)).id(),
                          task.last_checkpoint);
      if (coordinator_) coordinator_->OnAcknowledge(message.acknowledge());
      break;
    case proto::FromTaskManager::kDecline:
      if (coordinator_) coordinator_->OnDecline(message.decline(), attempt_->NameOf(task));
      break;
    case proto::FromTaskManager::kCommitted:
      task.committed = std::max(task.committed, CheckpointId{message.committed().checkpoint_id()});
      break;
    case proto::FromTaskManager::kFileHold: {
      const proto::FileHold& hold = message.file_hold();
      if (!hold.release()) return store_.HoldWorkingFile(*task.held_files.insert(hold.path()));
      if (task.held_files.extract(hold.path())) store_.ReleaseWorkingFile(hold.path());
      return;
    }
    case proto::FromTaskManager::kPrinted:
      return output_.Append(message.printed());
    case proto::FromTaskManager::kSourceWatermark:
      return attempt_->OnSourceWatermark(task, message.source_watermark().watermark());
    default:
      return;
  }
  Step();
}

void Job::OnTaskManagerLost(StreamId stream, const std::string& description) {
  for (const Task* task : attempt_->OnStreamLost(stream)) {
    FailTask(*task, Failure::Kind::kLostTaskManager, description);
  }
}

void Job::FailTask(const Task& task, Failure::Kind kind, const std::string& message) {
  Fail({.kind = kind,
        .message = message,
        .task_name = attempt_->NameOf(task),
        .slot = *attempt_->SlotOf(task)},
       &task);
}

void Job::Cancel() {
  if (ending_) return;
  log::About{id_}.Info("cancelling");
  Close(Status::kCanceled);
  Step();
}

void Job::Snapshot(CheckpointRequest request) {
  if (phase_ != Phase::kRunning) {
    std::string state = fmt::format("is {}", NameOf(status()));
    if (status() == Status::kRunning) {
      state = phase_ == Phase::kDeploying ? "is still starting" : "is stopping or rescaling";
    }
    return cluster_.operations.Finish(
        *request.operation,
        {.error = fmt::format("job {} {}, so it cannot take a snapshot", id_, state)});
  }
  if (request.drain) {
    drained_stop_ = std::move(request);
    Enter(Phase::kDraining);
  } else if (request.runs_alone()) {
    Conclude(std::move(request));
  } else {
    coordinator_->Request(std::move(request));
  }
  Step();
}

void Job::Rescale(proto::JobGraph graph) {
  const auto width = &proto::Vertex::parallelism;
  if (next_graph_ &&
      std::ranges::equal(graph.vertices(), next_graph_->vertices(), {}, width, width)) {
    return;  // The request was repeated.
  }
  if (next_graph_) throw Error(fmt::format("job {} is already rescaling", id_));
  if (durable_stop_ || (phase_ > Phase::kRunning && phase_ != Phase::kRestarting)) {
    throw Error(fmt::format("job {} is stopping or has ended", id_));
  }
  const std::size_t needed = SlotsNeeded(graph);
  const std::size_t held = cluster_.slots.HeldBy(id_);
  const std::size_t available = held + cluster_.slots.free_slots();
  if (needed > available) {
    throw Error(fmt::format("job {} would need {} slots and has {}", id_, needed, available));
  }
  log::About{id_}.Info("rescaling to {} slots", needed);
  journal_.SetPlan(graph, descriptor_);
  if (phase_ == Phase::kWaitingForSlots && !attempt_->has_deployed()) {
    AwaitSlots(std::move(graph));
  } else {
    // Reserved now, so that no other job takes them during the checkpoint.
    next_slots_ = *cluster_.slots.Acquire(id_, needed - std::min(needed, held));
    next_graph_ = std::move(graph);
  }
  Step();
}

PrintedOutput::Page Job::ReadOutput(std::uint64_t position) {
  output_.Resume(position);
  if (position > output_.end()) {
    throw UsageError(fmt::format("from is {}, but job {} has printed only {} bytes", position, id_,
                                 output_.end()));
  }
  if (detach_at_ != kNever) detach_at_ = environment_.clock.Now() + kClientPatience;
  for (const proto::Printed& taken : output_.Acknowledge(position)) {
    attempt_->GrantPrintCredit(taken.task(), taken.lines().size());
  }
  return output_.Read(position);
}

void Job::DetachSilentClient() {
  if (environment_.clock.Now() < detach_at_) return;
  detach_at_ = kNever;
  log::About{id_}.Info("its client has gone, so it prints to the TaskManagers' output");
  proto::ToTaskManager message;
  message.mutable_detach();
  attempt_->Broadcast(std::move(message));
}

}  // namespace weir::jobmanager
