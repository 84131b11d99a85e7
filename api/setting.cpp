#include "api/setting.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "api/error.h"
#include "api/units.h"

namespace weir {
namespace {

/// Insertions, deletions, replacements and swaps of neighbours; or any number above `limit`.
std::size_t EditDistance(std::string_view a, std::string_view b, std::size_t limit) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
    if (std::ranges::min(row) > limit) return limit + 1;
  }
  return row.back();
}

}  // namespace

std::string DidYouMean(std::string_view word, std::span<const std::string> candidates) {
  constexpr std::size_t kLongestWord = 256;  // The time grows with its square.
  if (word.size() > kLongestWord) return "";
  const std::string wanted = absl::AsciiStrToLower(std::string(word));
  std::size_t limit = std::clamp<std::size_t>(word.size() / 3, 1, 4);
  const std::string* best = nullptr;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > word.size() + limit || word.size() > candidate.size() + limit) continue;
    const std::size_t distance = EditDistance(wanted, absl::AsciiStrToLower(candidate), limit);
    if (distance < limit || (distance == limit && best == nullptr)) {
      limit = distance;
      best = &candidate;
    }
  }
  return best == nullptr ? "" : fmt::format(" Did you mean '{}'?", *best);
}

const Setting* Setting::Find(std::string_view name) const {
  const auto entries = AsMap();
  const auto found = std::ranges::find(entries, name, &Setting::key);
  return found == entries.end() ? nullptr : &*found;
}

const Setting& Setting::Require(std::string_view name) const {
  const Setting* found = Find(name);
  if (found == nullptr) Fail(fmt::format("'{}' is missing", name));
  return *found;
}

void Setting::AllowOnly(std::span<const std::string_view> names) const {
  for (const Setting& entry : AsMap()) {
    if (std::ranges::find(names, entry.key) != names.end()) continue;
    std::string hint = DidYouMean(entry.key, std::vector<std::string>(names.begin(), names.end()));
    if (hint.empty() && !names.empty()) hint = fmt::format(" Known: {}.", fmt::join(names, ", "));
    entry.Fail("unknown key." + hint);
  }
}

const std::string& Setting::AsText() const {
  if (kind != Kind::kText) Fail("expected a single value, not a list or a map");
  return text;
}

bool Setting::AsBool() const { return AsChoice({"false", "true"}) == 1; }

std::int64_t Setting::AsInt(std::int64_t min, std::int64_t max) const {
  std::int64_t value = 0;
  if (!absl::SimpleAtoi(AsText(), &value) || value < min || value > max) {
    Fail(fmt::format("expected a whole number from {} to {}, not '{}'", min, max, text));
  }
  return value;
}

Duration Setting::AsDuration(Duration min) const {
  const bool negative = AsText().starts_with('-');
  Duration value{};
  try {
    value = negative ? -ParseDuration(std::string_view(text).substr(1)) : ParseDuration(text);
  } catch (const UsageError& error) {
    Fail(error.what());
  }
  if (value < min) Fail(fmt::format("must be at least {}, not '{}'", FormatDuration(min), text));
  return value;
}

Millis Setting::AsMillis(Millis min) const {
  const Duration value = AsDuration(std::max(min, duration_cast<Millis>(Duration::min())));
  if (value % Millis(1) != Duration::zero()) {
    Fail(fmt::format("'{}' is not a whole number of milliseconds", text));
  }
  return duration_cast<Millis>(value);
}

std::size_t Setting::AsChoice(std::initializer_list<std::string_view> choices) const {
  const std::vector<std::string> names(choices.begin(), choices.end());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (absl::EqualsIgnoreCase(AsText(), names[i])) return i;
  }
  Fail(fmt::format("expected one of {}, not '{}'.{}", fmt::join(names, ", "), text,
                   DidYouMean(text, names)));
}

std::span<const Setting> Setting::AsList() const {
  return kind == Kind::kList ? std::span(children) : std::span(this, 1);
}

std::span<const Setting> Setting::AsMap() const {
  if (kind != Kind::kMap) Fail("expected a map of 'key: value' entries");
  return children;
}

void Setting::Fail(std::string_view problem) const {
  const std::string place = line == 0 ? file : fmt::format("{}:{}", file, line);
  throw UsageError(fmt::format("{}: {}{}{}", place, key, key.empty() ? "" : ": ", problem));
}

}  // namespace weir
