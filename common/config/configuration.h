#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace weir::config {

struct Declaration;

/// A typed handle on an option's one declaration. They are in options/. Each has a default
/// unless its comment says "optional"; read those with Find.
template <typename T>
struct Option {
  const Declaration& declaration;
};

/// Checked settings under their current key names. A value; copy it freely.
///
/// T is bool, std::int64_t (numbers, and sizes in bytes), double, Duration or std::string. An
/// enum is a string in its declared spelling.
class Configuration {
 public:
  /// Takes any spelling of a key. Throws UsageError, naming the key, for a bad value.
  void Set(std::string_view key, std::string_view value);

  /// What was set, under the option's key or a fallback key, or else its default, if it has one.
  template <typename T>
  std::optional<T> Find(const Option<T>& option) const;
  /// For an option that has a default.
  template <typename T>
  T Get(const Option<T>& option) const;
  template <typename T>
  bool IsSet(const Option<T>& option) const;

  /// Everything that was set. Passing each entry to Set gives an equal Configuration.
  const std::map<std::string, std::string, std::less<>>& entries() const { return entries_; }

 private:
  std::map<std::string, std::string, std::less<>> entries_;
};

}  // namespace weir::config
