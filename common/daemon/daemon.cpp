#include "common/daemon/daemon.h"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include <getopt.h>
#include <array>
#include "api/error.h"
#include "common/config/allowance.h"
#include "common/config/conf_file.h"
#include "common/config/keys.h"
#include "common/config/options/security_options.h"
#include "common/daemon/logging.h"
#include "common/daemon/own_address.h"
#include "common/log.h"
#include "common/version.h"

namespace weir {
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

Arguments Parse(int argc, char** argv) {
  constexpr std::array<option, 5> kLongOptions = {{{"conf", required_argument, nullptr, 'c'},
                                                   {"parent", required_argument, nullptr, 'p'},
                                                   {"version", no_argument, nullptr, 'v'},
                                                   {"help", no_argument, nullptr, 'h'}}};
  Arguments arguments;
  while (optind < argc) {
    const std::string_view word = argv[optind];
    switch (getopt_long(argc, argv, "+:hD:", kLongOptions.data(), nullptr)) {
      case 'c':
        arguments.conf = optarg;
        break;
      case 'D':
        arguments.overrides.emplace_back(optarg);
        break;
      case 'p':
        arguments.parent = optarg;
        break;
      case 'v':
        arguments.version = true;
        break;
      case 'h':
        arguments.help = true;
        break;
      case ':':
        throw UsageError(fmt::format("{} needs a value", word));
      default:  // What follows a `=` may be a secret.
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

void KeepToAllowance(config::Configuration& configuration, config::DaemonKind kind) {
  const config::Allowance allowance = config::ReadAllowance();
  // The allocator's own rule, which it would apply to all the host's cores. Each arena holds on to
  // freed memory.
  mallopt(M_ARENA_MAX, static_cast<int>(8 * allowance.cores));
  if (kind != config::DaemonKind::kTaskManager) return;
  const std::string warning = config::FitMemory(configuration, allowance);
  if (!warning.empty()) log::Warn("{}", warning);
}

}  // namespace

int RunDaemon(config::DaemonKind kind, int argc, char** argv,
              std::function<void(const config::Configuration&)> serve) {
  const std::string_view program =
      kind == config::DaemonKind::kJobManager ? "weir-jobmanager" : "weir-taskmanager";
  try {
    const Arguments arguments = Parse(argc, argv);
    if (arguments.help || arguments.version) {
      arguments.help ? fmt::print(kUsage, program) : fmt::print("{} {}\n", program, Version());
      return 0;
    }
    HandleSignals(arguments.parent);
    AllowManyFiles();
    const std::filesystem::path file = config::FindConfFile(arguments.conf);
    config::Loaded loaded = config::Load(file, arguments.overrides);
    SetUpLogging(loaded.configuration);
    log::Info("{} {} is starting with {}", program, Version(),
              file.empty() ? "the default configuration" : file.string());
    for (const std::string& warning : loaded.warnings) log::Warn("{}", warning);
    config::RequireSupportedByDaemon(loaded.configuration);
    config::RequireGuardedPorts(loaded.configuration, kind);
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

}  // namespace weir
