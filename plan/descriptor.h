#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/setting.h"
#include "common/config/configuration.h"

namespace weir {
class LibraryStore;
}

namespace weir::plan {

/// The longest descriptor, before and after parameters and aliases are filled in.
inline constexpr std::size_t kMaxDescriptorBytes = std::size_t{1} << 20;

struct LoadOptions {
  /// What messages call the text.
  std::string file = "descriptor";
  /// `--param` values, which replace the descriptor's defaults. One that it lacks is refused.
  std::map<std::string, std::string> parameters;
  /// Where a relative `path` starts; this process's working directory if empty.
  std::string working_directory;
};

/// An entry of `libraries`: a local file, or one that a JobManager was given.
struct LibraryEntry {
  Setting place;
  std::string name;
  std::string path;    ///< Empty if it was written with its `sha256`.
  std::string sha256;  ///< Empty until a local file is imported.
};

/// A job descriptor (docs/jobs.md) with its parameters filled in and its paths absolute.
/// A value; copy it freely. Everything here throws UsageError, naming the file, line and key.
class Descriptor {
 public:
  /// Reads YAML or JSON. The operators are checked later, by Plan.
  static Descriptor Load(std::string_view text, const LoadOptions& options = {});

  /// `-D key=value`: wins over the descriptor.
  void SetConfig(std::string_view key, std::string_view value);
  /// `-p`: the parallelism of operators that state none.
  void SetParallelism(std::uint32_t parallelism);
  /// Copies the local files among its libraries to `store`. From then on it names them by content.
  void ImportLibraries(LibraryStore& store);
  const std::vector<LibraryEntry>& libraries() const { return libraries_; }

  /// JSON for `POST /jobs`, which Load reads as the same job in any working directory.
  /// It holds the job's `config`, so it may hold secrets.
  std::string Serialize() const;
  /// A line for each key, in `config` or from SetConfig, that is unknown or has no effect.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// The document with only its `operators`.
  const Setting& root() const { return root_; }
  /// The job's own settings, which include its name and parallelism.
  const config::Configuration& config() const { return config_; }

 private:
  Descriptor() = default;
  void ReadLibraries(const Setting& section);
  void ReadConfig(const Setting& section);
  void ReadShorthands();
  void SetConfig(std::string_view key, std::string_view value, const std::string& place);

  std::string working_directory_;
  Setting root_;
  config::Configuration config_;
  std::vector<LibraryEntry> libraries_;
  std::vector<std::string> warnings_;
};

}  // namespace weir::plan
