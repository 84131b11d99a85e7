#include "state/changelog/setup.h"

#include <fmt/core.h>

#include "common/config/options/changelog_options.h"
#include "common/config/options/checkpoint_options.h"
#include "common/config/options/forst_options.h"
#include "common/fs/path.h"

namespace weir::state {

ChangelogTuning::ChangelogTuning(const config::Configuration& configuration)
    : periodic(configuration.Get(config::kMaterializePeriodically)),
      interval(configuration.Get(config::kMaterializeInterval)),
      max_failures(configuration.Get(config::kMaterializeMaxFailures)),
      incremental(config::IsIncremental(configuration)),
      inline_threshold_bytes(configuration.Get(config::kInlineThreshold)),
      segment_bytes(configuration.Get(config::kChangelogPersistThreshold)),
      write_buffer_bytes(configuration.Get(config::kChangelogUploadBuffer)),
      max_in_flight_bytes(configuration.Get(config::kChangelogMaxInFlight)),
      max_attempts(configuration.Get(config::kChangelogRetryPolicy) == "none"
                       ? 1
                       : configuration.Get(config::kChangelogMaxAttempts)),
      attempt_delay(configuration.Get(config::kChangelogNextAttemptDelay)) {}

std::string ChangelogSetup::Spell(const std::string& path) const {
  if (path.empty() || path.starts_with("../") || materialization_directory.empty()) return path;
  const std::string parent = fs::Parent(path);
  if (fs::Parent(parent) != fs::Parent(materialization_directory)) return path;
  return fmt::format("../{}/{}", fs::BaseName(parent), fs::BaseName(path));
}

std::string ChangelogSetup::FilePrefix(const std::string& directory, std::string_view kind) const {
  return directory.empty() ? "" : Spell(fs::Join(directory, fmt::format("{}{}-", kind, attempt)));
}

}  // namespace weir::state
