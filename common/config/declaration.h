#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir::config {

enum class ValueType : std::uint8_t {
  kText,
  kBool,
  kInt,   ///< 32 bits.
  kLong,  ///< 64 bits.
  kDouble,
  kSize,
  kDuration,
  kChoice,
  kChoiceList,
  kPortRange,
};

/// Who reads an option. A job's options may also be in the cluster's file, as its defaults.
enum class Scope : std::uint8_t { kJob, kDaemon };

enum class Status : std::uint8_t {
  kWorks,
  kRefused,  ///< Not supported yet: any value but the default is refused.
  kDormant,  ///< Not supported yet: it tunes a feature that cannot be switched on.
  kWarns,    ///< Not supported yet, and results do not depend on it: setting it draws a warning.
};

/// All that is known of one option. Values are in the option's own syntax; lists are separated by
/// spaces.
struct Declaration {
  std::string_view key;  ///< A `*` stands for any text.
  ValueType type = ValueType::kText;
  std::string_view default_value;
  std::string_view min;
  std::string_view max;
  std::string_view choices;
  bool or_library_name = false;  ///< Any name with a dot is a choice too.
  std::string_view aliases;      ///< Other spellings of values, each as `spelling=value`.
  std::string_view old_keys;
  std::string_view fallback_key;  ///< Another option, read if this one is not set.
  Scope scope = Scope::kJob;
  Status status = Status::kWorks;
  std::string_view description;
};

/// Options under one heading of the reference page.
struct Section {
  std::string_view title;
  std::deque<Declaration> options;  ///< A deque, because handles refer to its elements.

  const Declaration& Add(const Declaration& option) { return options.emplace_back(option); }
};
using Sections = std::vector<const Section*>;

/// The options that have a handle, which is all that work.
Sections OptionSections();
/// Its parts, each declared in the file of that name in options/.
Sections DaemonSections();
Sections JobSections();
Sections CheckpointSections();
Sections RocksDbSections();
Sections ChangelogSections();
Sections HighAvailabilitySections();
Sections SecuritySections();
/// One of those, in forst_options.cpp. Most of its options are twins of `rocksdb`'s.
const Section& ForStSection(const Section& rocksdb);

/// Flink's options that parse but that no code reads yet, by feature.
std::span<const Section> UnsupportedSections();
/// Two of those, each beside the options of its feature that work.
Section UnsupportedHighAvailability();
Section UnsupportedSecurity();

inline Declaration Dormant(std::string_view key, ValueType type, std::string_view old_keys = {}) {
  return {.key = key, .type = type, .old_keys = old_keys, .status = Status::kDormant};
}

/// Flink's keys that mean nothing here.
struct IgnoredGroup {
  std::string_view reason;
  std::string_view keys;  ///< Separated by spaces. A `*` stands for any text.
};
std::span<const IgnoredGroup> IgnoredGroups();

/// The declarations that a spelling sets: none if it is unknown or ignored, and two for a few old
/// keys.
std::vector<const Declaration*> FindDeclarations(std::string_view key);

/// docs/configuration.md.
std::string ReferencePage();

}  // namespace weir::config
