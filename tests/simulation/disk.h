#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "api/file_system.h"
#include "tests/simulation/world.h"

namespace weir::simulation {

/// The storage that all processes share, in memory and without faults.
class Disk final : public FileSystem {
 public:
  struct File {
    std::string content;
    bool durable = false;
    /// Made by a task that the JobManager had given up, so possibly after the last sweep.
    bool by_zombie = false;
    const void* writer = nullptr;
  };
  /// A directory is null. A file is shared with those who have it open.
  using Entries = std::map<std::string, std::shared_ptr<File>>;

  std::unique_ptr<ReadableFile> Open(const std::string& path) override;
  std::unique_ptr<WritableFile> Create(const std::string& path) override;
  void MakeDirectories(const std::string& path) override;
  std::optional<FileInfo> Stat(const std::string& path) override;
  std::vector<FileInfo> List(const std::string& directory) override;
  bool Rename(const std::string& from, const std::string& to) override;
  void Remove(const std::string& path) override;

  /// Each file that `writer` had not closed vanishes or loses its tail.
  void LoseUnclosed(const void* writer, Random& random);
  /// Null unless there is a file.
  File* Find(const std::string& path) const;
  const Entries& entries() const { return entries_; }

  /// Called when a file has got its name by renaming, and when one is about to lose its name.
  std::function<void(const std::string& path)> on_renamed = [](const std::string&) {};
  std::function<void(const std::string& path)> on_removing = [](const std::string&) {};

  /// Until then every operation through a Mount fails, or each that needs room.
  Instant away_until{};
  Instant full_until{};

 private:
  Entries entries_;
};

/// One process's way to the disk: slow, failing, and of no effect once the process has died.
class Mount final : public FileSystem {
 public:
  /// One operation in so many; 0 for none.
  struct Odds {
    int failure = 0;
    int failure_in_clean_up = 0;
    int crash = 0;
  };

  /// `crash` kills the process, and so calls Unplug.
  Mount(World& world, Disk& disk, Odds odds, std::function<void()> crash = {})
      : world_(world), disk_(disk), odds_(odds), crash_(std::move(crash)) {}

  std::unique_ptr<ReadableFile> Open(const std::string& path) override;
  std::unique_ptr<WritableFile> Create(const std::string& path) override;
  void MakeDirectories(const std::string& path) override;
  std::optional<FileInfo> Stat(const std::string& path) override;
  std::vector<FileInfo> List(const std::string& directory) override;
  bool Rename(const std::string& from, const std::string& to) override;
  void Remove(const std::string& path) override;

  void Unplug();

  /// Files that it creates are File::by_zombie.
  bool zombie = false;
  /// It may still remove files, but makes none.
  bool read_only = false;
  std::function<void(const std::string& path)> on_remove;

 private:
  class Writer;

  /// Does `effect`, or throws Error before or after it.
  void Attempt(const std::string& path, int failure_odds, const std::function<void()>& effect);
  void RequireRoom(const std::string& path);

  World& world_;
  Disk& disk_;
  Odds odds_;
  std::function<void()> crash_;
  bool unplugged_ = false;
};

}  // namespace weir::simulation
