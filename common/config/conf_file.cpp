#include "common/config/conf_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/error.h"
#include "common/config/declaration.h"
#include "common/config/environment.h"
#include "common/config/keys.h"
#include "common/variable.h"

namespace weir::config {
namespace {

namespace stdfs = std::filesystem;

stdfs::path FindIn(const stdfs::path& directory) {
  stdfs::path found;
  for (const char* name : {"flink-conf.yaml", "flink-conf.yml", "config.yaml"}) {
    if (!stdfs::exists(directory / name)) continue;
    // Flink's releases disagree on which they would read.
    if (!found.empty()) {
      throw UsageError(fmt::format("{} holds both {} and {}; name one with --conf",
                                   directory.string(), found.filename().string(), name));
    }
    found = directory / name;
  }
  if (found.empty()) {
    throw UsageError(fmt::format("{} holds no flink-conf.yaml or config.yaml", directory.string()));
  }
  return found;
}

bool HasVariable(const Entry& entry) { return entry.value.find("${") != std::string::npos; }

/// Applies settings of one precedence, among which a current key beats an old one.
void Apply(std::vector<Entry> entries, Loaded& loaded) {
  for (const Entry& entry : entries) {
    std::string warning = WarningFor(entry.key);
    if (warning.empty() && HasVariable(entry) && Classify(entry.key) != KeyKind::kIgnored) {
      warning = fmt::format("variables are not expanded in the value of '{}'", entry.key);
    }
    if (!warning.empty()) loaded.warnings.push_back(fmt::format("{}: {}", entry.place, warning));
  }

  std::ranges::stable_partition(entries, [](const Entry& entry) { return IsOldKey(entry.key); });
  std::map<std::string_view, const Entry*> setters;
  for (const Entry& entry : entries) {
    try {
      loaded.configuration.Set(entry.key, entry.value);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}{}", entry.place, error.what(),
                                   HasVariable(entry) ? ". Variables are not expanded" : ""));
    }
    for (const Declaration* option : FindDeclarations(entry.key)) {
      const Entry* loser = std::exchange(setters[option->key], &entry);
      if (loser && IsOldKey(loser->key) && loser->key != entry.key && loser->value != entry.value) {
        loaded.warnings.push_back(fmt::format("{}: '{}' is overridden by '{}' at {}", loser->place,
                                              loser->key, entry.key, entry.place));
      }
    }
  }
}

}  // namespace

stdfs::path FindConfFile(std::string_view conf) {
  stdfs::path path = conf;
  if (path.empty()) path = FromEnvironment({"WEIR_CONF_DIR", "FLINK_CONF_DIR"});
  if (path.empty()) {
    const stdfs::path prefix = ProgramDirectory().parent_path();
    path = prefix.filename() == "usr" ? prefix.parent_path() / "etc/weir" : prefix / "conf";
    if (!stdfs::exists(path)) return {};
  }
  return stdfs::is_directory(path) ? FindIn(path) : path;
}

Loaded Load(const stdfs::path& file, std::span<const std::string> overrides) {
  Loaded loaded;
  if (!file.empty()) {
    ConfFile read = ReadConfFile(file);
    loaded.warnings = std::move(read.warnings);
    Apply(std::move(read.entries), loaded);
  }
  Apply(ReadEnvironment(), loaded);
  std::vector<Entry> entries;
  for (const std::string& setting : overrides) {
    auto [key, value] = SplitSetting("-D", setting);
    entries.push_back({std::move(key), std::move(value), "-D"});
  }
  Apply(std::move(entries), loaded);
  return loaded;
}

std::pair<std::string, std::string> SplitSetting(std::string_view flag, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == text.npos || equals == 0) {
    throw UsageError(fmt::format("{} {}: expected key=value", flag, text));
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

stdfs::path ProgramDirectory() { return stdfs::read_symlink("/proc/self/exe").parent_path(); }

}  // namespace weir::config
