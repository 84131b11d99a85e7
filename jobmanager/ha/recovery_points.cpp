#include "jobmanager/ha/recovery_points.h"

#include <algorithm>

#include "api/error.h"
#include "common/fs/path.h"
#include "common/log.h"
#include "jobmanager/checkpoint/directory.h"

namespace weir::jobmanager {

proto::RecoveryPoint DescribePoint(const CompletedCheckpoint& checkpoint, bool restorable) {
  const state::StoredSnapshot& snapshot = *checkpoint.snapshot;
  proto::RecoveryPoint point;
  point.set_checkpoint_id(Number(checkpoint.id()));
  point.set_directory(snapshot.directory);
  point.set_origin(static_cast<proto::RecoveryPoint::Origin>(checkpoint.origin));
  point.set_commit_only(checkpoint.commit_only);
  const bool is_in_own_directory =
      checkpoint.origin == CompletedCheckpoint::Origin::kOwn && !snapshot.directory.empty();
  if (restorable && !is_in_own_directory) *point.mutable_metadata() = snapshot.metadata;
  return point;
}

CompletedCheckpoint RecallPoint(const proto::RecoveryPoint& point) {
  auto snapshot = std::make_shared<state::StoredSnapshot>(
      state::StoredSnapshot{point.directory(), point.metadata()});
  snapshot->metadata.set_checkpoint_id(point.checkpoint_id());
  return {.snapshot = snapshot,
          .origin = static_cast<CompletedCheckpoint::Origin>(point.origin()),
          .commit_only = point.commit_only(),
          .files = state::ReferencedFiles(*snapshot)};
}

std::vector<CompletedCheckpoint> LoadRecoveryPoints(const Environment& environment,
                                                    const proto::JobRecord& record,
                                                    const std::string& job_directory,
                                                    bool needs_latest) {
  FileSystem& files = environment.files;
  std::vector<CompletedCheckpoint> points;
  // The latest first: if storage is away, all seem to be missing.
  for (int i = record.recovery_points_size() - 1; i >= 0; --i) {
    const proto::RecoveryPoint& point = record.recovery_points(i);
    CompletedCheckpoint checkpoint = RecallPoint(point);
    try {
      if (!point.has_metadata()) {
        checkpoint.snapshot =
            std::make_shared<state::StoredSnapshot>(state::LoadSnapshot(files, point.directory()));
        checkpoint.files = state::ReferencedFiles(*checkpoint.snapshot);
      }
      points.insert(points.begin(), std::move(checkpoint));
    } catch (const PermanentError& error) {
      if (needs_latest && points.empty()) throw;
      if (needs_latest) log::Warn("An older checkpoint is no longer retained: {}", error.what());
    }
  }
  if (job_directory.empty()) return points;

  // Higher ids are a later leader's.
  for (const CheckpointId id : ListCheckpoints(files, job_directory)) {
    if (Number(id) > record.reserved_checkpoint_id() ||
        std::ranges::count(points, id, &CompletedCheckpoint::id) > 0) {
      continue;
    }
    environment.ConfirmLeadership();
    RemoveMetadata(files, CheckpointDirectory(job_directory, id));
  }
  return points;
}

std::optional<CompletedCheckpoint> LoadSupersededClaim(FileSystem& files,
                                                       const proto::JobRecord& record) {
  const std::string& directory = record.published_claim();
  if (directory.empty() || std::ranges::count(record.recovery_points(), directory,
                                              &proto::RecoveryPoint::directory) > 0) {
    return std::nullopt;
  }
  try {
    const auto snapshot = std::make_shared<state::StoredSnapshot>(
        state::LoadSnapshot(files, fs::Join(directory, state::kMetadataFile)));
    if (snapshot->metadata.checkpoint_id() != record.first_checkpoint_id()) return std::nullopt;
    return CompletedCheckpoint{.snapshot = snapshot,
                               .origin = CompletedCheckpoint::Origin::kClaimed,
                               .files = state::ReferencedFiles(*snapshot)};
  } catch (const PermanentError&) {
    return std::nullopt;
  }
}

}  // namespace weir::jobmanager
