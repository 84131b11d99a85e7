#include "tests/simulation/storage_audit.h"

#include <fmt/core.h>

#include <sstream>

#include "common/fs/path.h"
#include "state/snapshot/extents.h"
#include "state/storage/blocks.h"
#include "state/storage/working_files.h"
#include "tests/simulation/leader.h"

namespace weir::simulation {
namespace {

bool IsMetadata(const std::string& path) { return fs::BaseName(path) == state::kMetadataFile; }

bool IsCommitted(const std::string& path) {
  return path.starts_with(kOutputDirectory) && !fs::BaseName(path).starts_with('.');
}

template <typename Condition>
bool AnySection(const state::StoredSnapshot& snapshot, Condition condition) {
  return std::ranges::any_of(snapshot.metadata.operators(), [&](const auto& stored) {
    return std::ranges::any_of(stored.subtasks(), [&](const auto& subtask) {
      return std::ranges::any_of(subtask.keyed(), condition);
    });
  });
}

bool HasChanges(const proto::KeyedSection& section) { return !section.changes().empty(); }

}  // namespace

StorageAudit::StorageAudit(World& world, Disk& disk, const Workload& workload)
    : world_(world), disk_(disk) {
  for (const auto& [sink, lines] : workload.expected) {
    uncommitted_[sink].insert(lines.begin(), lines.end());
  }
  disk.on_removing = [this](const std::string& path) { OnRemoving(path); };
  disk.on_renamed = [this](const std::string& path) {
    if (!disk_.Find(path)->durable) world_.Fail(path + " is published before it is durable");
    if (IsCommitted(path)) OnCommitted(path);
    if (IsMetadata(path)) OnPublished(path);
  };
}

void StorageAudit::OnCommitted(const std::string& path) {
  auto& uncommitted = uncommitted_.at(std::string(fs::BaseName(fs::Parent(path))));
  const std::string& content = disk_.Find(path)->content;
  world_.Digest(std::hash<std::string>()(path + content));
  std::istringstream lines(content);
  for (std::string line; std::getline(lines, line);) {
    const auto found = uncommitted.find(line.substr(0, line.rfind(',')));
    if (found == uncommitted.end()) {
      return world_.Fail(fmt::format("{} commits a wrong or repeated row: {}", path, line));
    }
    uncommitted.erase(found);
  }
}

void StorageAudit::OnPublished(const std::string& path) {
  Published published{state::LoadSnapshot(disk_, path)};
  const state::StoredSnapshot& snapshot = published.snapshot;
  published.files = state::ReferencedFiles(snapshot);
  const std::string own = fmt::format("{}-", snapshot.metadata.checkpoint_id());
  bool builds_on_older = false;
  for (const std::string& name : published.files) {
    const Disk::File* file = disk_.Find(name);
    if (file == nullptr || !file->durable) {
      return world_.Fail(fmt::format("{} names {}, which is missing or not durable", path, name));
    }
    if (borrowed_.contains(name)) world_.Fail(fmt::format("{} names the user's {}", path, name));
    if (snapshot.metadata.kind() != proto::CHECKPOINT && !name.starts_with(snapshot.directory)) {
      world_.Fail(fmt::format("the savepoint {} names the foreign {}", path, name));
    }
    builds_on_older |= name.find("/shared/") != name.npos && !fs::BaseName(name).starts_with(own);
  }
  if (builds_on_older) world_.Note(Path::kIncrement);
  if (snapshot.metadata.kind() == proto::CHECKPOINT) {
    world_.Note(Path::kCheckpoint);
    NoteKeyedState(published);
  } else {
    world_.Note(Path::kSavepoint);
    on_savepoint(snapshot);
  }
  published_[snapshot.directory] = published;
}

void StorageAudit::NoteKeyedState(const Published& published) {
  const auto is_layered = [](const auto& section) { return section.layers_size() > 1; };
  const auto is_inline = [](const auto& section) {
    return HasChanges(section) && section.changes().rbegin()->path().empty();
  };
  if (AnySection(published.snapshot, is_layered)) world_.Note(Path::kLayers);
  if (AnySection(published.snapshot, is_inline)) world_.Note(Path::kLogInline);

  std::set<std::string> log;
  std::set<std::uint32_t> attempts;
  for (const std::string& file : published.files) {
    if (!fs::BaseName(file).starts_with(state::kChangesPrefix)) continue;
    log.insert(file);
    attempts.insert(state::AttemptOfWorkingFile(fs::BaseName(file)).value());
  }
  if (!log.empty()) world_.Note(Path::kLogInFiles);
  if (attempts.size() > 1) world_.Note(Path::kLogResumed);
  if (!std::ranges::includes(log, last_log_)) world_.Note(Path::kLogTruncated);
  last_log_ = std::move(log);
}

void StorageAudit::OnRemoving(const std::string& path) {
  if (path.find("/shared/") != path.npos) world_.Note(Path::kDeletedShared);
  if (state::AttemptOfWorkingFile(fs::BaseName(path))) world_.Note(Path::kDeletedWorking);
  if (IsCommitted(path)) return world_.Fail("the committed file " + path + " is removed");
  if (IsMetadata(path)) {
    const std::string directory = fs::Parent(path);
    const auto gone = published_.extract(directory);
    if (gone.empty()) return;
    world_.Note(Path::kDeleted);
    const proto::Metadata& metadata = gone.mapped().snapshot.metadata;
    if (job != nullptr && job->id() == metadata.job_id() && job->store().latest() == nullptr &&
        job->phase() == jobmanager::Job::Phase::kWaitingForSlots) {
      world_.Note(Path::kVoided);
    }
    if (kept_.contains(directory) ||
        (job != nullptr && job->store().Retains(CheckpointId{metadata.checkpoint_id()}) &&
         job->id() == metadata.job_id())) {
      world_.Fail(path + " is removed while it is retained");
    }
    return;
  }
  for (const auto& [directory, published] : published_) {
    if (published.forfeited || !std::ranges::binary_search(published.files, path)) continue;
    world_.Fail(fmt::format("{} is removed while {} needs it", path, directory));
  }
}

void StorageAudit::OnResumed(const std::string& directory, bool claim) {
  const std::vector<std::string>& claimed = published_.at(directory).files;
  if (!job->settings().changelog.enabled &&
      AnySection(published_.at(directory).snapshot, HasChanges)) {
    world_.Note(Path::kLogSwitchedOff);
  }
  last_log_.clear();
  borrowed_.clear();
  if (!claim) return borrowed_.insert(claimed.begin(), claimed.end());
  kept_.erase(directory);
  for (auto& [other, published] : published_) {
    published.forfeited |=
        other != directory &&
        std::ranges::find_first_of(published.files, claimed) != published.files.end();
  }
}

void StorageAudit::KeepRetained(const jobmanager::Job& ended) {
  for (const auto& [directory, published] : published_) {
    if (ended.store().Needs(directory)) Keep(directory);
  }
}

void StorageAudit::ReadWhole(const state::StoredSnapshot& snapshot) {
  for (const proto::OperatorState& stored : snapshot.metadata.operators()) {
    for (const proto::SubtaskState& subtask : stored.subtasks()) {
      state::ForEachExtent(subtask, [&](proto::Extent extent) {
        if (!extent.path().empty()) extent.set_path(fs::Join(snapshot.directory, extent.path()));
        state::ReadBlocks(disk_, extent, {}, [](const Buffer&) {});
      });
    }
  }
}

void StorageAudit::CheckResults() {
  for (const auto& [sink, lines] : uncommitted_) {
    if (lines.empty()) continue;
    world_.Fail(fmt::format("{} lost {} rows, among them {}", sink, lines.size(), *lines.begin()));
  }
  for (const std::string& directory : kept_) {
    if (!published_.contains(directory)) world_.Fail("there is no snapshot in " + directory);
  }
  for (const auto& [directory, published] : published_) {
    if (!published.forfeited) ReadWhole(published.snapshot);
  }
}

void StorageAudit::CheckNoLeaks(std::string_view part, const std::string& last_job_id) {
  std::set<std::string> needed;
  for (const auto& [directory, published] : published_) {
    if (!kept_.contains(directory)) continue;
    needed.insert(fs::Join(directory, state::kMetadataFile));
    needed.insert(published.files.begin(), published.files.end());
  }
  for (const auto& [path, file] : disk_.entries()) {
    if (!file || file->by_zombie || IsCommitted(path) || needed.contains(path)) continue;
    if (fs::Parent(path) == kHaDirectory) continue;
    const std::string_view scope = path.starts_with(kOutputDirectory) ? last_job_id : part;
    if (path.find(scope) != std::string::npos) world_.Fail(path + " has leaked");
  }
}

}  // namespace weir::simulation
