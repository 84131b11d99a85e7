#include "jobmanager/checkpoint/store.h"

#include <algorithm>
#include <utility>

#include "api/error.h"
#include "common/fs/path.h"
#include "common/log.h"
#include "jobmanager/checkpoint/directory.h"

namespace weir::jobmanager {

using Origin = CompletedCheckpoint::Origin;

CheckpointStore::CheckpointStore(const Environment& environment, std::string directory,
                                 std::size_t retained, std::function<void()> on_idle)
    : environment_(environment),
      files_(environment.files),
      directory_(std::move(directory)),
      max_retained_(retained),
      on_idle_(std::move(on_idle)),
      cleaner_(environment.loop, environment.cleaner) {}

CheckpointId CheckpointStore::NextId() { return last_id_ = CheckpointId{Number(last_id_) + 1}; }

CheckpointId CheckpointStore::BeginCheckpoint() { return *pending_.insert(NextId()).first; }

std::string CheckpointStore::DirectoryOf(CheckpointId id) const {
  return directory_.empty() ? "" : CheckpointDirectory(directory_, id);
}

void CheckpointStore::Hold(const std::vector<std::string>& files) {
  for (const std::string& file : files) ++holders_[file];
}

void CheckpointStore::Release(const std::vector<std::string>& files) { Remove(LetGo(files)); }

std::vector<std::string> CheckpointStore::LetGo(const std::vector<std::string>& files) {
  std::vector<std::string> unneeded;
  for (const std::string& file : files) {
    const auto held = holders_.find(file);
    WEIR_CHECK(held != holders_.end());
    if (--held->second > 0) continue;
    holders_.erase(held);
    if (!borrowed_files_.contains(file)) unneeded.push_back(file);
  }
  return unneeded;
}

void CheckpointStore::HoldWorkingFile(const std::string& path) {
  Hold({*working_files_.insert(path)});
}

void CheckpointStore::ReleaseWorkingFile(const std::string& path) {
  if (!working_files_.extract(path)) return;
  for (std::string& unneeded : LetGo({path})) released_.push_back(std::move(unneeded));
  RemoveReleased();
}

void CheckpointStore::RemoveReleased() {
  // A truncated log releases hundreds at once. A deletion for each would hold up checkpoints.
  if (removing_released_ || released_.empty()) return;
  removing_released_ = true;
  Clean([&files = files_, paths = std::exchange(released_, {})] { RemoveFiles(files, paths); },
        [this](bool /*succeeded*/) {
          removing_released_ = false;
          RemoveReleased();
        });
}

void CheckpointStore::EndAttempts(std::uint32_t end, const std::set<std::string>& directories) {
  Release({working_files_.begin(), working_files_.end()});
  working_files_.clear();
  if (end == 0) return;
  for (const std::string& directory : directories) SweepWorkingFiles(directory, end);
}

void CheckpointStore::SweepWorkingFiles(const std::string& directory, std::uint32_t end) {
  // A later attempt uses only its own files and held ones.
  auto found = std::make_shared<std::vector<std::string>>();
  Clean([&files = files_, directory, end,
         found] { *found = ListWorkingFiles(files, directory, end); },
        [this, found](bool /*succeeded*/) {
          std::erase_if(*found, [&](const std::string& path) { return holders_.contains(path); });
          Remove(std::move(*found));
        });
}

void CheckpointStore::SkipIds(CheckpointId last) {
  last_id_ = last;
  if (!directory_.empty()) unswept_ = last;
}

void CheckpointStore::Recall(CompletedCheckpoint checkpoint) {
  WEIR_CHECK(retained_.empty() || retained_.back().id() < checkpoint.id());
  last_id_ = std::max(last_id_, checkpoint.id());
  Hold(checkpoint.files);
  const bool borrowed = checkpoint.origin == Origin::kBorrowed;
  if (borrowed) borrowed_files_.insert(checkpoint.files.begin(), checkpoint.files.end());
  if (checkpoint.origin == Origin::kClaimed) published_claim_ = checkpoint.snapshot->directory;
  retained_.push_back(std::move(checkpoint));
}

void CheckpointStore::RecallSuperseded(CompletedCheckpoint claimed) {
  published_claim_ = claimed.snapshot->directory;
  Hold(claimed.files);
  Discard(std::move(claimed));
}

std::size_t CheckpointStore::MaxRetainedWith(const CompletedCheckpoint& latest) const {
  // Sinks commit the savepoint that stops a job, so an earlier checkpoint would repeat rows.
  return latest.origin == Origin::kBorrowed ? 1 : max_retained_;
}

std::vector<const CompletedCheckpoint*> CheckpointStore::RetainedAfter(
    const CompletedCheckpoint* next) const {
  std::vector<const CompletedCheckpoint*> points;
  points.reserve(retained_.size() + 1);
  for (const CompletedCheckpoint& checkpoint : retained_) points.push_back(&checkpoint);
  if (next == nullptr) return points;
  points.push_back(next);
  while (points.size() > MaxRetainedWith(*next)) points.erase(points.begin());
  return points;
}

void CheckpointStore::Add(CompletedCheckpoint checkpoint) {
  pending_.erase(checkpoint.id());
  Recall(std::move(checkpoint));
  RetryUnpublishing();
  while (retained_.size() > MaxRetainedWith(retained_.back())) {
    Discard(std::move(retained_.front()));
    retained_.pop_front();
  }
  if (unswept_ && (pending_.empty() || *pending_.begin() > *unswept_)) Sweep();
}

void CheckpointStore::Abandon(CheckpointId id, std::vector<std::string> files,
                              bool maybe_published) {
  pending_.erase(id);
  if (!directory_.empty()) unswept_ = std::max(unswept_.value_or(id), id);
  if (maybe_published) {
    Unpublish({DirectoryOf(id), std::move(files)});
  } else {
    Release(files);
  }
}

void CheckpointStore::AbandonSavepoint(const std::string& directory) {
  failed_savepoints_.insert(directory);
  Clean([&files = files_, directory] { RemoveSavepointDirectory(files, directory); });
}

void CheckpointStore::Close(Keep keep) {
  WEIR_CHECK(pending_.empty());
  RetryUnpublishing();
  for (CompletedCheckpoint& checkpoint : std::exchange(retained_, {})) {
    const bool wanted = keep == Keep::kEverything ||
                        (keep == Keep::kClaimed && checkpoint.origin == Origin::kClaimed);
    if (wanted && !checkpoint.snapshot->directory.empty()) {
      retained_.push_back(std::move(checkpoint));
    } else {
      Discard(std::move(checkpoint));
    }
  }
  for (const std::string& directory : std::set(failed_savepoints_)) AbandonSavepoint(directory);
  if (!directory_.empty()) Sweep();
}

void CheckpointStore::Discard(CompletedCheckpoint checkpoint) {
  if (checkpoint.origin == Origin::kBorrowed || checkpoint.snapshot->directory.empty()) {
    Release(checkpoint.files);
  } else {
    Unpublish({checkpoint.snapshot->directory, std::move(checkpoint.files)});
  }
}

void CheckpointStore::Unpublish(Discarded discarded) {
  Clean([&files = files_, directory = discarded.directory] { RemoveMetadata(files, directory); },
        [this, discarded](bool succeeded) {
          if (!succeeded) return still_published_.push_back(discarded);
          if (discarded.directory == published_claim_) published_claim_.clear();
          std::vector<std::string> paths = LetGo(discarded.files);
          paths.push_back(discarded.directory);
          Remove(std::move(paths));
        });
}

void CheckpointStore::RetryUnpublishing() {
  for (Discarded& discarded : std::exchange(still_published_, {})) Unpublish(std::move(discarded));
}

void CheckpointStore::Sweep() {
  unswept_.reset();
  // A checkpoint refers only to its own files and to held ones. So a file that an ended checkpoint
  // wrote, and that nobody holds, is never needed again.
  const CheckpointId horizon =
      pending_.empty() ? CheckpointId{Number(last_id_) + 1} : *pending_.begin();
  auto found = std::make_shared<std::vector<std::string>>();
  Clean([&files = files_, directory = directory_, horizon,
         found] { *found = ListWrittenBefore(files, directory, horizon); },
        [this, found](bool /*succeeded*/) {
          std::set<std::string> published;
          for (const CompletedCheckpoint& checkpoint : retained_) {
            if (checkpoint.snapshot->directory.empty()) continue;
            published.insert(checkpoint.snapshot->directory);
            published.insert(fs::Join(checkpoint.snapshot->directory, state::kMetadataFile));
          }
          std::erase_if(*found, [&](const std::string& path) {
            return holders_.contains(path) || published.contains(path);
          });
          Remove(std::move(*found));
        });
}

void CheckpointStore::Remove(std::vector<std::string> paths) {
  if (paths.empty()) return;
  Clean([&files = files_, paths = std::move(paths)] { RemoveFiles(files, paths); });
}

void CheckpointStore::Clean(std::function<void()> work, std::function<void(bool)> then) {
  ++deletions_;
  const auto fenced = [environment = environment_, work = std::move(work)] {
    environment.ConfirmLeadership();
    work();
  };
  cleaner_.Run(fenced, [this, then = std::move(then)](const std::exception_ptr& error) {
    if (error) log::Warn("Could not delete checkpoint files: {}", Describe(error));
    if (then) then(!error);
    if (--deletions_ == 0) on_idle_();
  });
}

const CompletedCheckpoint* CheckpointStore::latest() const {
  return retained_.empty() ? nullptr : &retained_.back();
}

const CompletedCheckpoint* CheckpointStore::LatestOwned() const {
  const CompletedCheckpoint* checkpoint = latest();
  const bool owned = checkpoint != nullptr && checkpoint->origin != Origin::kBorrowed &&
                     !checkpoint->snapshot->directory.empty() && !directory_.empty();
  return owned ? checkpoint : nullptr;
}

bool CheckpointStore::Retains(CheckpointId id) const {
  return std::ranges::count(retained_, id, &CompletedCheckpoint::id) > 0;
}

bool CheckpointStore::Needs(const std::string& directory) const {
  const std::string prefix = directory + '/';
  const auto held = holders_.lower_bound(prefix);
  return (held != holders_.end() && held->first.starts_with(prefix)) ||
         std::ranges::any_of(retained_, [&](const CompletedCheckpoint& checkpoint) {
           return checkpoint.snapshot->directory == directory;
         });
}

bool CheckpointStore::falling_behind() const {
  constexpr std::size_t kMaxQueuedDeletions = 16;
  return deletions_ >= kMaxQueuedDeletions;
}

}  // namespace weir::jobmanager
