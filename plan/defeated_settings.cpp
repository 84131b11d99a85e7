#include <fmt/core.h>

#include "common/config/declaration.h"
#include "common/config/keys.h"
#include "common/config/options/checkpoint_options.h"
#include "common/config/options/job_options.h"
#include "plan/plan.h"

namespace weir::plan {

std::vector<std::string> DefeatedSettings(const proto::JobGraph& graph) {
  using namespace config;
  const Configuration settings = FromEntries(graph.config());
  std::vector<std::string> lines;
  const auto warn = [&](std::string_view key, std::string_view why) {
    lines.push_back(fmt::format("{} has no effect, because {}", key, why));
  };

  if (settings.Get(kCheckpointRetention) != "NO_EXTERNALIZED_CHECKPOINTS" &&
      (settings.Find(kCheckpointDir).value_or("").empty() ||
       settings.Find(kCheckpointStorage) == "jobmanager")) {
    warn(kCheckpointRetention.declaration.key,
         fmt::format("checkpoints stay in the JobManager's memory; see {}",
                     kCheckpointDir.declaration.key));
  }
  const bool unaligned = settings.Get(kUnalignedCheckpoints);
  if (unaligned && settings.Get(kCheckpointMode) != "EXACTLY_ONCE") {
    warn(kUnalignedCheckpoints.declaration.key, "the mode is AT_LEAST_ONCE");
  }
  if (!unaligned && settings.Get(kAlignedCheckpointTimeout) > Duration::zero()) {
    warn(kAlignedCheckpointTimeout.declaration.key,
         fmt::format("{} is off", kUnalignedCheckpoints.declaration.key));
  }
  if (settings.Get(kMaxConcurrentCheckpoints) > 1 &&
      settings.Get(kCheckpointMinPause) > Duration::zero()) {
    warn(kMaxConcurrentCheckpoints.declaration.key,
         fmt::format("{} is set", kCheckpointMinPause.declaration.key));
  }
  // A job that names its strategy may well inherit the cluster's settings for another.
  for (const auto& [key, value] : settings.entries()) {
    if (settings.IsSet(kRestartStrategy) || !key.starts_with("restart-strategy.")) continue;
    if (key.starts_with("restart-strategy.exponential-delay.") &&
        settings.IsSet(kCheckpointInterval)) {
      continue;
    }
    warn(key, fmt::format("{} is not set", kRestartStrategy.declaration.key));
  }
  return lines;
}

}  // namespace weir::plan
