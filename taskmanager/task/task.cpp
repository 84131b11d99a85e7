#include "taskmanager/task/task.h"

#include "common/job_graph.h"
#include "common/log.h"

namespace weir::taskmanager {

Task::Task(TaskEnvironment environment, std::shared_ptr<Mailbox> mailbox,
           const MakeExecutor& make_executor)
    : environment_(std::move(environment)),
      mailbox_(std::move(mailbox)),
      metrics_(environment_.vertex().operators().size(), environment_.services.clock.Now()),
      io_(make_executor()),
      changelog_(environment_, make_executor),
      writer_(environment_, *io_, make_executor, changelog_, *mailbox_) {}

std::string Task::Name() const {
  return TaskName(environment_.vertex(), environment_.address.subtask);
}

proto::TaskReport Task::Report() const {
  proto::TaskReport report = metrics_.Report(environment_.services.clock.Now());
  *report.mutable_task() = environment_.id();
  return report;
}

std::optional<Instant> Task::Step() {
  try {
    const Instant next = Advance();
    if (phase_ == Phase::kClosed) return std::nullopt;
    return next;
  } catch (const std::exception& error) {
    Close(Failure::Of(error));
    return kNever;
  }
}

Instant Task::Advance() {
  if (phase_ == Phase::kRestoring) {
    const Instant began = environment_.services.clock.Now();
    pipeline_ = std::make_unique<Pipeline>(environment_, writer_, changelog_, metrics_);
    metrics_.initialization_ns.Set(
        static_cast<std::uint64_t>((environment_.services.clock.Now() - began).count()));
    phase_ = Phase::kReady;
    Announce(proto::TaskStatus::READY);
  }
  const Instant now = environment_.services.clock.Now();
  mail_.clear();
  mailbox_->Take(mail_);
  for (Mail& mail : mail_) Read(mail, now);
  mail_.clear();
  if (phase_ != Phase::kRunning && phase_ != Phase::kEnded) return kNever;

  const Instant next = pipeline_->Step(now);
  if (phase_ == Phase::kRunning && pipeline_->HasEnded()) {
    phase_ = Phase::kEnded;
    Announce(proto::TaskStatus::ENDED);
  }
  return next;
}

void Task::Read(Mail& mail, Instant now) {
  if (std::holds_alternative<WriterIdle>(mail)) {
    phase_ = Phase::kClosed;
    return Announce(failure_ ? proto::TaskStatus::FAILED : proto::TaskStatus::CLOSED);
  }
  if (!pipeline_) return;
  if (auto* envelope = std::get_if<Envelope>(&mail)) return pipeline_->Receive(*envelope, now);
  if (auto* failure = std::get_if<Failure>(&mail)) return Close(std::move(*failure));
  const Command& command = std::get<Command>(mail);
  if (command->has_cancel()) return Close(std::nullopt);
  if (command->has_start()) phase_ = Phase::kRunning;
  pipeline_->Obey(command, now);
}

void Task::Close(std::optional<Failure> failure) {
  if (failure) {
    const Deployment& deployment = *environment_.deployment;
    log::About{deployment.message.job_id(), Name()}.Write(
        deployment.has_logged_failure.exchange(true) ? log::Level::kDebug : log::Level::kWarn,
        "failed: " + failure->cause);
  }
  failure_ = std::move(failure);
  phase_ = Phase::kClosing;
  writer_.Close();
  pipeline_.reset();
}

void Task::Announce(proto::TaskStatus::Phase phase) {
  proto::FromTaskManager message;
  proto::TaskStatus& status = *message.mutable_status();
  *status.mutable_task() = environment_.id();
  status.set_phase(phase);
  if (phase != proto::TaskStatus::READY) *status.mutable_report() = Report();
  if (failure_) {
    status.set_error(failure_->cause);
    status.set_permanent(failure_->permanent);
  }
  environment_.services.control.Send(std::move(message));
}

}  // namespace weir::taskmanager
