#include "jobmanager/ha/journal.h"

#include <utility>

#include "common/log.h"

namespace weir::jobmanager {

Journal::Journal(const Environment& environment, const std::string& job_id,
                 std::function<proto::JobRecord()> describe, std::function<void()> on_progress)
    : clock_(environment.clock),
      job_id_(job_id),
      describe_(std::move(describe)),
      on_progress_(std::move(on_progress)),
      files_(environment.ha != nullptr ? std::make_shared<JobFiles>(environment, job_id) : nullptr),
      io_(environment.loop, environment.io),
      alarm_(environment, [this] { WriteIfDue(); }) {}

void Journal::Resume(const StoredJob& stored, std::shared_ptr<JobFiles> files) {
  files_ = std::move(files);
  plan_ = stored.plan;
  durable_ = stored.record;
  durable_version_ = version_;
  io_.Run([loaded = files_] { loaded->Tidy(); }, [](const std::exception_ptr&) {});
}

void Journal::Save() {
  if (!files_) return;
  ++version_;
  alarm_.Set(clock_.Now());
}

void Journal::SetPlan(proto::JobGraph graph, std::string descriptor) {
  if (!files_) return;
  auto plan = std::make_shared<proto::JobPlan>();
  *plan->mutable_graph() = std::move(graph);
  plan->set_descriptor_text(std::move(descriptor));
  plan_ = std::move(plan);
  Save();
}

void Journal::WhenDurable(Waiter waiter) {
  if (settled()) return waiter(nullptr);
  waiters_.emplace_back(version_, std::move(waiter));
}

bool Journal::Erase() {
  if (!std::exchange(erasing_, true)) Save();
  return settled();
}

bool Journal::AllowsAttempt(std::uint32_t number) const {
  return !files_ || number < durable_.attempts();
}

bool Journal::AllowsCheckpoint(CheckpointId id) const {
  return !files_ || Number(id) <= durable_.reserved_checkpoint_id();
}

bool Journal::HasRecoveryPoint(CheckpointId id) const {
  return !files_ || std::ranges::count(durable_.recovery_points(), Number(id),
                                       &proto::RecoveryPoint::checkpoint_id) > 0;
}

void Journal::WriteIfDue() {
  if (writing_ || settled()) return;
  if (clock_.Now() < retry_at_) return alarm_.Set(retry_at_);
  writing_ = true;
  const auto record = std::make_shared<proto::JobRecord>(describe_());
  const auto write = [files = files_, record, plan = plan_, erase = erasing_] {
    erase ? files->Erase() : files->Store(*record, plan);
  };
  io_.Run(write, [this, record, version = version_](const std::exception_ptr& error) {
    if (!error) durable_ = std::move(*record);
    OnWritten(version, error);
  });
  io_.Run([files = files_] { files->Tidy(); }, [](const std::exception_ptr&) {});
}

void Journal::OnWritten(std::uint64_t version, const std::exception_ptr& error) {
  writing_ = false;
  std::exception_ptr answer;
  if (error) {
    const bool is_news = obstacle_.empty();
    obstacle_ = "cannot write to the store of high availability: " + Describe(error);
    if (is_news) log::About{job_id_}.Warn("{}; still trying", obstacle_);
    retry_at_ = clock_.Now() + backoff_.Next();
    answer = std::make_exception_ptr(
        Unavailable(fmt::format("job {} {}. The JobManager keeps trying, so the request may yet "
                                "take effect; repeat it to find out",
                                job_id_, obstacle_)));
  } else {
    if (!obstacle_.empty()) log::About{job_id_}.Info("the store of high availability is back");
    obstacle_.clear();
    backoff_ = {};
    durable_version_ = version;
  }
  while (!waiters_.empty() && (error || waiters_.front().first <= version)) {
    const Waiter waiter = std::move(waiters_.front().second);
    waiters_.pop_front();
    waiter(answer);
  }
  on_progress_();
  WriteIfDue();
}

}  // namespace weir::jobmanager
