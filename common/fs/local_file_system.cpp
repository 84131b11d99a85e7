#include "common/fs/local_file_system.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "api/error.h"
#include "common/fs/path.h"
#include "common/open_file.h"

namespace weir::fs {
namespace {

bool IsMissing(int error) { return error == ENOENT || error == ENOTDIR; }

class LocalReadableFile final : public ReadableFile {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  explicit LocalReadableFile(std::string path) : file_(std::move(path), O_RDONLY | O_NONBLOCK) {
    struct stat status {};
    if (fstat(file_.descriptor(), &status) != 0) ThrowFileError("stat", file_.path());
    if (!S_ISREG(status.st_mode)) {
      throw Error(fmt::format("open {}: not a regular file", file_.path()));
    }
    size_bytes_ = static_cast<std::uint64_t>(status.st_size);
  }

  std::uint64_t size_bytes() const override { return size_bytes_; }

  std::size_t ReadAt(std::uint64_t offset, std::span<char> into) override {
    return file_.ReadAt(offset, into);
  }

 private:
  OpenFile file_;
  std::uint64_t size_bytes_ = 0;
};

class LocalWritableFile final : public WritableFile {
 public:
  explicit LocalWritableFile(std::string path)
      : file_(std::move(path), O_WRONLY | O_CREAT | O_EXCL) {}

  void Append(std::string_view bytes) override { file_.Append(bytes); }

  void Close() override {
    file_.Sync();
    file_.Close();
    SyncDirectory(Parent(file_.path()));
  }

 private:
  OpenFile file_;
};

std::optional<FileInfo> StatPath(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    if (IsMissing(errno)) return std::nullopt;
    ThrowFileError("stat", path);
  }
  return FileInfo{.name = std::string(BaseName(path)),
                  .is_directory = S_ISDIR(status.st_mode),
                  .size_bytes = static_cast<std::uint64_t>(status.st_size),
                  .modified = status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000};
}

void MakeDurableDirectories(const std::string& path) {
  if (const auto info = StatPath(path)) {
    if (!info->is_directory) ThrowFileError("make directory", path, ENOTDIR);
    return;
  }
  MakeDurableDirectories(Parent(path));
  if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) ThrowFileError("make directory", path);
  SyncDirectory(Parent(path));
}

/// Returns errno, or 0.
int RenameWithoutReplacing(const std::string& from, const std::string& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
  if (errno != EINVAL) return errno;
  // NFS and many FUSE mounts, where shared directories often live, refuse the flag.
  if (!StatPath(from)) return ENOENT;
  if (StatPath(to)) return EEXIST;
  return std::rename(from.c_str(), to.c_str()) == 0 ? 0 : errno;
}

class Local final : public FileSystem {
 public:
  std::unique_ptr<ReadableFile> Open(const std::string& path) override {
    return std::make_unique<LocalReadableFile>(Normalize(path));
  }

  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    std::string local = Normalize(path);
    MakeDurableDirectories(Parent(local));
    return std::make_unique<LocalWritableFile>(std::move(local));
  }

  void MakeDirectories(const std::string& path) override {
    MakeDurableDirectories(Normalize(path));
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    return StatPath(Normalize(path));
  }

  std::vector<FileInfo> List(const std::string& directory) override {
    std::vector<FileInfo> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(Normalize(directory), error), end;
         !error && entry != end; entry.increment(error)) {
      // An entry may be removed between the two calls.
      if (auto info = StatPath(entry->path())) entries.push_back(std::move(*info));
    }
    if (error && error.value() != ENOENT) ThrowFileError("list", directory, error.value());
    std::ranges::sort(entries, {}, &FileInfo::name);
    return entries;
  }

  bool Rename(const std::string& from, const std::string& to) override {
    const std::string source = Normalize(from);
    const std::string target = Normalize(to);
    if (const int error = RenameWithoutReplacing(source, target); error != 0) {
      // The same error stands for a target whose directory is missing.
      if (IsMissing(error) && !StatPath(source)) return false;
      ThrowFileError(fmt::format("rename {} to", source), target, error);
    }
    SyncDirectory(Parent(target));
    if (Parent(source) != Parent(target)) SyncDirectory(Parent(source));
    return true;
  }

  void Remove(const std::string& path) override {
    const std::string local = Normalize(path);
    if (std::remove(local.c_str()) == 0) return;
    if (!IsMissing(errno) && errno != ENOTEMPTY && errno != EEXIST) ThrowFileError("remove", local);
  }
};

}  // namespace

FileSystem& LocalFileSystem() {
  static Local local;
  return local;
}

}  // namespace weir::fs
