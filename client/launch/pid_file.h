#pragma once

#include <filesystem>
#include <optional>

#include "client/launch/launcher.h"

namespace weir::client {

/// Names a daemon's process. The daemon inherits a lock on the file, and the id counts only while
/// that lock is held, so a stale file never leads to a process that has since been given the id.
class PidFile {
 public:
  explicit PidFile(std::filesystem::path path) : path_(std::move(path)) {}

  /// Empties and locks the file, for a new daemon to inherit. Throws Error if one is running.
  File Lock() const;
  static void Write(const File& locked, pid_t pid);

  /// The daemon's id, if it is running.
  std::optional<pid_t> Running() const;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// As std::fopen, but throws Error.
File Open(const std::filesystem::path& path, const char* mode);

}  // namespace weir::client
