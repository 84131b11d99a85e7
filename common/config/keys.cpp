#include "common/config/keys.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "api/error.h"
#include "api/setting.h"
#include "common/config/declaration.h"
#include "common/config/options/checkpoint_options.h"
#include "common/config/options/daemon_options.h"
#include "common/config/options/job_options.h"
#include "common/config/values.h"
#include "common/secrets.h"

namespace weir::config {
namespace {

bool Matches(std::string_view pattern, std::string_view key) {
  return fnmatch(std::string(pattern).c_str(), std::string(key).c_str(), 0) == 0;
}

struct Index {
  std::multimap<std::string_view, const Declaration*> spellings;
  std::vector<const Declaration*> patterns;

  void Add(const Section& section) {
    for (const Declaration& option : section.options) {
      if (option.key.find('*') != std::string_view::npos) {
        patterns.push_back(&option);
      } else {
        spellings.emplace(option.key, &option);
      }
      for (std::string_view old_key : Words(option.old_keys)) spellings.emplace(old_key, &option);
    }
  }
};

const Index& TheIndex() {
  static const Index kIndex = [] {
    Index index;
    for (const Section* section : OptionSections()) index.Add(*section);
    for (const Section& section : UnsupportedSections()) index.Add(section);
    return index;
  }();
  return kIndex;
}

std::string Suggestion(std::string_view key) {
  std::vector<std::string> candidates;
  for (const auto& [spelling, option] : TheIndex().spellings) candidates.emplace_back(spelling);
  for (const IgnoredGroup& group : IgnoredGroups()) {
    for (std::string_view ignored : Words(group.keys)) {
      if (ignored.find('*') == ignored.npos) candidates.emplace_back(ignored);
    }
  }
  return DidYouMean(key, candidates);
}

void RefuseUnsupported(const Configuration& configuration, bool daemon_only) {
  for (const auto& [key, value] : configuration.entries()) {
    for (const Declaration* option : FindDeclarations(key)) {
      if (option->status != Status::kRefused || value == option->default_value) continue;
      if (daemon_only && option->scope != Scope::kDaemon) continue;
      throw UsageError(fmt::format("{}: '{}' is not supported yet", key, value));
    }
  }
}

void RequireUsableBackend(const Configuration& configuration) {
  const std::string backend = configuration.Get(kStateBackend);
  if (backend != "rocksdb" && backend != "forst") return;
  const auto style =
      configuration.entries().find(fmt::format("state.backend.{}.compaction.style", backend));
  if (style == configuration.entries().end()) return;
  const auto refuse = [&](std::string_view why) {
    throw UsageError(fmt::format("{}: '{}' {}", style->first, style->second, why));
  };
  if (style->second == "FIFO") refuse("would delete old state");
  if (style->second == "NONE") refuse("would let files pile up without end");
}

template <typename T>
void RequireOrder(const Configuration& configuration, const Option<T>& less,
                  const Option<T>& more) {
  if (configuration.Get(less) > configuration.Get(more)) {
    throw UsageError(
        fmt::format("{} must not be above {}", less.declaration.key, more.declaration.key));
  }
}

}  // namespace

Sections OptionSections() {
  Sections all;
  for (const Sections& part :
       {DaemonSections(), JobSections(), CheckpointSections(), RocksDbSections(),
        ChangelogSections(), HighAvailabilitySections(), SecuritySections()}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

std::vector<const Declaration*> FindDeclarations(std::string_view key) {
  const Index& index = TheIndex();
  std::vector<const Declaration*> found;
  for (auto [it, end] = index.spellings.equal_range(key); it != end; ++it) {
    found.push_back(it->second);
  }
  for (const Declaration* pattern : index.patterns) {
    if (found.empty() && Matches(pattern->key, key)) found.push_back(pattern);
  }
  return found;
}

KeyKind Classify(std::string_view key) {
  if (const auto options = FindDeclarations(key); !options.empty()) {
    return options.front()->scope == Scope::kJob ? KeyKind::kJob : KeyKind::kDaemon;
  }
  for (const IgnoredGroup& group : IgnoredGroups()) {
    for (std::string_view pattern : Words(group.keys)) {
      if (Matches(pattern, key)) return KeyKind::kIgnored;
    }
  }
  return KeyKind::kUnknown;
}

bool IsOldKey(std::string_view key) {
  const auto found = TheIndex().spellings.find(key);
  return found != TheIndex().spellings.end() && found->second->key != key;
}

bool IsSecret(std::string_view key) {
  if (key.starts_with("security.") && key.ends_with(".token-file")) return false;
  const std::string lower = absl::AsciiStrToLower(std::string(key));
  return std::ranges::any_of(
      Words("*passw* *secret* *token* *credential* *access?key* *account?key* *api?key* *apikey* "
            "*service?key* *private?key* *encryption?key* *auth?params* *basic?auth* "
            "*authorization* *jaas?config* "
            "*http?headers* env.java.* containerized.*"),
      [&](std::string_view pattern) { return Matches(pattern, lower); });
}

std::string Masked(std::string_view key, const std::string& value) {
  return IsSecret(key) ? kMask : HideUrlPasswords(value);
}

std::string WarningFor(std::string_view key) {
  if (Classify(key) == KeyKind::kUnknown) {
    return fmt::format("unknown key '{}'.{}", key, Suggestion(key));
  }
  const auto options = FindDeclarations(key);
  if (options.empty() || options.front()->status != Status::kWarns) return {};
  return fmt::format("'{}' is not supported yet, and has no effect", key);
}

std::string WarningForJob(std::string_view key) {
  if (Classify(key) != KeyKind::kDaemon) return WarningFor(key);
  return fmt::format("'{}' is read when a daemon starts, and has no effect in a job", key);
}

void RequireSupported(const Configuration& configuration) {
  RefuseUnsupported(configuration, /*daemon_only=*/false);
  RequireUsableBackend(configuration);
  RequireOrder(configuration, kMinSegmentSize, kSegmentSize);
  if (configuration.Find(kRestartStrategy).value_or("exponential-delay") == "exponential-delay") {
    RequireOrder(configuration, kExponentialInitialBackoff, kExponentialMaxBackoff);
  }
}

void RequireSupportedByDaemon(const Configuration& configuration) {
  RefuseUnsupported(configuration, /*daemon_only=*/true);
  RequireOrder(configuration, kHeartbeatInterval, kHeartbeatTimeout);
  RequireHighAvailabilityUsable(configuration);
  RequireSecurityUsable(configuration);
}

}  // namespace weir::config
