#include "client/launch/pid_file.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <cstring>

namespace weir::client {

File Open(const std::filesystem::path& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode));
  if (!file) throw Error(fmt::format("open {}: {}", path.string(), strerror(errno)));
  return file;
}

File PidFile::Lock() const {
  File file = Open(path_, "a");
  if (flock(fileno(file.get()), LOCK_EX | LOCK_NB) != 0) {
    throw Error(fmt::format("lock {}: its daemon is running", path_.string()));
  }
  std::filesystem::resize_file(path_, 0);
  return file;
}

void PidFile::Write(const File& locked, pid_t pid) {
  fmt::print(locked.get(), "{}\n", pid);
  if (std::fflush(locked.get()) != 0) {
    throw Error(fmt::format("write a pid file: {}", strerror(errno)));
  }
}

std::optional<pid_t> PidFile::Running() const {
  const File file(std::fopen(path_.c_str(), "r"));
  if (!file || flock(fileno(file.get()), LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
    return std::nullopt;
  }
  pid_t pid = 0;
  if (std::fscanf(file.get(), "%d", &pid) != 1 || pid <= 0) return std::nullopt;
  return pid;
}

}  // namespace weir::client
