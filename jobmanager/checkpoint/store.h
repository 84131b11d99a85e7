#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "jobmanager/deferred.h"
#include "jobmanager/environment.h"
#include "state/snapshot/metadata.h"

namespace weir::jobmanager {

/// A snapshot that a job can restore from.
struct CompletedCheckpoint {
  enum class Origin {
    kOwn,
    kClaimed,   ///< The job started from it, and deletes it once it is superseded.
    kBorrowed,  ///< A NO_CLAIM snapshot, or the savepoint that stops the job: never deleted.
  };

  /// Shared with the I/O executor while it is written.
  std::shared_ptr<const state::StoredSnapshot> snapshot;
  Origin origin = Origin::kOwn;
  bool commit_only = false;
  /// state::ReferencedFiles of the snapshot.
  std::vector<std::string> files;

  CheckpointId id() const { return CheckpointId{snapshot->metadata.checkpoint_id()}; }
};

/// One job's recovery points, and the only place that deletes its checkpoint files. A file goes, in
/// the background, when its last holder lets go; a checkpoint's `_metadata` goes before its files.
/// With high availability it is told of nothing that the job's durable record still needs, so a
/// deletion that outlasts the term takes nothing from the next leader.
///
/// Ownership: held by the job, over all its attempts. Threading: the event loop.
class CheckpointStore {
 public:
  /// `directory` is the job's own, or empty for checkpoints in memory. `on_idle` is called whenever
  /// deletion has caught up.
  CheckpointStore(const Environment& environment, std::string directory, std::size_t retained,
                  std::function<void()> on_idle);

  /// The id of a new savepoint.
  CheckpointId NextId();
  /// The id of a new checkpoint, whose files no sweep touches until Add or Abandon.
  CheckpointId BeginCheckpoint();
  CheckpointId last_id() const { return last_id_; }
  /// Empty for checkpoints in memory.
  std::string DirectoryOf(CheckpointId id) const;

  /// An earlier JobManager may have used the ids up to `last`, and left files of them.
  void SkipIds(CheckpointId last);
  /// Retains one of that JobManager's recovery points, which come oldest first. Deletes nothing.
  void Recall(CompletedCheckpoint checkpoint);
  /// Then deletes a claimed snapshot that they have superseded, as that JobManager meant to.
  void RecallSuperseded(CompletedCheckpoint claimed);

  void Hold(const std::vector<std::string>& files);
  void Release(const std::vector<std::string>& files);

  /// A task of the running attempt starts or stops using a file as working state.
  void HoldWorkingFile(const std::string& path);
  void ReleaseWorkingFile(const std::string& path);
  /// The attempts numbered below `end` are over: drops their holds, and sweeps what they left in
  /// the `directories`.
  void EndAttempts(std::uint32_t end, const std::set<std::string>& directories);

  /// Makes `checkpoint` the recovery point, holds its files, and discards what is no longer
  /// retained. Ids continue above it.
  void Add(CompletedCheckpoint checkpoint);
  /// Checkpoint `id` has failed, and the caller's holds on `files` pass to the store. If its
  /// `_metadata` may exist, they last until that is gone.
  void Abandon(CheckpointId id, std::vector<std::string> files, bool maybe_published);
  /// Removes a failed savepoint's directory: now, and again in Close, when no task writes to it.
  void AbandonSavepoint(const std::string& directory);

  /// What stays when the job has ended.
  enum class Keep { kNothing, kClaimed, kEverything };
  /// Once no task runs and no checkpoint is pending. Also sweeps orphans.
  void Close(Keep keep);

  /// The recovery point, or null.
  const CompletedCheckpoint* latest() const;
  /// The recovery point if new checkpoints may refer to its files, or null.
  const CompletedCheckpoint* LatestOwned() const;
  bool Retains(CheckpointId id) const;
  /// What would be retained after Add(*next), or is now if `next` is null. Oldest first.
  std::vector<const CompletedCheckpoint*> RetainedAfter(const CompletedCheckpoint* next) const;
  /// Whether the job still needs anything in the snapshot directory `directory`.
  bool Needs(const std::string& directory) const;
  /// The directory of the claimed snapshot until its `_metadata` is gone, or empty.
  const std::string& published_claim() const { return published_claim_; }
  bool idle() const { return deletions_ == 0; }
  bool falling_behind() const;

 private:
  struct Discarded {
    std::string directory;
    std::vector<std::string> files;
  };

  std::size_t MaxRetainedWith(const CompletedCheckpoint& latest) const;
  void Discard(CompletedCheckpoint checkpoint);
  void Unpublish(Discarded discarded);
  void RetryUnpublishing();
  std::vector<std::string> LetGo(const std::vector<std::string>& files);
  void Sweep();
  void SweepWorkingFiles(const std::string& directory, std::uint32_t end);
  void RemoveReleased();
  void Remove(std::vector<std::string> paths);
  void Clean(std::function<void()> work, std::function<void(bool succeeded)> then = {});

  Environment environment_;
  FileSystem& files_;
  std::string directory_;
  std::size_t max_retained_;
  std::function<void()> on_idle_;

  CheckpointId last_id_{};
  std::set<CheckpointId> pending_;
  std::deque<CompletedCheckpoint> retained_;  // Oldest first.
  std::map<std::string, std::size_t> holders_;
  std::multiset<std::string> working_files_;  // Each is one of the holders.
  std::vector<std::string> released_;         // Unneeded working files, which wait for their batch.
  bool removing_released_ = false;
  std::set<std::string> borrowed_files_;
  std::string published_claim_;
  std::vector<Discarded> still_published_;  // Removing their _metadata failed.
  std::set<std::string> failed_savepoints_;
  std::optional<CheckpointId> unswept_;  // The highest that may have left orphans.
  std::size_t deletions_ = 0;
  Offloader cleaner_;
};

}  // namespace weir::jobmanager
