#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weir {

/// A descriptor of a local file. Failures throw Error, naming the action, the file and the cause.
/// Threading: as the system calls, except for Close.
class OpenFile {
 public:
  /// As open(2). No other program inherits it.
  OpenFile(std::string path, int flags, mode_t mode = 0666);
  /// An empty file that has no name, so that a crash leaves nothing behind. Makes `directory`.
  static OpenFile Nameless(const std::string& directory);
  OpenFile(OpenFile&& other) noexcept;
  ~OpenFile();

  int descriptor() const { return descriptor_; }
  const std::string& path() const { return path_; }

  /// Fills `into`, or less of it only at the end of the file. Returns the bytes read.
  std::size_t ReadAt(std::uint64_t offset, std::span<char> into) const;
  void WriteAt(std::uint64_t offset, std::string_view bytes) const;
  void Append(std::string_view bytes) const;
  void Truncate() const;
  void Sync() const;
  /// Unlike the destructor, it reports a write that a network file system has refused late.
  void Close();

  /// An exclusive flock(2). Returns false if another holds it.
  bool TryLock() const;
  void Unlock() const;

 private:
  OpenFile(int descriptor, std::string path);

  std::string path_;
  int descriptor_;
};

/// Makes the names in a directory durable.
void SyncDirectory(std::string path);

/// All of a file or a pipe that a user has named, without UTF-8's byte order mark. Throws
/// UsageError if it cannot be read, or is over `max_bytes`.
std::string ReadTextFile(const std::string& path, std::size_t max_bytes);

[[noreturn]] void ThrowFileError(std::string_view action, std::string_view path, int error = errno);

}  // namespace weir
