#include <fmt/core.h>
#include <utf8proc.h>

#include <cmath>

#include "operators/expression/functions.h"
#include "operators/expression/kernel.h"
#include "operators/expression/text.h"
#include "operators/expression/utf8.h"

namespace weir::expression {
namespace {

bool IsInteger(Type type) { return type == Type::kInt || type == Type::kBigInt; }

// A conversion gives NULL for a value that has no counterpart. CAST then turns that into a failure.

Column Reinterpret(const Call& call) { return Relabel(call[0].Expand(call.rows), call.type, {}); }

template <typename From, typename To>
Column Convert(const Call& call) {
  return Map<From>(call, [](From value) { return static_cast<To>(value); });
}

Column NarrowToInt(const Call& call) {
  const Column fits = Map<std::int64_t>(
      {call, Type::kBoolean, call.arguments},
      [](std::int64_t value) { return value == static_cast<std::int32_t>(value); });
  return Relabel(call[0].Expand(call.rows), call.type, fits.values_buffer());
}

Column DecodeUtf8(const Call& call) {
  const Column is_text =
      Map<std::string_view>({call, Type::kBoolean, call.arguments}, [](std::string_view text) {
        const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
        return IsAscii(text) ||
               utf8proc_decompose(bytes, std::ssize(text), nullptr, 0, utf8proc_option_t{}) >= 0;
      });
  return Relabel(call[0].Expand(call.rows), call.type, is_text.values_buffer());
}

Column TruncateDouble(const Call& call) {
  const double limit = call.type == Type::kInt ? 0x1p31 : 0x1p63;
  const auto fits = [limit](double value) { return value < limit && std::trunc(value) >= -limit; };
  const Column values = Map<double>(
      call, [fits](double value) { return static_cast<std::int64_t>(fits(value) ? value : 0); });
  return Relabel(values, call.type,
                 Map<double>({call, Type::kBoolean, call.arguments}, fits).values_buffer());
}

Column Parse(const Call& call) {
  ColumnBuilder builder(call.type);
  builder.Reserve(call.rows);
  const Strings texts(call[0]);
  for (std::size_t row = 0; row < call.rows; ++row) {
    if (!call.Wants(row) || !AppendParsed(texts[row], builder)) builder.AppendNull();
  }
  return builder.Finish();
}

template <typename T, char* (*kFormat)(T, char*)>
Column Format(const Call& call) {
  constexpr std::size_t kUsualBytes = 20;
  return GenerateStrings(call, call.rows * kUsualBytes + kMaxFormattedBytes,
                         [values = Reader<T>(call[0])](std::size_t row, StringWriter& out) {
                           out.CutAt(kFormat(values[row], out.Extend(kMaxFormattedBytes)));
                         });
}

/// In upper case, unlike in a sink, because that is what Flink's CAST gives.
char* FormatTruth(std::uint8_t value, char* out) {
  const std::string_view text = value != 0 ? "TRUE" : "FALSE";
  return out + text.copy(out, text.size());
}

using Conversion = Column (*)(const Call&);

Conversion ToText(Type from) {
  if (from == Type::kBoolean) return Format<std::uint8_t, FormatTruth>;
  if (from == Type::kDouble) return Format<double, FormatDouble>;
  if (from == Type::kTimestamp) return Format<Timestamp, FormatTimestamp>;
  return Format<std::int64_t, FormatInt>;
}

Conversion FindConversion(Type from, Type to) {
  if (from == Type::kBytes && to == Type::kString) return DecodeUtf8;
  if (from == Type::kString && to == Type::kBytes) return Reinterpret;
  if (from == Type::kString) return Parse;
  if (to == Type::kString) return ToText(from);
  if (IsInteger(from) && to == Type::kBigInt) return Reinterpret;
  if (IsInteger(from) && to == Type::kInt) return NarrowToInt;
  if (IsInteger(from) && to == Type::kDouble) return Convert<std::int64_t, double>;
  if (IsInteger(from) && to == Type::kBoolean) return Convert<std::int64_t, bool>;
  if (from == Type::kDouble && IsInteger(to)) return TruncateDouble;
  if (from == Type::kBoolean && IsInteger(to)) return Convert<std::uint8_t, std::int64_t>;
  if (from == Type::kBoolean && to == Type::kDouble) return Convert<std::uint8_t, double>;
  const bool about_time = from == Type::kTimestamp || to == Type::kTimestamp;
  throw UsageError(fmt::format("{} cannot become {}{}", TypeName(from), TypeName(to),
                               about_time ? "; see TO_TIMESTAMP_LTZ and UNIX_MILLIS" : ""));
}

Type TargetType(std::string_view name) {
  if (name == "INTEGER") return Type::kInt;
  if (name == "VARCHAR") return Type::kString;
  if (name == "TIMESTAMP_LTZ") return Type::kTimestamp;
  if (const std::optional<Type> type = ParseType(name)) return *type;
  throw UsageError(fmt::format(
      "unknown type '{}'; the types are BOOLEAN, INT, BIGINT, DOUBLE, STRING, BYTES and TIMESTAMP",
      name));
}

Column RefuseNulls(const Call& call, const Column& result) {
  if (!result.may_have_nulls()) return result;
  for (std::size_t row = 0; row < call.rows; ++row) {
    if (result.IsNull(row) && call.Wants(row)) {
      FailRow(call, row, fmt::format("there is no {}", TypeName(call.type)));
    }
  }
  return Relabel(result, call.type, {});
}

template <bool kTry>
NodePtr BindCast(Nodes arguments) {
  const NodePtr& value = arguments[0];
  const Type type = TargetType(ConstantText(arguments[1], "the type"));
  if (value == UntypedNull() || value->type() == type) return Coerce(value, type);
  const Conversion convert = FindConversion(value->type(), type);
  if (kTry) return MakeStrict(type, {value}, convert);
  return MakeStrict(type, {value},
                    [convert](const Call& call) { return RefuseNulls(call, convert(call)); });
}

constexpr Function kCasts[] = {
    {"CAST", 2, 2, BindCast<false>},
    {"TRY_CAST", 2, 2, BindCast<true>},
    {"TO_TIMESTAMP", 1, 1,
     [](Nodes text) {
       return MakeStrict(Type::kTimestamp, CoerceEach(text, {Type::kString}), Parse);
     }},
};

}  // namespace

std::span<const Function> CastFunctions() { return kCasts; }

}  // namespace weir::expression
