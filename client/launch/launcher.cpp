#include "client/launch/launcher.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <netdb.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "client/rest/poller.h"
#include "common/config/conf_file.h"

namespace weir::client {
namespace {

constexpr std::chrono::seconds kStartTimeout{30};

std::string LastLines(std::FILE* log, off_t start) {
  std::string text(2000, '\0');
  const off_t size = lseek(fileno(log), 0, SEEK_END);
  const off_t from = std::max<off_t>(size - std::ssize(text), start);
  text.resize(std::max<ssize_t>(pread(fileno(log), text.data(), text.size(), from), 0));
  if (from > start) text.erase(0, text.find('\n') + 1);
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

/// Binds a socket that `held` then keeps, and returns its port, or 0 with errno set.
int TryPort(const std::string& host, int port, std::vector<File>& held) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    throw UsageError(fmt::format("cannot listen on '{}': {}", host, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);
  const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  File probe(fdopen(fd, "r"));
  const int on = 1;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);  // As the daemons do.
  char service[NI_MAXSERV];
  if (bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, 0) != 0 ||
      getsockname(fd, address->ai_addr, &address->ai_addrlen) != 0 ||
      getnameinfo(address->ai_addr, address->ai_addrlen, nullptr, 0, service, sizeof service,
                  NI_NUMERICSERV) != 0) {
    return 0;
  }
  held.push_back(std::move(probe));
  return std::stoi(service);
}

}  // namespace

std::vector<int> FreePorts(const std::string& host,
                           const std::vector<std::vector<std::uint16_t>>& candidates) {
  std::vector<File> held;  // So that no port is found twice.
  std::vector<int> ports;
  for (const auto& list : candidates) {
    int port = 0;
    for (auto it = list.begin(); port == 0 && it != list.end(); ++it) {
      port = TryPort(host, *it, held);
    }
    if (port == 0) {
      throw Error(fmt::format("cannot listen on {}:{}: {}", host, list.back(), strerror(errno)));
    }
    ports.push_back(port);
  }
  return ports;
}

Launcher::Launcher(Address address, config::Configuration configuration,
                   std::vector<std::string> arguments)
    : cluster_{{std::move(address)}, std::move(configuration), Cluster::Naming::kOwn},
      arguments_(std::move(arguments)) {}

Launcher::~Launcher() {
  for (const Child& child : children_) kill(child.pid, SIGTERM);
  const Poller poller;
  for (const Child& child : children_) {
    while (waitpid(child.pid, nullptr, WNOHANG) == 0) {
      if (poller.Elapsed() > kStopGrace) kill(child.pid, SIGKILL);
      poller.Pause();
    }
  }
}

pid_t Launcher::Start(const std::string& program, std::span<const std::string> more_arguments,
                      File log, std::FILE* lock, std::FILE* output) {
  std::vector<std::string> words = {config::ProgramDirectory() / program};
  words.insert(words.end(), arguments_.begin(), arguments_.end());
  words.insert(words.end(), more_arguments.begin(), more_arguments.end());
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  constexpr int kLockFd = 3;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, fileno(output != nullptr ? output : log.get()),
                                   STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, fileno(log.get()), STDERR_FILENO);
  if (lock != nullptr) posix_spawn_file_actions_adddup2(&files, fileno(lock), kLockFd);
  // A daemon must not keep its caller's pipes and locks open.
  posix_spawn_file_actions_addclosefrom_np(&files, lock != nullptr ? kLockFd + 1 : kLockFd);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  const off_t log_start = lseek(fileno(log.get()), 0, SEEK_END);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw Error(fmt::format("start {}: {}", words[0], strerror(error)));
  children_.push_back({program, pid, std::move(log), log_start});
  return pid;
}

void Launcher::AwaitReady(int taskmanagers) {
  RestClient rest(cluster_);
  for (const Poller poller; poller.Elapsed() < kStartTimeout; poller.Pause()) {
    RequireAlive();
    try {
      if (rest.Overview().taskmanagers >= taskmanagers) return;
    } catch (const Unreachable&) {
      continue;  // It is not listening yet.
    }
  }
  throw Error(fmt::format("the cluster was not ready after {} s. The log of {} ends:\n{}",
                          kStartTimeout.count(), children_.back().program,
                          LastLines(children_.back().log.get(), children_.back().log_start)));
}

void Launcher::RequireAlive() {
  for (auto child = children_.begin(); child != children_.end(); ++child) {
    int status = 0;
    if (waitpid(child->pid, &status, WNOHANG) == 0) continue;
    const std::string message =
        fmt::format("{} ended ({}). Its log ends:\n{}", child->program,
                    WIFEXITED(status) ? fmt::format("exit status {}", WEXITSTATUS(status))
                                      : strsignal(WTERMSIG(status)),
                    LastLines(child->log.get(), child->log_start));
    children_.erase(child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 2) throw UsageError(message);
    throw Error(message);
  }
}

}  // namespace weir::client
