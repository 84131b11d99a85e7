#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "client/commands/commands.h"
#include "client/commands/terminal.h"
#include "client/launch/pid_file.h"
#include "client/rest/poller.h"
#include "common/config/conf_file.h"
#include "common/config/keys.h"
#include "common/config/options/daemon_options.h"
#include "common/config/options/security_options.h"
#include "common/config/values.h"
#include "common/variable.h"

namespace weir::client {
namespace {

namespace stdfs = std::filesystem;

constexpr const char* kAddressFile = "jobmanager.address";
constexpr const char* kFingerprintFile = "cluster.fingerprint";
constexpr const char* kOptionsFile = "cluster.options";

/// Holds one cluster's pid files, logs and address.
stdfs::path RunDirectory() {
  const std::pair<const char*, const char*> choices[] = {
      {"WEIR_RUN_DIR", ""}, {"XDG_STATE_HOME", "/weir"}, {"HOME", "/.local/state/weir"}};
  for (const auto& [variable, below] : choices) {
    if (const std::string value = FromEnvironment({variable}); !value.empty()) return value + below;
  }
  throw UsageError("set WEIR_RUN_DIR to a directory for the cluster's pid files and logs");
}

PidFile PidFileOf(const std::string& name) { return PidFile(RunDirectory() / (name + ".pid")); }

/// The JobManager's comes first.
std::vector<PidFile> PidFiles() {
  std::vector<PidFile> files;
  if (!stdfs::exists(RunDirectory())) return files;
  for (const auto& entry : stdfs::directory_iterator(RunDirectory())) {
    // The directory may be shared with other programs.
    const std::string name = entry.path().filename();
    if (name == "jobmanager.pid" || (name.starts_with("taskmanager-") && name.ends_with(".pid"))) {
      files.emplace_back(entry.path());
    }
  }
  std::ranges::sort(files, {}, &PidFile::path);
  return files;
}

bool AnyRunning(const std::vector<PidFile>& files) {
  return std::ranges::any_of(files, [](const PidFile& file) { return file.Running().has_value(); });
}

void Launch(Launcher& launcher, const std::string& program, const std::string& name,
            std::vector<std::string> arguments) {
  const File lock = PidFileOf(name).Lock();
  const stdfs::path log = RunDirectory() / (name + ".log");
  arguments.push_back("-Dlog.file=" + log.string());
  const File output = Open(RunDirectory() / (name + ".out"), "a");
  PidFile::Write(lock,
                 launcher.Start(program, arguments, Open(log, "a+"), lock.get(), output.get()));
}

/// Choosing the port here tells us where to look, and that no other server is answering there.
Address ChooseRestAddress(const config::Configuration& configuration) {
  const std::string host = configuration.Get(config::kRestBindAddress);
  const auto ports = config::ParsePortRange(configuration.Get(config::kRestBindPort));
  return {host == "0.0.0.0" || host == "::" ? "localhost" : host, FreePorts(host, {ports}).front()};
}

/// What `start` has noted of the cluster in the run directory, or nothing.
std::string Recall(const char* name) {
  std::string word;
  std::ifstream(RunDirectory() / name) >> word;
  return word;
}

void Note(const char* name, const std::string& word) {
  fmt::print(Open(RunDirectory() / name, "w").get(), "{}\n", word);
}

/// For `status`, which must reach REST as `start` did: the file, then the overrides that bear on
/// that and are no secrets.
void NoteOptions(const stdfs::path& file, const Arguments& arguments) {
  std::string lines = file.empty() ? "" : stdfs::absolute(file).string();
  for (const std::string& setting : arguments.settings) {
    if (setting.starts_with("security.") &&
        !config::IsSecret(setting.substr(0, setting.find('=')))) {
      lines += '\n' + setting;
    }
  }
  Note(kOptionsFile, lines);
}

Cluster RecallCluster(const Arguments& arguments) {
  std::ifstream noted(RunDirectory() / kOptionsFile);
  std::string file;
  std::getline(noted, file);
  if (!arguments.conf.empty()) file = config::FindConfFile(arguments.conf);
  std::vector<std::string> settings;
  for (std::string line; std::getline(noted, line);) settings.push_back(line);
  settings.insert(settings.end(), arguments.settings.begin(), arguments.settings.end());
  return {{Address::Parse(Recall(kAddressFile))},
          config::Load(stdfs::exists(file) ? file : "", settings).configuration,
          Cluster::Naming::kOwn};
}

std::string UrlOf(const Cluster& cluster) {
  return fmt::format("{}://{}",
                     cluster.configuration.Get(config::kRestTls.enabled) ? "https" : "http",
                     cluster.addresses.front().ToString());
}

/// Tells one start's options from another's without storing them, since they may hold secrets.
std::string Fingerprint(const stdfs::path& file, const Arguments& arguments) {
  const stdfs::path whole = file.empty() ? file : stdfs::weakly_canonical(stdfs::absolute(file));
  return std::to_string(std::hash<std::string>()(fmt::format(
      "{}\n{}\n{}", whole.string(), arguments.taskmanagers, fmt::join(arguments.settings, "\n"))));
}

/// Whether a cluster that was started with the same options has lost some of its daemons. Throws if
/// any other is running.
bool NeedsMending(const std::string& fingerprint) {
  const std::vector<PidFile> files = PidFiles();
  if (!AnyRunning(files)) return false;
  if (std::ranges::all_of(files, [](const PidFile& file) { return file.Running().has_value(); })) {
    throw Error("a cluster is running already; see weir cluster status");
  }
  if (Recall(kFingerprintFile) != fingerprint) {
    throw Error(
        "part of a cluster with other options is running already. To start the rest, give the same "
        "--conf, --taskmanagers and -D as before");
  }
  return true;
}

}  // namespace

void StartCluster(const Arguments& arguments) {
  const stdfs::path file = config::FindConfFile(arguments.conf);
  const auto [configuration, warnings] = config::Load(file, arguments.settings);
  PrintWarnings(warnings);
  config::RequireSupportedByDaemon(configuration);
  config::RequireGuardedPorts(configuration, config::DaemonKind::kJobManager);
  if (arguments.taskmanagers > 0) {
    config::RequireGuardedPorts(configuration, config::DaemonKind::kTaskManager);
  }
  const std::string fingerprint = Fingerprint(file, arguments);
  const bool mending = NeedsMending(fingerprint);
  if (!mending) {
    for (const PidFile& stale : PidFiles()) stdfs::remove(stale.path());
    stdfs::create_directories(RunDirectory());
    Note(kFingerprintFile, fingerprint);
    NoteOptions(file, arguments);
  }
  if (!PidFileOf("jobmanager").Running()) {
    Note(kAddressFile, ChooseRestAddress(configuration).ToString());
  }

  std::vector<std::string> common;
  if (!file.empty()) common = {"--conf", file};
  for (const std::string& setting : arguments.settings) common.push_back("-D" + setting);
  Launcher launcher(Address::Parse(Recall(kAddressFile)), configuration, common);
  const Address& address = launcher.cluster().addresses.front();
  std::vector<std::string> started;
  const auto launch = [&](const char* program, const std::string& name,
                          std::vector<std::string> own) {
    if (PidFileOf(name).Running()) return;
    Launch(launcher, program, name, std::move(own));
    started.push_back(name);
  };
  launch("weir-jobmanager", "jobmanager", {fmt::format("-Drest.bind-port={}", address.port)});
  launcher.AwaitReady(0);

  const auto id = configuration.Find(config::kTaskManagerResourceId);
  for (int i = 1; i <= arguments.taskmanagers; ++i) {
    // Two TaskManagers must not share an id.
    std::vector<std::string> own;
    if (id && arguments.taskmanagers > 1) {
      own.push_back(fmt::format("-Dtaskmanager.resource-id={}-{}", *id, i));
    }
    launch("weir-taskmanager", fmt::format("taskmanager-{}", i), std::move(own));
  }
  if (started.empty()) throw Error("a cluster is running already; see weir cluster status");
  launcher.AwaitReady(arguments.taskmanagers);
  launcher.Release();
  fmt::print("Started {}a cluster with {} slots at {}\nIts logs are in {}\n",
             mending ? fmt::format("{} again, in ", fmt::join(started, ", ")) : "",
             arguments.taskmanagers * configuration.Get(config::kTaskSlots),
             UrlOf(launcher.cluster()), RunDirectory().string());
}

void StopCluster(const Arguments&) {
  const std::vector<PidFile> files = PidFiles();
  const bool running = AnyRunning(files);
  const auto signal_all = [&](int signal) {
    for (const PidFile& file : files) {
      const auto pid = file.Running();
      if (pid && kill(*pid, signal) != 0 && errno == EPERM) {
        throw Error(fmt::format("stop process {}: it is another user's", *pid));
      }
    }
  };
  signal_all(SIGTERM);
  bool killed = false;
  for (const Poller poller; AnyRunning(files); poller.Pause()) {
    if (poller.Elapsed() > 2 * kStopGrace) throw Error("a daemon did not end, even when killed");
    if (killed || poller.Elapsed() <= kStopGrace) continue;
    for (const PidFile& file : files) {
      if (!file.Running()) continue;
      fmt::print(stderr, "warning: killing {}, which did not stop\n", file.path().stem().string());
    }
    signal_all(SIGKILL);
    killed = true;
  }
  for (const PidFile& file : files) stdfs::remove(file.path());
  fmt::print("{}\n", running ? "Stopped the cluster." : "No cluster is running.");
}

void ShowCluster(const Arguments& arguments) {
  const std::vector<PidFile> files = PidFiles();
  if (files.empty()) throw Error("no cluster is running");
  int dead = 0;
  nlohmann::json report;
  for (const PidFile& file : files) {
    const auto pid = file.Running();
    dead += !pid;
    const std::string name = file.path().stem();
    const std::string log = stdfs::path(file.path()).replace_extension(".log");
    report["daemons"].push_back(
        {{"name", name}, {"pid", pid ? nlohmann::json(*pid) : nlohmann::json()}, {"log", log}});
    if (arguments.json) continue;
    fmt::print("{:<15} {:<12} {}\n", name, pid ? fmt::format("pid {}", *pid) : "not running", log);
  }
  if (files.front().Running()) {
    const Cluster cluster = RecallCluster(arguments);
    const ClusterOverview overview = RestClient(cluster).Overview();
    report.update({{"address", cluster.addresses.front().ToString()},
                   {"slots-total", overview.slots},
                   {"slots-available", overview.free_slots},
                   {"jobs-running", overview.running_jobs}});
    if (!arguments.json)
      fmt::print("{}: {} of {} slots free, running jobs: {}\n", UrlOf(cluster), overview.free_slots,
                 overview.slots, overview.running_jobs);
  }
  if (arguments.json) {
    fmt::print("{}\n", report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
  }
  if (dead == 0) return;
  throw Error(fmt::format("{} of {} daemons not running; repeat weir cluster start to replace them",
                          dead, files.size()));
}

}  // namespace weir::client
