#pragma once

#include <sys/types.h>

#include <cstdint>
#include <cstdio>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/rest/rest_client.h"

namespace weir::client {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

/// Starts the daemons that are installed beside this program, and stops them again when it is
/// destroyed, unless they were released. For the main thread.
class Launcher {
 public:
  /// Every daemon is given `arguments`, which amount to `configuration`, and the JobManager must
  /// come to answer at `address`.
  Launcher(Address address, config::Configuration configuration,
           std::vector<std::string> arguments);
  ~Launcher();
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  /// Runs `program` in a session of its own, so that the terminal's signals miss it. It appends to
  /// `log`, which must be readable too, and keeps `lock` open, if there is one, while it lives.
  /// Its standard output goes to `output`, or else to `log`.
  pid_t Start(const std::string& program, std::span<const std::string> more_arguments, File log,
              std::FILE* lock = nullptr, std::FILE* output = nullptr);

  /// Waits until the JobManager answers, with this many TaskManagers. Throws as RequireAlive does.
  void AwaitReady(int taskmanagers);
  /// Throws, quoting its log, if a daemon has ended: UsageError if it refused its configuration.
  void RequireAlive();
  /// Leaves the daemons running.
  void Release() { children_.clear(); }

  const Cluster& cluster() const { return cluster_; }

 private:
  struct Child {
    std::string program;
    pid_t pid;
    File log;
    off_t log_start;  // What is before this is from an earlier run.
  };

  Cluster cluster_;
  std::vector<std::string> arguments_;
  std::list<Child> children_;  // Not yet reaped, so their ids are still theirs.
};

/// Finds a port to listen on at `host` for each list of `candidates`, where 0 is any port.
/// Throws Error if all of a list are taken.
std::vector<int> FreePorts(const std::string& host,
                           const std::vector<std::vector<std::uint16_t>>& candidates);

/// How long a daemon has between SIGTERM and SIGKILL.
inline constexpr std::chrono::seconds kStopGrace{10};

}  // namespace weir::client
