#include "jobmanager/daemon/server.h"

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <mutex>

#include "common/address.h"
#include "common/config/options/daemon_options.h"
#include "common/config/options/ha_options.h"
#include "common/config/values.h"
#include "common/daemon/daemon.h"
#include "common/daemon/health_port.h"
#include "common/fs/path.h"
#include "common/fs/remote/file_systems.h"
#include "common/library/library_store.h"
#include "common/log.h"
#include "common/metrics/prometheus/endpoints.h"
#include "common/system_clock.h"
#include "common/thread_executor.h"
#include "jobmanager/daemon/tenure.h"
#include "jobmanager/metrics.h"

namespace weir::jobmanager {
namespace {

using config::Configuration;

/// Where the cluster keeps its files, or empty without high availability.
std::string PrepareStorage(const Configuration& configuration, FileSystem& files) {
  const std::string type = configuration.Get(config::kHaType);
  if (type == "none") return "";
  std::string root =
      fs::Normalize(*configuration.Find(config::kHaStorageDir) +
                    config::ReadNodePath(configuration, config::kHaClusterId) + "/weir-" + type);
  if (fs::IsRemote(root) || files.Stat(root)) return root;
  files.MakeDirectories(root);
  // It will hold the jobs' secrets, and code that the cluster runs.
  std::filesystem::permissions(root, std::filesystem::perms::owner_all);
  return root;
}

std::unique_ptr<ha::Election> MakeElection(const Configuration& configuration,
                                           const std::string& storage) {
  if (storage.empty()) return nullptr;
  return configuration.Get(config::kHaType) == "zookeeper"
             ? ha::MakeZooKeeperElection(configuration)
             : ha::MakeFileElection(storage);
}

/// TaskManagers that do not ask ZooKeeper need the port that they were given.
std::vector<std::uint16_t> PortsForElection(const Configuration& configuration) {
  const auto range = configuration.Find(config::kHaJobManagerPort);
  if (!range || configuration.Get(config::kHaType) != "zookeeper") return {};
  return config::ParsePortRange(*range);
}

std::unique_ptr<ControlServer> ListenForTaskManagers(Configuration configuration) {
  const std::vector<std::uint16_t> ports = PortsForElection(configuration);
  for (const std::uint16_t& port : ports) {
    configuration.Set("jobmanager.rpc.bind-port", std::to_string(port));
    if (&port == &ports.back()) break;
    try {
      return std::make_unique<ControlServer>(configuration);
    } catch (const Error& error) {
      log::Debug("Trying the next port: {}", error.what());
    }
  }
  return std::make_unique<ControlServer>(configuration);
}

class Server {
 public:
  explicit Server(const Configuration& configuration)
      : configuration_(configuration),
        files_(fs::MakeFileSystems(configuration)),
        libraries_(configuration),
        storage_(PrepareStorage(configuration, *files_)),
        election_(MakeElection(configuration, storage_)),
        premises_{configuration, loop_,      *files_,
                  ids_,          libraries_, storage_.empty() ? "" : fs::Join(storage_, "jobs")} {}

  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    EndTenure();
    loop_.Stop();  // A probe that timed out may have left work, which uses the members below it.
  }

  void Run() {
    auto control = ListenForTaskManagers(configuration_);
    const int control_port = control->port();
    if (!election_) BeginTenure(std::move(control), nullptr);
    const metrics::PrometheusEndpoints endpoints(configuration_,
                                                 configuration_.Get(config::kJobManagerAddress),
                                                 loop_, [this] { return Scrape(); });
    const rest::HttpServer http(configuration_,
                                [this](const rest::Request& request) { return Handle(request); });
    const HealthPort health(configuration_, loop_, [this] { return ObstacleToWork(); });
    log::Info("Listening for TaskManagers on {}:{}, and for REST on {}:{}",
              configuration_.Get(config::kJobManagerBindHost), control_port,
              configuration_.Get(config::kRestBindAddress), http.port());
    if (!election_) return AwaitTermination();

    auto candidacy = std::async(std::launch::async, [&] {
      NameThisThread("election");
      try {
        Stand(std::move(control), http.port());
      } catch (const std::exception&) {
        kill(getpid(), SIGTERM);
        throw;
      }
    });
    AwaitTermination();
    stopping_ = true;
    election_->Stop();
    candidacy.get();
  }

 private:
  /// Until the election is stopped.
  void Stand(std::unique_ptr<ControlServer> control, int rest_port) {
    while (const auto office = election_->Win(AddressOf(control->port(), rest_port))) {
      log::Info("Leading, in epoch {}", office->epoch());
      BeginTenure(std::move(control), office);
      const std::string end = office->AwaitEnd();
      log::Write(stopping_ ? log::Level::kInfo : log::Level::kWarn, "No longer leading: " + end);
      EndTenure();
      if (stopping_) return;
      control = ListenForTaskManagers(configuration_);
    }
  }

  /// As others reach this JobManager, which may be through other ports than it has bound.
  ha::Leader AddressOf(int control_port, int rest_port) const {
    const auto given = static_cast<int>(configuration_.Get(config::kJobManagerPort));
    const bool is_mapped = PortsForElection(configuration_).empty() && given != 0 &&
                           configuration_.Get(config::kJobManagerBindPort) != 0;
    return {.control_host = configuration_.Get(config::kJobManagerAddress),
            .control_port = is_mapped ? given : control_port,
            .rest_host = configuration_.Get(config::kRestAddress),
            .rest_port = rest_port};
  }

  void BeginTenure(std::unique_ptr<ControlServer> control, std::shared_ptr<ha::Office> office) {
    auto tenure = std::make_shared<Tenure>(premises_, std::move(control), std::move(office));
    const std::lock_guard lock(mutex_);
    tenure_ = std::move(tenure);
  }

  void EndTenure() {
    const std::shared_ptr<Tenure> ending = tenure();
    if (!ending) return;
    ending->End();
    const std::lock_guard lock(mutex_);
    tenure_.reset();
  }

  std::shared_ptr<Tenure> tenure() {
    const std::lock_guard lock(mutex_);
    return tenure_;
  }

  rest::Response Handle(const rest::Request& request) {
    if (const auto current = tenure()) return current->Handle(request);
    const auto leader = election_->leader();
    return rest::HandleAsStandby(leader ? JoinHostAndPort(leader->rest_host, leader->rest_port)
                                        : "");
  }

  std::string ObstacleToWork() {
    const auto current = tenure();
    const JobManager* manager = current ? current->manager() : nullptr;
    if (manager == nullptr) return "it is a standby";
    try {
      manager->RequireRecovered();
      return "";
    } catch (const Unavailable& obstacle) {
      return obstacle.what();
    }
  }

  metrics::Scrape Scrape() {
    const auto current = tenure();
    const JobManager* manager = current ? current->manager() : nullptr;
    return manager != nullptr ? CollectMetrics(*manager, SystemClock().WallTime())
                              : metrics::Scrape();
  }

  const Configuration& configuration_;
  const std::unique_ptr<FileSystem> files_;
  LibraryStore libraries_;
  IdGenerator ids_;
  const std::string storage_;
  const std::unique_ptr<ha::Election> election_;  // Null without high availability.
  ThreadExecutor loop_{"jobmanager"};
  const Premises premises_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;  // Guards tenure_.
  std::shared_ptr<Tenure> tenure_;
};

}  // namespace

void Serve(const Configuration& configuration) { Server(configuration).Run(); }

}  // namespace weir::jobmanager
