#include "state/changelog/setup.h"

#include <fmt/core.h>

#include "common/config/options/changelog_options.h"
#include "common/config/options/checkpoint_options.h"
#include "common/config/options/forst_options.h"
#include "common/fs/path.h"
#include "state/storage/layout.h"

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
  return RelativeToSnapshot(path, materialization_directory);
}

std::string ChangelogSetup::FilePrefix(const std::string& directory, std::string_view kind) const {
  return directory.empty() ? "" : Spell(fs::Join(directory, fmt::format("{}{}-", kind, attempt)));
}

}  // namespace weir::state
