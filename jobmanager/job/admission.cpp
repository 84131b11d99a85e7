#include "jobmanager/job/admission.h"

#include <set>
#include <utility>

#include "api/error.h"
#include "common/config/keys.h"
#include "common/fs/path.h"
#include "common/log.h"
#include "jobmanager/checkpoint/directory.h"
#include "state/snapshot/assignment.h"
#include "state/snapshot/compatibility.h"

namespace weir::jobmanager {
namespace {

/// Wrong credentials or a missing bucket would otherwise show only as restarts, or at the first
/// savepoint. Local paths are left alone, since only the TaskManagers need to see them.
void RequireReachable(FileSystem& files, const proto::JobGraph& graph,
                      const JobSettings& settings) {
  std::set<std::string> paths = {settings.savepoint_directory, settings.working_root};
  for (const proto::OperatorNode& node : graph.operators()) {
    for (const proto::Setting& option : node.options().children()) {
      if (option.key() == "path") paths.insert(option.text());
    }
  }
  for (const std::string& path : paths) {
    if (fs::IsRemote(path)) files.Stat(path);
  }
}

CompletedCheckpoint LoadStartingPoint(FileSystem& files, const Submission& submission,
                                      const RecoverySettings& recovery) {
  auto snapshot =
      std::make_shared<state::StoredSnapshot>(state::LoadSnapshot(files, recovery.path));
  for (const std::string& dropped : state::CheckRestorable(snapshot->metadata, submission.graph,
                                                           recovery.ignore_unclaimed_state)) {
    log::About{submission.job_id}.Warn("{}", dropped);
  }
  proto::Metadata needed = snapshot->metadata;
  if (std::cmp_equal(recovery.without_channel_state, needed.checkpoint_id())) {
    state::DropInFlight(needed);
  }
  state::RequireWholeFiles(files, snapshot->directory, needed);
  using enum CompletedCheckpoint::Origin;
  return {.snapshot = snapshot,
          .origin = recovery.claim ? kClaimed : kBorrowed,
          .files = state::ReferencedFiles(*snapshot)};
}

}  // namespace

void Admission::Prepare(FileSystem& files) {
  configuration = config::FromEntries(submission.graph.config());
  const JobSettings settings(configuration);
  RequireReachable(files, submission.graph, settings);
  if (!settings.recovery.path.empty()) {
    start_from = LoadStartingPoint(files, submission, settings.recovery);
  }
  if (const std::string& root = settings.changelog.root;
      !root.empty() && root != settings.checkpoints.directory) {
    CreateLogDirectory(files, settings.changelog.DirectoryOfJob(submission.job_id));
  }
  const std::string directory = settings.checkpoints.DirectoryOfJob(submission.job_id);
  if (directory.empty()) return;
  RequireUnused(files, directory);
  if (settings.checkpoints.interval) CreateLayout(files, directory);
}

// A job that claims a snapshot will delete it, so no other may be using it.
std::exception_ptr Admission::FindConflict(std::span<const std::unique_ptr<Job>> jobs) const {
  if (!start_from) return nullptr;
  const std::string& directory = start_from->snapshot->directory;
  const auto refuse = [&](const Job& job, std::string_view relation) {
    return std::make_exception_ptr(
        Error(fmt::format("job {} {} {}", job.id(), relation, directory)));
  };
  for (const auto& job : jobs) {
    if (job->has_ended()) continue;
    if (job->claimed_directory() == directory) return refuse(*job, "has claimed, and will delete,");
    if (start_from->origin == CompletedCheckpoint::Origin::kClaimed &&
        (job->Needs(directory) ||
         fs::Parent(directory) == job->settings().checkpoints.DirectoryOfJob(job->id()))) {
      return refuse(*job, "is running, so no other can claim");
    }
  }
  return nullptr;
}

}  // namespace weir::jobmanager
