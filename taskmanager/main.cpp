#include <fmt/core.h>

#include <future>

#include "common/config/allowance.h"
#include "common/config/memory.h"
#include "common/config/options/daemon_options.h"
#include "common/daemon/daemon.h"
#include "common/daemon/health_port.h"
#include "common/fs/remote/file_systems.h"
#include "common/log.h"
#include "common/metrics/prometheus/endpoints.h"
#include "common/system_clock.h"
#include "common/thread_executor.h"
#include "operators/catalog.h"
#include "state/forst/forst_tables.h"
#include "state/rocksdb/rocksdb_provider.h"
#include "taskmanager/daemon/control_client.h"
#include "taskmanager/daemon/library_fetcher.h"
#include "taskmanager/daemon/metrics/metrics_exporter.h"
#include "taskmanager/daemon/tcp_transport.h"
#include "taskmanager/daemon/thread_runner.h"

namespace weir::taskmanager {
namespace {

proto::Register Describe(const config::Configuration& configuration, std::uint16_t bound_port,
                         IdGenerator& ids) {
  const config::TaskManagerMemory memory = config::DeriveMemory(configuration);
  const std::string host = configuration.Get(config::kTaskManagerHost);
  const std::int64_t announced_port = configuration.Get(config::kTaskManagerDataPort);
  const auto port = static_cast<std::uint32_t>(announced_port != 0 ? announced_port : bound_port);

  proto::Register registration;
  registration.set_protocol_version(kProtocolVersion);
  registration.set_taskmanager_id(
      configuration.Find(config::kTaskManagerResourceId)
          .value_or(fmt::format("{}:{}-{:.6}", host, port, ids.NextHex())));
  registration.set_slots(static_cast<std::uint32_t>(configuration.Get(config::kTaskSlots)));
  registration.set_data_host(host);
  registration.set_data_port(port);
  const config::Allowance allowance = config::ReadAllowance();
  registration.set_cpu_cores(allowance.cores);
  registration.set_physical_memory_bytes(allowance.memory_bytes);
  registration.set_process_memory_bytes(memory.process_bytes);
  registration.set_managed_memory_bytes(memory.managed_bytes);
  registration.set_network_memory_bytes(memory.network_bytes);
  return registration;
}

void Serve(const config::Configuration& configuration) {
  const auto files = fs::MakeFileSystems(configuration);
  IdGenerator ids;
  const auto rocksdb = state::MakeRocksDbProvider(configuration, state::MakeForStTables);
  Router router;
  TcpTransport transport(configuration, router);
  ControlClient control(configuration);
  LibraryFetcher libraries(configuration, control);
  ThreadExecutor loop("taskmanager");
  ThreadRunner runner;
  const Services services{SystemClock(),
                          *files,
                          ids,
                          control,
                          operators::Define,
                          rocksdb.get(),
                          [&](const proto::JobGraph& graph) { return libraries.Load(graph); }};
  TaskManager manager(configuration, Describe(configuration, transport.port(), ids),
                      {services, loop, transport, router, runner});
  MetricsExporter exporter(manager, SystemClock(), loop);
  auto endpoints = std::make_unique<metrics::PrometheusEndpoints>(
      configuration, configuration.Get(config::kTaskManagerHost), loop,
      [&] { return exporter.Collect(); });
  auto health = std::make_unique<HealthPort>(configuration, loop, [&] {
    return manager.is_registered() ? "" : "it is not registered with a JobManager";
  });
  if (!endpoints->empty()) loop.Post([&] { exporter.KeepSampling(); });
  control.Start({.on_connected = [&] { loop.Post([&] { manager.OnConnected(); }); },
                 .on_message =
                     [&](proto::ToTaskManager message) {
                       if (libraries.OnMessage(message)) return;
                       loop.Post([&, message = std::move(message)]() mutable {
                         manager.OnMessage(std::move(message));
                       });
                     },
                 .on_disconnected =
                     [&] {
                       libraries.OnDisconnected();
                       loop.Post([&] { manager.OnDisconnected(); });
                     }});

  AwaitTermination();
  control.Stop();  // Which cancels the tasks.
  std::promise<void> idle;
  loop.Post([&] { manager.WhenIdle([&] { idle.set_value(); }); });
  idle.get_future().wait();
  health.reset();
  endpoints.reset();
  loop.Stop();
}

}  // namespace
}  // namespace weir::taskmanager

int main(int argc, char** argv) {
  return weir::RunDaemon(weir::config::DaemonKind::kTaskManager, argc, argv,
                         weir::taskmanager::Serve);
}
