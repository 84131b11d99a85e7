#include "operators/connectors/formats/timestamp_pattern.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/error.h"
#include "operators/expression/text.h"

namespace weir::operators {
namespace {

/// The first millisecond of the year 0, and the last of the year 9999.
constexpr double kEarliestMillis = -62'167'219'200'000;
constexpr double kLatestMillis = 253'402'300'799'999;

std::string_view TranslateLetters(std::string_view run) {
  switch (run.front()) {
    case 'y':
    case 'u':
      return run.size() == 2 ? "%y" : "%E4Y";
    case 'M':
      return run.size() <= 2 ? "%m" : "%b";
    case 'd':
      return "%d";
    case 'E':
      return "%a";
    case 'H':
      return "%H";
    case 'h':
      return "%I";
    case 'a':
      return "%p";
    case 'm':
      return "%M";
    case 's':
      return "%S";
    case 'S':
      return "%E*f";
    case 'X':
    case 'x':
    case 'Z':
      return "%Ez";
    default:
      throw UsageError(fmt::format(
          "'{}' is not one of the letters y M d E H h a m s S X Z; put other text in single quotes",
          run));
  }
}

std::string TranslateJava(std::string_view pattern) {
  std::string format;
  std::string letters;
  for (bool quoted = false; !pattern.empty();) {
    const char c = pattern.front();
    std::size_t size = 1;
    if (pattern.starts_with("''")) {
      format += c;
      size = 2;
    } else if (c == '\'') {
      quoted = !quoted;
    } else if (quoted || !absl::ascii_isalpha(c)) {
      format += c;
    } else {
      size = std::min(pattern.find_first_not_of(c), pattern.size());
      format += TranslateLetters(pattern.substr(0, size));
      letters += c;
    }
    pattern.remove_prefix(size);
  }
  const auto has = [&](const char* any) { return letters.find_first_of(any) != std::string::npos; };
  if (!has("yu") || !has("M")) {
    throw UsageError("a pattern needs a year (yyyy) and a month (MM; mm is the minute)");
  }
  if (has("h") != has("a")) throw UsageError("write HH for hours to 23, or hh with a for AM or PM");
  return format;
}

std::optional<Timestamp> ParseWith(const std::string& format, std::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(format, {text.data(), text.size()}, &time, nullptr)) return std::nullopt;
  // Abseil also reads `infinite-future`, and years of any length and sign.
  const double millis = absl::ToDoubleMilliseconds(time - absl::UnixEpoch());
  if (millis < kEarliestMillis || millis > kLatestMillis) return std::nullopt;
  return absl::ToUnixMillis(time);
}

std::optional<Timestamp> ParseUnambiguous(std::string_view text) {
  for (const char* date : {"%E4Y/%m/%d", "%E4Y-%m-%d", "%E4Y.%m.%d", "%d %b %E4Y", "%d-%b-%E4Y",
                           "%b %d, %E4Y", "%b %d %E4Y"}) {
    for (const char* time :
         {" %H:%M:%E*S", "", " %H:%M", " %H:%M:%E*S %Ez", " %I:%M:%S %p", " %I:%M %p"}) {
      if (const auto parsed = ParseWith(std::string(date) + time, text)) return parsed;
    }
  }
  return std::nullopt;
}

}  // namespace

TimestampPattern::TimestampPattern(std::string written) : written_(std::move(written)) {
  if (written_ == "epoch-seconds") {
    millis_per_unit_ = 1000;
  } else if (written_ == "epoch-millis") {
    millis_per_unit_ = 1;
  } else {
    format_ = written_.find('%') == std::string::npos ? TranslateJava(written_) : written_;
  }
}

std::optional<Timestamp> TimestampPattern::Parse(std::string_view text) const {
  if (!format_.empty()) return ParseWith(format_, text);
  if (millis_per_unit_ != 0) {
    const double millis = expression::ParseDouble(text).value_or(NAN) * millis_per_unit_;
    if (!(std::abs(millis) <= kLatestMillis)) return std::nullopt;
    return std::llround(millis);
  }
  const auto standard = expression::ParseTimestamp(text);
  return standard ? standard : ParseUnambiguous(text);
}

}  // namespace weir::operators
