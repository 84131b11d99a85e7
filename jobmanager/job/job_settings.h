#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "api/time.h"
#include "common/config/configuration.h"

namespace weir::jobmanager {

struct CheckpointSettings {
  enum class Retention { kNone, kOnFailure, kOnFailureAndCancellation };

  std::optional<Duration> interval;
  Duration min_pause{};
  Duration timeout{};
  std::size_t max_concurrent = 1;
  std::uint64_t tolerable_failures = 0;
  std::size_t retained = 1;
  Retention retention = Retention::kNone;
  bool exactly_once = true;
  bool unaligned = false;
  Duration aligned_timeout{};
  bool incremental = false;
  bool debloat = false;
  /// Holds a directory for each job. Empty if checkpoints stay in the JobManager's memory.
  std::string directory;

  /// Empty if `directory` is.
  std::string DirectoryOfJob(const std::string& job_id) const;
};

struct ChangelogSettings {
  bool enabled = false;
  Duration materialize_interval{};
  /// Holds a directory for each job's log. Empty if the log stays in memory.
  std::string root;

  /// Empty if `root` is.
  std::string DirectoryOfJob(const std::string& job_id) const;
};

struct RecoverySettings {
  /// The snapshot that the job starts from, or empty.
  std::string path;
  bool claim = false;
  bool ignore_unclaimed_state = false;
  bool reset_watermarks = false;
  /// The checkpoint whose in-flight rows a restore drops, or -1.
  std::int64_t without_channel_state = -1;
};

/// What the JobManager reads of a job's configuration.
struct JobSettings {
  /// Throws UsageError, naming the key.
  explicit JobSettings(const config::Configuration& configuration);

  /// Empty if `working_root` is.
  std::string WorkingDirectoryOfJob(const std::string& job_id) const;
  /// Empty if the job's checkpoints stay in memory.
  std::string MaterializationDirectoryOfJob(const std::string& job_id) const;
  /// Wherever the job's tasks write between checkpoints.
  std::set<std::string> TaskDirectoriesOfJob(const std::string& job_id) const;

  CheckpointSettings checkpoints;
  ChangelogSettings changelog;
  RecoverySettings recovery;
  /// The default target of savepoints as it was written, or empty.
  std::string savepoint_directory;
  std::string state_backend;
  /// Holds a directory for each job whose working state is remote. Empty if it is local.
  std::string working_root;
  Duration slot_timeout{};
  /// A failure restarts only the tasks that are connected to the failed one.
  bool restarts_regions = true;
  std::size_t checkpoint_history_size = 0;
  std::size_t failure_history_size = 0;
};

}  // namespace weir::jobmanager
