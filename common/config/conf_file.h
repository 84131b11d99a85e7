#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/configuration.h"

namespace weir::config {

/// One setting as it was written.
struct Entry {
  std::string key;
  std::string value;
  std::string place;  ///< `file:line`, or `-D`.
};

/// What a file holds, before any key or value is looked at.
struct ConfFile {
  std::vector<Entry> entries;  ///< One for each spelling of a key.
  std::vector<std::string> warnings;
};

/// Reads `key: value` lines if the name is flink-conf.yaml or flink-conf.yml, and else YAML.
/// Throws UsageError, naming the file and line.
ConfFile ReadConfFile(const std::filesystem::path& path);

/// The file that `conf`, a file or a directory, names. If it is empty the directory is
/// WEIR_CONF_DIR, FLINK_CONF_DIR or the installed one: conf/ beside bin/, or etc/weir beside usr/.
/// If there is none the result is empty.
std::filesystem::path FindConfFile(std::string_view conf);

struct Loaded {
  Configuration configuration;
  std::vector<std::string> warnings;  ///< Each names its place.
};

/// Reads `file`, unless it is empty, then the environment, then each `key=value` of `overrides`.
/// Throws UsageError, naming the file, line and key.
Loaded Load(const std::filesystem::path& file, std::span<const std::string> overrides = {});

/// The halves of the `key=value` that follows `flag` on a command line. Throws UsageError.
std::pair<std::string, std::string> SplitSetting(std::string_view flag, const std::string& text);

/// The directory that holds the running program.
std::filesystem::path ProgramDirectory();

}  // namespace weir::config
