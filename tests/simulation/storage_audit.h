#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "jobmanager/job/job.h"
#include "tests/simulation/disk.h"
#include "tests/simulation/workload.h"

namespace weir::simulation {

/// Watches the disk: committed output, and the life of every snapshot's files.
class StorageAudit {
 public:
  StorageAudit(World& world, Disk& disk, const Workload& workload);

  /// The snapshot in `directory` is the user's, and must stay.
  void Keep(const std::string& directory) { kept_.insert(directory); }
  /// `job` has started from the snapshot in `directory`. With `claim` it takes that over, and any
  /// files that it shares with others.
  void OnResumed(const std::string& directory, bool claim);
  /// Keeps the checkpoints that an ended job retains.
  void KeepRetained(const jobmanager::Job& job);

  /// Once all has ended: every row is committed, and every snapshot can be read.
  void CheckResults();
  /// Once all has ended: whatever has `part` in its path is committed output, or is needed by a
  /// snapshot that is kept. Only the last job is sure to have swept its unfinished output.
  void CheckNoLeaks(std::string_view part, const std::string& last_job_id);

  /// The job that is running, or null.
  const jobmanager::Job* job = nullptr;
  std::function<void(const state::StoredSnapshot&)> on_savepoint;

 private:
  struct Published {
    state::StoredSnapshot snapshot;
    std::vector<std::string> files;
    /// A claim has taken files from it.
    bool forfeited = false;
  };

  void OnCommitted(const std::string& path);
  void OnPublished(const std::string& path);
  void NoteKeyedState(const Published& published);
  void OnRemoving(const std::string& path);
  void ReadWhole(const state::StoredSnapshot& snapshot);

  World& world_;
  Disk& disk_;
  std::map<std::string, std::multiset<std::string, std::less<>>> uncommitted_;  // By sink.
  std::map<std::string, Published> published_;                                  // By directory.
  std::set<std::string> kept_;
  std::set<std::string> borrowed_;  // The files of the running job's NO_CLAIM snapshot.
  std::set<std::string> last_log_;  // The changelog files of its last checkpoint.
};

}  // namespace weir::simulation
