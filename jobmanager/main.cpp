#include <absl/cleanup/cleanup.h>

#include "common/config/daemon.h"
#include "common/config/options.h"
#include "common/fs/path.h"
#include "common/fs/remote/file_systems.h"
#include "common/library/library_store.h"
#include "common/log.h"
#include "common/metrics/prometheus/endpoints.h"
#include "common/system_clock.h"
#include "common/thread_executor.h"
#include "jobmanager/job_manager.h"
#include "jobmanager/metrics.h"
#include "jobmanager/rest/api.h"
#include "jobmanager/rpc/control_server.h"

namespace weir::jobmanager {
namespace {

void ReportUnfinishedJobs(const JobManager& manager) {
  for (const auto& job : manager.jobs()) {
    if (job->ending()) continue;
    const CompletedCheckpoint* latest = job->store().latest();
    if (latest == nullptr || latest->snapshot->directory.empty()) {
      log::About{job->id()}.Warn("stops with the JobManager, and has no checkpoint on disk");
    } else {
      // A metadata write that was under way may have added a newer one, so name the job's
      // directory.
      const bool own = latest->origin == CompletedCheckpoint::Origin::kOwn;
      const std::string& directory = latest->snapshot->directory;
      log::About{job->id()}.Info("stops with the JobManager; it can resume from {}",
                                 own ? fs::Parent(directory) : directory);
    }
  }
}

void Serve(const config::Configuration& configuration) {
  const auto files = fs::MakeFileSystems(configuration);
  LibraryStore libraries(configuration);
  ThreadExecutor loop("jobmanager");
  ThreadExecutor io("io");
  ThreadExecutor cleaner("cleaner");
  IdGenerator ids;
  const std::string control_host = configuration.Get(config::kJobManagerBindHost);
  ControlServer control(configuration);
  JobManager manager({SystemClock(), loop, io, cleaner, *files, ids, control, &libraries},
                     configuration);
  // The loop stops before the streams break, or the jobs would fail and delete their checkpoints.
  const absl::Cleanup stop = [&] {
    loop.Stop();
    io.Stop();
    cleaner.Stop();
    ReportUnfinishedJobs(manager);
  };
  control.Start(loop, manager);

  const metrics::PrometheusEndpoints endpoints(
      configuration, configuration.Get(config::kJobManagerAddress), loop,
      [&] { return CollectMetrics(manager, SystemClock().WallTime()); });

  const rest::Backend backend{manager, loop, SystemClock(), configuration, &libraries};
  const std::string rest_host = configuration.Get(config::kRestBindAddress);
  const rest::HttpServer http(
      configuration, [&](const rest::Request& request) { return rest::Handle(backend, request); });
  log::Info("Listening for TaskManagers on {}:{}, and for REST on {}:{}", control_host,
            control.port(), rest_host, http.port());
  config::AwaitTermination();
}

}  // namespace
}  // namespace weir::jobmanager

int main(int argc, char** argv) {
  return weir::config::RunDaemon("weir-jobmanager", argc, argv, weir::jobmanager::Serve);
}
