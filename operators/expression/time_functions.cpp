#include <fmt/core.h>

#include <algorithm>

#include "operators/expression/calendar.h"
#include "operators/expression/functions.h"
#include "operators/expression/kernel.h"
#include "operators/expression/text.h"

namespace weir::expression {
namespace {

using std::int64_t;

constexpr Timestamp kFirstTimestamp = Date{0, 1, 1}.ToDays() * kMillisPerDay;
constexpr Timestamp kLastTimestamp = Date{10'000, 1, 1}.ToDays() * kMillisPerDay - 1;

/// The entry of `table` that `node` names.
template <typename Entry, std::size_t kSize>
const Entry& FindNamed(const Entry (&table)[kSize], const NodePtr& node) {
  const std::string_view name = ConstantText(node, "the unit");
  std::string names;
  for (const Entry& entry : table) {
    if (name == entry.name || name == std::string(entry.name) + "S") return entry;
    names += (names.empty() ? "" : ", ") + std::string(entry.name);
  }
  throw UsageError(fmt::format("unknown unit '{}'; the units are {}", name, names));
}

/// A length of time in one of two measures.
struct Unit {
  std::string_view name;
  int64_t millis = 0;
  int64_t months = 0;
};

constexpr Unit kUnits[] = {
    {"MILLISECOND", 1},
    {"SECOND", kMillisPerSecond},
    {"MINUTE", kMillisPerMinute},
    {"HOUR", kMillisPerHour},
    {"DAY", kMillisPerDay},
    {"WEEK", 7 * kMillisPerDay},
    {"MONTH", 0, 1},
    {"QUARTER", 0, 3},
    {"YEAR", 0, 12},
};

int64_t MonthNumber(Date date) { return date.year * 12 + date.month - 1; }

/// `day` of that month, or its last day if it is shorter.
Timestamp InMonth(int64_t month_number, unsigned day, int64_t time_of_day, Failed& failed) {
  constexpr int64_t kBeyondAnyTimestamp = int64_t{1} << 40;
  month_number = std::clamp(month_number, -kBeyondAnyTimestamp, kBeyondAnyTimestamp);
  Date date{FloorDiv(month_number, 12), static_cast<unsigned>(FloorMod(month_number, 12) + 1)};
  date.day = std::min(day, date.DaysInMonth());
  Timestamp time = 0;
  failed |= __builtin_mul_overflow(date.ToDays(), kMillisPerDay, &time);
  failed |= __builtin_add_overflow(time, time_of_day, &time);
  return time;
}

Timestamp AddUnits(Timestamp time, int64_t count, const Unit& unit, Failed& failed) {
  failed |= __builtin_mul_overflow(count, unit.millis + unit.months, &count);
  if (unit.months == 0) {
    failed |= __builtin_add_overflow(time, count, &time);
    return time;
  }
  const Date date = Date::Of(time);
  failed |= __builtin_add_overflow(MonthNumber(date), count, &count);
  return InMonth(count, date.day, FloorMod(time, kMillisPerDay), failed);
}

int64_t WholeUnitsBetween(Timestamp from, Timestamp to, const Unit& unit, Failed& failed) {
  if (unit.months == 0) {
    failed |= __builtin_sub_overflow(to, from, &to);
    return to / unit.millis;
  }
  const Timestamp early = std::min(from, to);
  const Timestamp late = std::max(from, to);
  int64_t months = MonthNumber(Date::Of(late)) - MonthNumber(Date::Of(early));
  if (AddUnits(early, months, {"", 0, 1}, failed) > late) --months;
  return (from <= to ? months : -months) / unit.months;
}

Timestamp RoundDown(Timestamp time, const Unit& unit, Failed& failed) {
  if (unit.months != 0) {
    return InMonth(FloorDiv(MonthNumber(Date::Of(time)), unit.months) * unit.months, 1, 0, failed);
  }
  // Weeks start on Sunday, four days before the epoch. Shorter units divide that shift.
  const int64_t excess = (FloorMod(time, unit.millis) + 4 * kMillisPerDay) % unit.millis;
  failed |= __builtin_sub_overflow(time, excess, &time);
  return time;
}

/// For TIMESTAMPADD and TIMESTAMPDIFF, whose first argument is the unit.
NodePtr BindWithUnit(Nodes arguments, Type first, Type result,
                     int64_t (*compute)(int64_t, int64_t, const Unit&, Failed&)) {
  const Unit& unit = FindNamed(kUnits, arguments[0]);
  arguments = CoerceEach({arguments[1], arguments[2]}, {first, Type::kTimestamp});
  return MakeStrict(result, arguments, [&unit, compute](const Call& call) {
    return GenerateChecked(call, "overflow", [&](std::size_t row, Failed& failed) {
      return compute(call[0].IntAt(row), call[1].IntAt(row), unit, failed);
    });
  });
}

NodePtr BindAdd(Nodes arguments) {
  return BindWithUnit(arguments, Type::kBigInt, Type::kTimestamp,
                      [](int64_t count, Timestamp time, const Unit& unit, Failed& failed) {
                        return AddUnits(time, count, unit, failed);
                      });
}

NodePtr BindDifference(Nodes arguments) {
  return BindWithUnit(arguments, Type::kTimestamp, Type::kBigInt, WholeUnitsBetween);
}

int64_t Days(Timestamp time) { return FloorDiv(time, kMillisPerDay); }
int64_t DayOfYear(int64_t days) { return days - Date{Date::FromDays(days).year}.ToDays() + 1; }
int64_t DaysSinceMonday(Timestamp time) { return FloorMod(Days(time) + 3, 7); }

template <int64_t kUnit, int64_t kCount>
int64_t ClockPart(Timestamp time) {
  return FloorMod(time, kUnit * kCount) / kUnit;
}

struct Part {
  std::string_view name;
  int64_t (*of)(Timestamp);
};

constexpr Part kParts[] = {
    {"YEAR", [](Timestamp time) { return Date::Of(time).year; }},
    {"QUARTER", [](Timestamp time) { return int64_t{(Date::Of(time).month + 2) / 3}; }},
    {"MONTH", [](Timestamp time) { return int64_t{Date::Of(time).month}; }},
    // An ISO week belongs to the year of its Thursday.
    {"WEEK",
     [](Timestamp time) { return (DayOfYear(Days(time) - DaysSinceMonday(time) + 3) + 6) / 7; }},
    {"DAY", [](Timestamp time) { return int64_t{Date::Of(time).day}; }},
    {"DOY", [](Timestamp time) { return DayOfYear(Days(time)); }},
    {"DOW", [](Timestamp time) { return (DaysSinceMonday(time) + 1) % 7 + 1; }},
    {"ISODOW", [](Timestamp time) { return DaysSinceMonday(time) + 1; }},
    {"HOUR", ClockPart<kMillisPerHour, 24>},
    {"MINUTE", ClockPart<kMillisPerMinute, 60>},
    {"SECOND", ClockPart<kMillisPerSecond, 60>},
    {"EPOCH", [](Timestamp time) { return FloorDiv(time, kMillisPerSecond); }},
};

NodePtr Extract(std::string_view name, const NodePtr& time) {
  return MakeStrict(Type::kBigInt, {Coerce(time, Type::kTimestamp)},
                    [of = FindNamed(kParts, MakeString(name)).of](const Call& call) {
                      return Map<Timestamp>(call, of);
                    });
}

NodePtr BindUnixMillis(Nodes arguments) {
  return MakeStrict(Type::kBigInt, CoerceEach(arguments, {Type::kTimestamp}), [](const Call& call) {
    return Relabel(call[0].Expand(call.rows), call.type, {});
  });
}

Column MillisToTimestamps(const Call& call) {
  const Column millis = call[0].Expand(call.rows);
  // One of the two differences is negative for a value out of range. Unlike comparisons of 64-bit
  // numbers, this vectorises on any x86-64.
  std::uint64_t signs = 0;
  for (const std::uint64_t value : millis.ints()) {
    signs |= (value - kFirstTimestamp) | (kLastTimestamp - value);
  }
  if (signs >> 63 == 0) return Relabel(millis, call.type, {});
  const Column in_range = Map<int64_t>({call, Type::kBoolean, call.arguments}, [](int64_t value) {
    return value >= kFirstTimestamp && value <= kLastTimestamp;
  });
  return Relabel(millis, call.type, in_range.values_buffer());
}

NodePtr BindToTimestampLtz(Nodes arguments) {
  arguments.resize(2, MakeInteger(Type::kInt, 3));
  const Column* precision = arguments[1]->constant();
  if (precision == nullptr || precision->type() != Type::kInt || precision->IsNull(0) ||
      (precision->ints()[0] != 0 && precision->ints()[0] != 3)) {
    throw UsageError("the precision must be 0, for seconds, or 3, for milliseconds");
  }
  NodePtr millis = arguments[0];
  if (precision->ints()[0] == 0) millis = Apply("*", {millis, MakeInteger(Type::kBigInt, 1000)});
  if (millis->type() == Type::kDouble) millis = Apply("TRY_CAST", {millis, MakeString("BIGINT")});
  return MakeStrict(Type::kTimestamp, CoerceEach({millis}, {Type::kBigInt}), MillisToTimestamps);
}

NodePtr BindLiteral(Nodes arguments) {
  const std::string_view text = ConstantText(arguments[0], "a timestamp");
  if (const auto time = ParseTimestamp(text)) return MakeInteger(Type::kTimestamp, *time);
  throw UsageError(fmt::format("'{}' is not a timestamp such as '2013-01-01 05:00:00'", text));
}

/// Plain text, then the bytes of FormatTimestamp's result that follow it, counted from its end.
struct FormatPart {
  std::string text;
  std::size_t from_end = 0;
  std::size_t length = 0;
};

std::vector<FormatPart> ParseDateFormat(std::string_view pattern) {
  constexpr std::string_view kLayout = "yyyy-MM-dd HH:mm:ss.SSS";
  constexpr std::string_view kFields[] = {"yyyy", "yy", "MM", "dd", "HH", "mm", "ss", "SSS"};
  std::vector<FormatPart> parts(1);
  bool quoted = false;
  while (!pattern.empty()) {
    const char c = pattern.front();
    std::string_view taken = pattern.substr(0, pattern.starts_with("''") ? 2 : 1);
    if (taken == "'") {
      quoted = !quoted;
    } else if (quoted || !((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'))) {
      parts.back().text += c;
    } else {
      taken = pattern.substr(0, pattern.find_first_not_of(c));
      if (std::ranges::find(kFields, taken) == std::end(kFields)) {
        throw UsageError(
            fmt::format("'{}' is not one of yyyy, yy, MM, dd, HH, mm, ss and SSS", taken));
      }
      parts.back().from_end = kLayout.size() - kLayout.rfind(taken);
      parts.back().length = taken.size();
      parts.emplace_back();
    }
    pattern.remove_prefix(taken.size());
  }
  if (quoted) throw UsageError("a quote in the format is never closed");
  return parts;
}

NodePtr BindDateFormat(Nodes arguments) {
  const auto parts = ParseDateFormat(ConstantText(arguments[1], "the format"));
  const NodePtr time = Coerce(arguments[0], Type::kTimestamp);
  return MakeStrict(Type::kString, {time}, [parts](const Call& call) {
    return GenerateStrings(call, 0, [&](std::size_t row, StringWriter& out) {
      char whole[kMaxFormattedBytes];
      const char* end = FormatTimestamp(call[0].IntAt(row), whole);
      for (const auto& [text, from_end, length] : parts) {
        out.Append(text);
        // A year may have a sign, or more than four digits.
        out.Append({length == 4 ? whole : end - from_end, end - from_end + length});
      }
    });
  });
}

NodePtr RefuseInterval(Nodes) {
  throw UsageError("an interval can only be added to a TIMESTAMP, or subtracted from one");
}

NodePtr BindFromUnixTime(Nodes arguments) {
  arguments.resize(2, MakeString("yyyy-MM-dd HH:mm:ss"));
  const NodePtr time = Apply("TO_TIMESTAMP_LTZ", {arguments[0], MakeInteger(Type::kInt, 0)});
  return Apply("DATE_FORMAT", {time, arguments[1]});
}

constexpr Function kTimeFunctions[] = {
    {"TIMESTAMP LITERAL", 1, 1, BindLiteral},
    {"INTERVAL LITERAL", 2, 2, RefuseInterval},
    {"TO_TIMESTAMP_LTZ", 1, 2, BindToTimestampLtz},
    {"UNIX_MILLIS", 1, 1, BindUnixMillis},
    {"FROM_UNIXTIME", 1, 2, BindFromUnixTime},
    {"UNIX_TIMESTAMP", 1, 1,
     [](Nodes text) { return Extract("EPOCH", Apply("TO_TIMESTAMP", std::move(text))); }},
    {"TIMESTAMPADD", 3, 3, BindAdd},
    {"TIMESTAMPDIFF", 3, 3, BindDifference},
    {"DATE_FORMAT", 2, 2, BindDateFormat},
    {"EXTRACT", 2, 2,
     [](Nodes both) { return Extract(ConstantText(both[0], "the unit"), both[1]); }},
    {"YEAR", 1, 1, [](Nodes time) { return Extract("YEAR", time[0]); }},
    {"QUARTER", 1, 1, [](Nodes time) { return Extract("QUARTER", time[0]); }},
    {"MONTH", 1, 1, [](Nodes time) { return Extract("MONTH", time[0]); }},
    {"WEEK", 1, 1, [](Nodes time) { return Extract("WEEK", time[0]); }},
    {"DAYOFYEAR", 1, 1, [](Nodes time) { return Extract("DOY", time[0]); }},
    {"DAYOFMONTH", 1, 1, [](Nodes time) { return Extract("DAY", time[0]); }},
    {"DAYOFWEEK", 1, 1, [](Nodes time) { return Extract("DOW", time[0]); }},
    {"HOUR", 1, 1, [](Nodes time) { return Extract("HOUR", time[0]); }},
    {"MINUTE", 1, 1, [](Nodes time) { return Extract("MINUTE", time[0]); }},
    {"SECOND", 1, 1, [](Nodes time) { return Extract("SECOND", time[0]); }},
};

}  // namespace

NodePtr BindRoundTime(Nodes arguments, bool up) {
  const NodePtr value = Coerce(arguments[0], Type::kTimestamp);
  const Unit& unit = FindNamed(kUnits, arguments[1]);
  return MakeStrict(Type::kTimestamp, {value}, [&unit, up](const Call& call) {
    return GenerateChecked(call, "overflow", [&](std::size_t row, Failed& failed) {
      const Timestamp time = call[0].IntAt(row);
      const Timestamp floor = RoundDown(time, unit, failed);
      return up && floor != time ? AddUnits(floor, 1, unit, failed) : floor;
    });
  });
}

std::span<const Function> TimeFunctions() { return kTimeFunctions; }

}  // namespace weir::expression
