#pragma once

#include <string>
#include <string_view>

#include "common/config/configuration.h"

/// Questions about keys, in any spelling.
namespace weir::config {

enum class KeyKind {
  kJob,      ///< A job may set it; in the cluster's file it is every job's default.
  kDaemon,   ///< Read when a daemon starts, so a job cannot change it.
  kIgnored,  ///< Flink's, with no meaning here.
  kUnknown,
};

KeyKind Classify(std::string_view key);

/// Whether it is an earlier name of an option. Where both are written, the current name wins.
bool IsOldKey(std::string_view key);

/// Whether its value must be kept out of logs, REST and checkpoint metadata.
bool IsSecret(std::string_view key);
/// As much of `value` as may be shown.
std::string Masked(std::string_view key, const std::string& value);

/// What to tell someone who sets `key`: that it is unknown, with a suggestion, or has no effect
/// yet. Empty if there is nothing to say.
std::string WarningFor(std::string_view key);
/// As WarningFor, but also for a daemon's key, which has no effect in a job.
std::string WarningForJob(std::string_view key);

/// Throws UsageError, naming the key, if a job with these settings would use something that is not
/// supported yet, or if they contradict each other.
void RequireSupported(const Configuration& configuration);
/// The same for a daemon. A job's options are left to the job, which may override them.
void RequireSupportedByDaemon(const Configuration& configuration);
/// Its parts, each beside the options that it checks.
void RequireHighAvailabilityUsable(const Configuration& configuration);
void RequireSecurityUsable(const Configuration& configuration);

/// Sets every (key, value) of `entries`, over `base`. Throws as Configuration::Set does.
template <typename Map>
Configuration FromEntries(const Map& entries, Configuration base = {}) {
  for (const bool old : {true, false}) {
    for (const auto& [key, value] : entries) {
      if (IsOldKey(key) == old) base.Set(key, value);
    }
  }
  return base;
}

}  // namespace weir::config
