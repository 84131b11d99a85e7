#include "common/open_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "api/error.h"
#include "common/byte_order_mark.h"

namespace weir {

OpenFile::OpenFile(std::string path, int flags, mode_t mode)
    : path_(std::move(path)),
      descriptor_(TEMP_FAILURE_RETRY(open(path_.c_str(), flags | O_CLOEXEC, mode))) {
  if (descriptor_ < 0) ThrowFileError((flags & O_CREAT) != 0 ? "create" : "open", path_);
}

OpenFile::OpenFile(int descriptor, std::string path)
    : path_(std::move(path)), descriptor_(descriptor) {}

// Not O_TMPFILE, which NFS and some FUSE mounts lack.
OpenFile OpenFile::Nameless(const std::string& directory) {
  std::error_code ignored;  // Creating the file fails too, and says why.
  std::filesystem::create_directories(directory, ignored);
  std::string description = "a temporary file in " + directory;
  std::string name = directory + "/weir-XXXXXX";
  OpenFile file(mkostemp(name.data(), O_CLOEXEC), std::move(description));
  if (file.descriptor_ < 0 || unlink(name.c_str()) != 0) ThrowFileError("create", file.path_);
  return file;
}

OpenFile::OpenFile(OpenFile&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

OpenFile::~OpenFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::size_t OpenFile::ReadAt(std::uint64_t offset, std::span<char> into) const {
  std::size_t done = 0;
  while (done < into.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(
        descriptor_, into.data() + done, into.size() - done, static_cast<off_t>(offset + done)));
    if (count < 0) ThrowFileError("read", path_);
    if (count == 0) break;
    done += static_cast<std::size_t>(count);
  }
  return done;
}

void OpenFile::WriteAt(std::uint64_t offset, std::string_view bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(
        descriptor_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done)));
    if (count < 0) ThrowFileError("write", path_);
    done += static_cast<std::size_t>(count);
  }
}

void OpenFile::Append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) ThrowFileError("write", path_);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void OpenFile::Truncate() const {
  if (ftruncate(descriptor_, 0) != 0) ThrowFileError("truncate", path_);
}

void OpenFile::Sync() const {
  if (fsync(descriptor_) != 0) ThrowFileError("sync", path_);
}

void OpenFile::Close() {
  if (close(std::exchange(descriptor_, -1)) != 0) ThrowFileError("close", path_);
}

bool OpenFile::TryLock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) ThrowFileError("lock", path_);
  return false;
}

void OpenFile::Unlock() const { flock(descriptor_, LOCK_UN); }

void SyncDirectory(std::string path) { OpenFile(std::move(path), O_RDONLY | O_DIRECTORY).Sync(); }

std::string ReadTextFile(const std::string& path, std::size_t max_bytes) {
  const auto refuse = [&](std::string_view cause) {
    throw UsageError(fmt::format("read {}: {}", path, cause));
  };
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> block{}; file.read(block.data(), block.size()).gcount() > 0;) {
    text.append(block.data(), file.gcount());
    if (text.size() > max_bytes)
      refuse(
          fmt::format("it may hold at most {:g} MiB", static_cast<double>(max_bytes) / (1 << 20)));
  }
  if (!file.eof()) refuse(std::generic_category().message(errno));
  return std::string(WithoutByteOrderMark(text));
}

void ThrowFileError(std::string_view action, std::string_view path, int error) {
  throw Error(fmt::format("{} {}: {}", action, path, std::generic_category().message(error)));
}

}  // namespace weir
