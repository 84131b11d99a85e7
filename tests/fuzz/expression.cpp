#include "operators/expression/expression.h"

#include <utf8proc.h>

#include <cmath>
#include <limits>

#include "api/error.h"
#include "targets.h"

namespace weir::fuzz {
namespace {

bool IsText(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  return utf8proc_decompose(bytes, std::ssize(text), nullptr, 0, utf8proc_option_t{}) >= 0;
}

template <typename T>
Column WithNull(Type type, std::initializer_list<T> values) {
  ColumnBuilder column(type);
  for (const T value : values) {
    if constexpr (std::is_same_v<T, bool>) {
      column.AppendBool(value);
    } else if constexpr (std::is_same_v<T, double>) {
      column.AppendDouble(value);
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      column.AppendInt(value);
    } else {
      column.AppendString(value);
    }
  }
  column.AppendNull();
  return column.Finish();
}

Batch EdgeRows() {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return {
      {WithNull<bool>(Type::kBoolean, {true, false, true, false, true}),
       WithNull<std::int64_t>(Type::kInt, {3, 0, -1, INT32_MAX, INT32_MIN}),
       WithNull<std::int64_t>(Type::kBigInt, {2, INT64_MAX, INT64_MIN, 0, -1}),
       WithNull<double>(Type::kDouble, {2.5, -0.0, -1e308, kInfinity, std::nan("")}),
       WithNull<std::string_view>(Type::kString,
                                  {"a,b c", "", "-12", "2013-01-01 05:00:00", "ßé€😀%"}),
       WithNull<std::string_view>(Type::kBytes, {"abc", "\xFF\xC3", "", "1", "\xE2\x82"}),
       WithNull<std::int64_t>(Type::kTimestamp, {1'357'016'400'123, -1, INT64_MAX, INT64_MIN, 0})},
      RepeatLane(Lane{}, 6)};
}

std::optional<Column> TryEvaluate(const expression::Expression& compiled, const Batch& rows) {
  try {
    Column result = compiled.Evaluate(rows);
    WEIR_CHECK(result.type() == compiled.type() && result.size() == rows.size() && IsSound(result));
    return result;
  } catch (const PermanentError&) {
    return std::nullopt;
  }
}

/// A row's value does not depend on the rows beside it, and a STRING is UTF-8.
void CheckEvaluation(const expression::Expression& compiled) {
  static const Batch rows = EdgeRows();
  const std::optional<Column> together = TryEvaluate(compiled, rows);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::optional<Column> alone = TryEvaluate(compiled, rows.Slice(row, 1));
    if (together) WEIR_CHECK(alone && SameValue(*together, row, *alone, 0));
    if (alone && alone->type() == Type::kString && !alone->IsNull(0)) {
      WEIR_CHECK(IsText(alone->StringAt(0).substr(0, 4096)) || alone->StringAt(0).size() > 4096);
    }
  }
  if (together && compiled.type() == Type::kBoolean) {
    std::vector<std::uint32_t> matches;
    compiled.Filter(rows, matches);
    for (const std::uint32_t row : matches) WEIR_CHECK(together->bools()[row] == 1);
  }
}

}  // namespace

bool Expression(std::string_view input) {
  static const Schema schema = {{"b", Type::kBoolean},  {"i", Type::kInt},    {"n", Type::kBigInt},
                                {"d", Type::kDouble},   {"s", Type::kString}, {"y", Type::kBytes},
                                {"t", Type::kTimestamp}};
  if (!IsText(input)) return false;  // As a descriptor's reader would.
  const Setting source{.key = "field", .text = std::string(input)};
  try {
    CheckEvaluation(expression::Expression::Compile(source, schema));
    return true;
  } catch (const UsageError&) {
    try {
      expression::AggregateCall::Parse(source, schema);
      return true;
    } catch (const UsageError&) {
      return false;
    }
  }
}

}  // namespace weir::fuzz
