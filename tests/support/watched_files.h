#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "api/error.h"
#include "common/fs/local_file_system.h"

namespace weir::testing {

/// The local file system as remote storage: reads and writes are counted, reads can be slowed or
/// held up, and like an object store it keeps no file open, so a deleted one is missed at once.
/// Thread-safe.
class WatchedFiles final : public FileSystem {
 public:
  /// Reads wait until this is called with false.
  void HoldReads(bool hold) {
    const std::lock_guard lock(mutex_);
    holding_ = hold;
    released_.notify_all();
  }

  std::atomic<int> latency_ms = 0;
  std::atomic<bool> refuse_writes = false;
  /// No file can be made whose path has this in it. Set it while nothing writes.
  std::string refused_part;
  std::atomic<int> writes = 0;
  std::atomic<std::uint64_t> read_bytes = 0;
  std::atomic<int> reading = 0;
  std::atomic<int> most_reading = 0;

  std::unique_ptr<ReadableFile> Open(const std::string& path) override {
    return std::make_unique<Reader>(*this, path);
  }
  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    if (refuse_writes) throw Error("cannot write " + path + ": storage is down");
    if (!refused_part.empty() && path.find(refused_part) != path.npos)
      throw Error(path + ": refused");
    return std::make_unique<Writer>(*this, local_.Create(path));
  }
  void MakeDirectories(const std::string& path) override { local_.MakeDirectories(path); }
  std::optional<FileInfo> Stat(const std::string& path) override { return local_.Stat(path); }
  std::vector<FileInfo> List(const std::string& path) override { return local_.List(path); }
  bool Rename(const std::string& from, const std::string& to) override {
    return local_.Rename(from, to);
  }
  void Remove(const std::string& path) override { local_.Remove(path); }

 private:
  class Reader final : public ReadableFile {
   public:
    Reader(WatchedFiles& files, std::string path) : files_(files), path_(std::move(path)) {}
    std::uint64_t size_bytes() const override { return files_.local_.Open(path_)->size_bytes(); }
    std::size_t ReadAt(std::uint64_t offset, std::span<char> into) override {
      files_.Delay();
      files_.read_bytes += into.size();
      return files_.local_.Open(path_)->ReadAt(offset, into);
    }

   private:
    WatchedFiles& files_;
    std::string path_;
  };

  class Writer final : public WritableFile {
   public:
    Writer(WatchedFiles& files, std::unique_ptr<WritableFile> file)
        : files_(files), file_(std::move(file)) {}
    void Append(std::string_view bytes) override {
      ++files_.writes;
      file_->Append(bytes);
    }
    void Close() override { file_->Close(); }

   private:
    WatchedFiles& files_;
    std::unique_ptr<WritableFile> file_;
  };

  void Delay() {
    std::unique_lock lock(mutex_);
    most_reading = std::max(most_reading.load(), ++reading);
    const bool released = released_.wait_for(lock, Millis(20'000), [&] { return !holding_; });
    lock.unlock();
    std::this_thread::sleep_for(Millis(latency_ms.load()));
    --reading;
    if (!released) throw Error("the test itself waits for a read that it holds up");
  }

  FileSystem& local_ = fs::LocalFileSystem();
  std::mutex mutex_;  // Guards holding_.
  bool holding_ = false;
  std::condition_variable released_;
};

}  // namespace weir::testing
