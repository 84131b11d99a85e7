#include "common/config/daemon.h"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "api/error.h"
#include "common/config/allowance.h"
#include "common/config/conf_file.h"
#include "common/config/keys.h"
#include "common/config/logging.h"
#include "common/config/own_address.h"
#include "common/config/security_options.h"
#include "common/log.h"

namespace weir::config {
namespace {

constexpr std::string_view kUsage = R"(Usage: {} [--conf FILE|DIR] [-D key=value]...

Runs in the foreground and logs to standard error, until SIGTERM or SIGINT.

  --conf FILE|DIR  The configuration. Default: WEIR_CONF_DIR, FLINK_CONF_DIR, the installed conf/
  -D key=value     Override one setting
  --parent PID     Stop when that process, which started this one, ends
  --version        Print the version
  -h, --help       Print this
)";

struct Arguments {
  std::string conf;
  std::vector<std::string> overrides;
  std::string parent;
  bool help = false;
  bool version = false;
};

Arguments Parse(std::span<char*> words) {
  Arguments arguments;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const auto value = [&](std::string_view joined) {
      if (word.starts_with(joined) && word != joined)
        return std::string(word.substr(joined.size()));
      if (++i == words.size()) throw UsageError(fmt::format("{} needs a value", word));
      return std::string(words[i]);
    };
    if (word == "-h" || word == "--help") {
      arguments.help = true;
    } else if (word == "--version") {
      arguments.version = true;
    } else if (word == "--conf" || word.starts_with("--conf=")) {
      arguments.conf = value("--conf=");
    } else if (word == "--parent") {
      arguments.parent = value("--parent=");
    } else if (word.starts_with("-D")) {
      arguments.overrides.push_back(value("-D"));
    } else {
      throw UsageError(
          fmt::format("unknown argument '{}'; see --help", word.substr(0, word.find('='))));
    }
  }
  return arguments;
}

sigset_t TerminationSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

void HandleSignals(const std::string& parent) {
  // These become errors of the write, which fail one job instead of the daemon.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Threads inherit the mask, so only AwaitTermination sees these.
  const sigset_t signals = TerminationSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  if (parent.empty()) return;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (std::to_string(getppid()) != parent) {
    throw Error(fmt::format("--parent: process {} is not the parent, or has ended", parent));
  }
}

/// The usual soft limit of 1,024 is for programs that use `select`. Under it, connections that the
/// ports allow could leave none for state files.
void AllowManyFiles() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

void KeepToAllowance(Configuration& configuration, DaemonKind kind) {
  const Allowance allowance = ReadAllowance();
  // The allocator's own rule, which it would apply to all the host's cores. Each arena holds on to
  // freed memory.
  mallopt(M_ARENA_MAX, static_cast<int>(8 * allowance.cores));
  if (kind != DaemonKind::kTaskManager) return;
  const std::string warning = FitMemory(configuration, allowance);
  if (!warning.empty()) log::Warn("{}", warning);
}

}  // namespace

int RunDaemon(std::string_view program, int argc, char** argv,
              std::function<void(const Configuration&)> serve) {
  try {
    const Arguments arguments = Parse(std::span(argv, argc));
    if (arguments.help || arguments.version) {
      arguments.help ? fmt::print(kUsage, program) : fmt::print("{} {}\n", program, Version());
      return 0;
    }
    HandleSignals(arguments.parent);
    AllowManyFiles();
    const std::filesystem::path file = FindConfFile(arguments.conf);
    Loaded loaded = Load(file, arguments.overrides);
    SetUpLogging(loaded.configuration);
    log::Info("{} {} is starting with {}", program, Version(),
              file.empty() ? "the default configuration" : file.string());
    for (const std::string& warning : loaded.warnings) log::Warn("{}", warning);
    RequireSupportedByDaemon(loaded.configuration);
    const DaemonKind kind =
        program == "weir-jobmanager" ? DaemonKind::kJobManager : DaemonKind::kTaskManager;
    RequireGuardedPorts(loaded.configuration, kind);
    FillInOwnAddress(loaded.configuration, kind);
    KeepToAllowance(loaded.configuration, kind);
    serve(loaded.configuration);
    return 0;
  } catch (const UsageError& error) {
    log::Error("{}", error.what());
    return 2;
  } catch (const std::exception& error) {
    log::Error("{}", error.what());
    return 1;
  }
}

void AwaitTermination() {
  const sigset_t signals = TerminationSignals();
  int signal = 0;
  sigwait(&signals, &signal);
  log::Info("Stopping on {}", signal == SIGTERM ? "SIGTERM" : "SIGINT");
}

std::string_view Version() { return WEIR_VERSION; }

}  // namespace weir::config
