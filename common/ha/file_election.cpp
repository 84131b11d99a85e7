// The entries are the files of a directory that is named after the epoch. A new leader renames it,
// which fences the old one even on a network file system that has taken its lock away.
#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <shared_mutex>
#include <utility>
#include <vector>

#include "common/ha/announcement.h"
#include "common/ha/election.h"
#include "common/ha/latch.h"
#include "common/log.h"
#include "common/open_file.h"

namespace weir::ha {
namespace {

constexpr std::string_view kEntriesPrefix = "entries-";
constexpr Duration kLockPoll = Millis(50);
constexpr Duration kFencePoll = Millis(1000);

/// Entries and announcements are far smaller than a page.
std::string ContentOf(const OpenFile& file) {
  std::array<char, 4096> page{};
  return {page.data(), file.ReadAt(0, page)};
}

void Replace(const OpenFile& file, std::string_view content) {
  file.Truncate();
  file.WriteAt(0, content);
}

std::vector<std::string> NamesIn(const std::string& directory) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) throw Error(fmt::format("list {}: {}", directory, error.message()));
  return names;
}

std::string EntriesOf(const std::string& root, std::uint64_t epoch) {
  return fmt::format("{}/{}{}", root, kEntriesPrefix, epoch);
}

/// 0 if there has been no leader.
std::uint64_t LatestEpoch(const std::string& root) {
  std::uint64_t latest = 0;
  for (const std::string& name : NamesIn(root)) {
    std::uint64_t epoch = 0;
    if (name.starts_with(kEntriesPrefix) &&
        absl::SimpleAtoi(name.substr(kEntriesPrefix.size()), &epoch)) {
      latest = std::max(latest, epoch);
    }
  }
  return latest;
}

class FileOffice final : public Office {
 public:
  /// Takes the entries over from the leader before.
  FileOffice(std::string root, std::unique_ptr<OpenFile> lock, std::shared_ptr<Latch> stopped)
      : root_(std::move(root)),
        lock_(std::move(lock)),
        stopped_(std::move(stopped)),
        epoch_(LatestEpoch(root_) + 1),
        entries_(EntriesOf(root_, epoch_)) {
    if (epoch_ == 1) {
      if (mkdir(entries_.c_str(), 0777) != 0) ThrowFileError("make directory", entries_);
    } else {
      const std::string before = EntriesOf(root_, epoch_ - 1);
      if (rename(before.c_str(), entries_.c_str()) != 0) ThrowFileError("rename", before);
    }
    SyncDirectory(root_);
    SyncDirectory(entries_);  // The leader before may have died between a change and its sync.
  }

  void Announce(Leader self) const {
    self.epoch = epoch_;
    try {
      Replace(*lock_, EncodeLeader(self));
    } catch (const Error& error) {
      log::Warn("Standbys will not know this leader's address: {}", error.what());
    }
  }

  std::uint64_t epoch() const override { return epoch_; }

  std::map<std::string, std::string> ReadAll() override {
    std::map<std::string, std::string> entries;
    for (const std::string& name : NamesIn(entries_)) {
      if (!name.starts_with('.')) entries[name] = ContentOf(OpenFile(PathOf(name), O_RDONLY));
    }
    return entries;
  }

  void Write(const std::string& key, const std::string& value) override {
    const std::shared_lock changing(resignation_mutex_);
    Confirm();
    const std::string draft = PathOf(fmt::format(".{}.{}", key, epoch_));
    const OpenFile file(draft, O_WRONLY | O_CREAT);
    Replace(file, value);
    file.Sync();
    if (rename(draft.c_str(), PathOf(key).c_str()) != 0) ThrowFileError("rename", draft);
    SyncDirectory(entries_);
  }

  void Erase(const std::string& key) override {
    const std::shared_lock changing(resignation_mutex_);
    Confirm();
    const std::string path = PathOf(key);
    if (unlink(path.c_str()) != 0 && errno != ENOENT) ThrowFileError("remove", path);
    SyncDirectory(entries_);
  }

  void Confirm() override {
    if (resigned_) throw Deposed("this JobManager has resigned");
    // Opening makes a network file system ask its server.
    try {
      const OpenFile directory(entries_, O_RDONLY | O_DIRECTORY);
    } catch (const Error&) {
      if (LatestEpoch(root_) > epoch_) throw Deposed("another JobManager has taken over " + root_);
      throw;
    }
  }

  std::string AwaitEnd() override {
    while (!stopped_->Await(kFencePoll)) {
      try {
        Confirm();
      } catch (const Deposed& end) {
        return end.what();
      } catch (const Error& outage) {
        log::Debug("Cannot confirm leadership: {}", outage.what());
      }
    }
    return "this JobManager is stopping";
  }

  void Resign() override {
    resigned_ = true;
    const std::unique_lock unchanging(resignation_mutex_);
    lock_->Unlock();
  }

 private:
  std::string PathOf(const std::string& name) const { return entries_ + '/' + name; }

  std::string root_;
  std::unique_ptr<OpenFile> lock_;
  std::shared_ptr<Latch> stopped_;
  std::uint64_t epoch_;
  std::string entries_;
  std::atomic<bool> resigned_ = false;
  std::shared_mutex resignation_mutex_;  // Keeps the lock until the changes under way are made.
};

class FileElection final : public Election {
 public:
  explicit FileElection(std::string root) : root_(std::move(root)), lock_path_(root_ + "/leader") {}

  std::shared_ptr<Office> Win(Leader self) override {
    std::string last_obstacle;
    for (Duration pause{}; !stopped_->Await(pause); pause = kLockPoll) {
      std::string obstacle = "another JobManager has locked " + lock_path_;
      try {
        auto lock = std::make_unique<OpenFile>(lock_path_, O_RDWR | O_CREAT);
        if (lock->TryLock()) {
          auto office = std::make_shared<FileOffice>(root_, std::move(lock), stopped_);
          office->Announce(self);
          SetLeader(std::nullopt);
          return office;
        }
        SetLeader(DecodeLeader(ContentOf(*lock)));
      } catch (const Error& error) {
        obstacle = error.what();
        SetLeader(std::nullopt);
      }
      if (std::exchange(last_obstacle, obstacle) != obstacle)
        log::Info("Standing by: {}", obstacle);
    }
    return nullptr;
  }

  std::optional<Leader> leader() override {
    const std::lock_guard lock(mutex_);
    return leader_;
  }

  void Stop() override { stopped_->Open(); }

 private:
  void SetLeader(std::optional<Leader> leader) {
    const std::lock_guard lock(mutex_);
    leader_ = std::move(leader);
  }

  std::string root_;
  std::string lock_path_;
  std::shared_ptr<Latch> stopped_ = std::make_shared<Latch>();  // An office may outlive this.
  std::mutex mutex_;                                            // Guards leader_.
  std::optional<Leader> leader_;
};

}  // namespace

std::unique_ptr<Election> MakeFileElection(const std::string& directory) {
  return std::make_unique<FileElection>(directory);
}

}  // namespace weir::ha
