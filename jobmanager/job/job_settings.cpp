#include "jobmanager/job/job_settings.h"

#include <algorithm>

#include "api/error.h"
#include "common/config/options/changelog_options.h"
#include "common/config/options/checkpoint_options.h"
#include "common/config/options/forst_options.h"
#include "common/config/options/ha_options.h"
#include "common/config/options/job_options.h"
#include "common/fs/path.h"
#include "state/storage/layout.h"

namespace weir::jobmanager {
namespace {

using config::Configuration;

std::string ReadPath(const Configuration& from, const config::Option<std::string>& option) {
  const std::string path = from.Find(option).value_or("");
  return path.empty() ? path : fs::Normalize(path);
}

CheckpointSettings::Retention ReadRetention(const Configuration& from) {
  using enum CheckpointSettings::Retention;
  const std::string name = from.Get(config::kCheckpointRetention);
  if (name == "RETAIN_ON_CANCELLATION") return kOnFailureAndCancellation;
  return name == "DELETE_ON_CANCELLATION" ? kOnFailure : kNone;
}

std::string ReadCheckpointDirectory(const Configuration& from) {
  const auto storage = from.Find(config::kCheckpointStorage);
  if (storage == "jobmanager") return "";
  std::string directory = ReadPath(from, config::kCheckpointDir);
  if (storage && directory.empty()) {
    throw UsageError(
        "execution.checkpointing.storage is filesystem, so execution.checkpointing.dir must be "
        "set");
  }
  return directory;
}

CheckpointSettings ReadCheckpoints(const Configuration& from) {
  CheckpointSettings settings;
  settings.interval = from.Find(config::kCheckpointInterval);
  settings.min_pause = from.Get(config::kCheckpointMinPause);
  settings.timeout = from.Get(config::kCheckpointTimeout);
  // A pause between checkpoints rules out their overlapping.
  settings.max_concurrent =
      settings.min_pause > Duration::zero() ? 1 : from.Get(config::kMaxConcurrentCheckpoints);
  settings.tolerable_failures = from.Get(config::kTolerableFailedCheckpoints);
  settings.retained = std::max<std::int64_t>(from.Get(config::kRetainedCheckpoints), 1);
  settings.retention = ReadRetention(from);
  settings.exactly_once = from.Get(config::kCheckpointMode) == "EXACTLY_ONCE";
  settings.unaligned = settings.exactly_once && from.Get(config::kUnalignedCheckpoints);
  settings.aligned_timeout = from.Get(config::kAlignedCheckpointTimeout);
  settings.incremental = config::IsIncremental(from);
  settings.debloat = from.Get(config::kDebloatEnabled);
  settings.directory = ReadCheckpointDirectory(from);
  return settings;
}

ChangelogSettings ReadChangelog(const Configuration& from) {
  ChangelogSettings settings{from.Get(config::kChangelogEnabled),
                             from.Get(config::kMaterializeInterval)};
  const auto storage = from.Find(config::kChangelogStorage);
  if (!settings.enabled || storage == "memory") return settings;
  const std::string checkpoints = ReadCheckpointDirectory(from);
  if (!storage && checkpoints.empty()) return settings;
  const std::string base = ReadPath(from, config::kChangelogBasePath);
  settings.root = base.empty() ? checkpoints : base;
  if (settings.root.empty()) {
    throw UsageError(
        "state.changelog.storage is filesystem and checkpoints go to no directory, so "
        "state.changelog.dstl.dfs.base-path must be set");
  }
  return settings;
}

std::string ReadWorkingRoot(const Configuration& from) {
  const std::string primary = from.Get(config::kForStPrimaryDir);
  if (from.Get(config::kStateBackend) != "forst" || primary == "local-dir") return "";
  if (primary == "checkpoint-dir") return ReadCheckpointDirectory(from);
  return ReadPath(from, config::kForStPrimaryDir);
}

}  // namespace

std::string ChangelogSettings::DirectoryOfJob(const std::string& job_id) const {
  return root.empty() ? "" : fs::Join(fs::Join(root, job_id), state::kChangelogDirectory);
}

std::string JobSettings::MaterializationDirectoryOfJob(const std::string& job_id) const {
  const std::string directory = checkpoints.DirectoryOfJob(job_id);
  return directory.empty() ? "" : fs::Join(directory, state::kTaskOwnedDirectory);
}

std::set<std::string> JobSettings::TaskDirectoriesOfJob(const std::string& job_id) const {
  std::set<std::string> directories = {WorkingDirectoryOfJob(job_id),
                                       changelog.DirectoryOfJob(job_id)};
  if (changelog.enabled) directories.insert(MaterializationDirectoryOfJob(job_id));
  directories.erase("");
  return directories;
}

std::string JobSettings::WorkingDirectoryOfJob(const std::string& job_id) const {
  return working_root.empty()
             ? ""
             : fs::Join(fs::Join(working_root, job_id), state::kTaskOwnedDirectory);
}

std::string CheckpointSettings::DirectoryOfJob(const std::string& job_id) const {
  return directory.empty() ? "" : fs::Join(directory, job_id);
}

JobSettings::JobSettings(const Configuration& configuration)
    : checkpoints(ReadCheckpoints(configuration)),
      changelog(ReadChangelog(configuration)),
      recovery{.path = ReadPath(configuration, config::kRecoveryPath),
               .claim = configuration.Get(config::kClaimMode) == "CLAIM",
               .ignore_unclaimed_state = configuration.Get(config::kIgnoreUnclaimedState),
               .reset_watermarks = configuration.Get(config::kResetWatermarks),
               .without_channel_state = configuration.Get(config::kRecoverWithoutChannelState)},
      savepoint_directory(configuration.Find(config::kSavepointDir).value_or("")),
      state_backend(configuration.Get(config::kStateBackend)),
      working_root(ReadWorkingRoot(configuration)),
      slot_timeout(configuration.Get(config::kSlotRequestTimeout)),
      restarts_regions(configuration.Get(config::kFailoverStrategy) == "region"),
      checkpoint_history_size(configuration.Get(config::kCheckpointHistorySize)),
      failure_history_size(configuration.Get(config::kExceptionHistorySize)) {}

}  // namespace weir::jobmanager
