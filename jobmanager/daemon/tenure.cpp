#include "jobmanager/daemon/tenure.h"

#include "common/call_on.h"
#include "common/fs/path.h"
#include "common/log.h"
#include "common/system_clock.h"

namespace weir::jobmanager {
namespace {

void ReportUnfinished(const Job& job) {
  const CompletedCheckpoint* latest = job.store().latest();
  if (latest == nullptr || latest->snapshot->directory.empty()) {
    return log::About{job.id()}.Warn("stops with the JobManager, and has no checkpoint on disk");
  }
  // A metadata write that is under way may add a newer one, so name the job's directory.
  const bool own = latest->origin == CompletedCheckpoint::Origin::kOwn;
  const std::string& directory = latest->snapshot->directory;
  log::About{job.id()}.Info("stops with the JobManager; it can resume from {}",
                            own ? fs::Parent(directory) : directory);
}

}  // namespace

void Tenure::Gate::PostAfter(Duration delay, std::function<void()> work) {
  loop_.PostAfter(delay, [open = open_, work = std::move(work)] {
    if (*open) work();
  });
}

Tenure::Tenure(const Premises& premises, std::unique_ptr<ControlServer> control,
               std::shared_ptr<ha::Office> office)
    : premises_(premises),
      control_(std::move(control)),
      office_(std::move(office)),
      loop_(premises.loop),
      backend_{MakeManager(), loop_, SystemClock(), premises.configuration, &premises.libraries} {
  control_->Start(loop_, *manager_);
}

JobManager& Tenure::MakeManager() {
  if (office_) {
    ha_.emplace(HighAvailability{*office_, premises_.jobs_directory, premises_.configuration});
  }
  AwaitOnLoop([this] {
    manager_.emplace(
        Environment{SystemClock(), loop_, *io_, *cleaner_, premises_.files, premises_.ids,
                    *control_, &premises_.libraries, ha_ ? &*ha_ : nullptr},
        premises_.configuration);
  });
  return *manager_;
}

void Tenure::End() {
  // The JobManager goes before the streams break, or the jobs would fail and delete checkpoints.
  AwaitOnLoop([this] {
    loop_.Close();
    for (const auto& job : manager_->jobs()) {
      if (job->ending()) continue;
      office_ ? log::About{job->id()}.Info("is left to the next leader") : ReportUnfinished(*job);
    }
    manager_.reset();
  });
  control_.reset();
  if (office_) office_->Resign();
  io_.reset();
  cleaner_.reset();
}

void Tenure::AwaitOnLoop(const std::function<void()>& work) { CallOn(premises_.loop, work).get(); }

}  // namespace weir::jobmanager
