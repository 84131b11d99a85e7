#include <fnmatch.h>

#include <catch2/catch.hpp>
#include <functional>
#include <random>

#include "api/error.h"
#include "operators/expression/expression.h"
#include "testing/operator_harness.h"

namespace weir::expression {
namespace {

__extension__ using Wide = __int128;
/// A number, or a truth as 0 or 1.
using Value = std::optional<std::int64_t>;
using Row = std::array<Value, 3>;
struct RowFails {};

const Schema kRandomSchema = {{"a", Type::kBigInt}, {"b", Type::kBigInt}, {"i", Type::kInt}};

/// An expression, with its meaning for one row.
struct Term {
  std::string text;
  bool is_int = false;
  std::function<Value(const Row&)> value;
};

Value Arithmetic(char operation, Value left, Value right, bool is_int) {
  if (!left || !right) return std::nullopt;
  const Wide a = *left;
  const Wide b = *right;
  if (b == 0 && (operation == '/' || operation == '%')) throw RowFails();
  const Wide result = operation == '+'   ? a + b
                      : operation == '-' ? a - b
                      : operation == '*' ? a * b
                      : operation == '/' ? a / b
                                         : a % b;
  if (result != (is_int ? std::int32_t(result) : std::int64_t(result))) throw RowFails();
  return std::int64_t(result);
}

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::size_t Below(std::size_t limit) { return random_() % limit; }

  Value AnyValue(bool is_int) {
    constexpr std::int64_t kEdges[] = {INT32_MIN, INT32_MAX, 65536,
                                       INT64_MIN, INT64_MAX, 1LL << 32};
    if (Below(8) == 0) return std::nullopt;
    if (Below(10) == 0) return kEdges[Below(is_int ? 3 : 6)];
    return std::int64_t(Below(13)) - 4;
  }

  Term Number(int depth) {
    if (depth == 0 || Below(6) == 0) return Leaf();
    const Term a = Number(depth - 1);
    const Term b = Number(depth - 1);
    const bool is_int = a.is_int && b.is_int;
    switch (const std::size_t choice = Below(9)) {
      case 5:
        return {"COALESCE(" + a.text + ", " + b.text + ")", is_int, [=](const Row& row) {
                  const Value first = a.value(row);
                  return first ? first : b.value(row);
                }};
      case 6:
        return {"NULLIF(" + a.text + ", " + b.text + ")", a.is_int, [=](const Row& row) {
                  const Value first = a.value(row);
                  return first == b.value(row) ? std::nullopt : first;
                }};
      case 7:
      case 8:
        return Case(Truth(depth - 1), a, Truth(depth - 1), b);
      default:
        return {"(" + a.text + " " + "+-*/%"[choice] + " " + b.text + ")", is_int,
                [=](const Row& row) {
                  return Arithmetic("+-*/%"[choice], a.value(row), b.value(row), is_int);
                }};
    }
  }

  Term Truth(int depth) {
    if (depth == 0 || Below(2) == 0) return Comparison(Number(depth), Number(depth));
    const Term a = Truth(depth - 1);
    if (Below(4) == 0) {
      return {"(NOT " + a.text + ")", false, [=](const Row& row) {
                const Value value = a.value(row);
                return value ? Value(1 - *value) : value;
              }};
    }
    const Term b = Truth(depth - 1);
    const std::int64_t decisive = Below(2);
    return {"(" + a.text + (decisive ? " OR " : " AND ") + b.text + ")", false,
            [=](const Row& row) {
              const Value first = a.value(row);
              if (first == decisive) return first;
              const Value second = b.value(row);
              return first || second == decisive ? second : first;
            }};
  }

 private:
  Term Leaf() {
    if (const std::size_t field = Below(5); field < kRandomSchema.size()) {
      return {kRandomSchema[field].name, field == 2,
              [field](const Row& row) { return row[field]; }};
    }
    const Value value = AnyValue(false);
    return {value ? std::to_string(*value) : "NULL", !value || *value == std::int32_t(*value),
            [value](const Row&) { return value; }};
  }

  static Term Case(const Term& if_a, const Term& a, const Term& if_b, const Term& b) {
    return {"CASE WHEN " + if_a.text + " THEN " + a.text + " WHEN " + if_b.text + " THEN " +
                b.text + " END",
            a.is_int && b.is_int, [=](const Row& row) {
              return if_a.value(row) == 1   ? a.value(row)
                     : if_b.value(row) == 1 ? b.value(row)
                                            : Value();
            }};
  }

  Term Comparison(const Term& a, const Term& b) {
    constexpr const char* kNames[] = {"=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"};
    const std::size_t choice = Below(std::size(kNames));
    return {"(" + a.text + " " + kNames[choice] + " " + b.text + ")", false, [=](const Row& row) {
              const Value x = a.value(row);
              const Value y = b.value(row);
              const bool results[] = {x == y, x != y, x<y, x <= y, x> y, x >= y, x != y};
              return (x && y) || choice == 6 ? Value(results[choice]) : Value();
            }};
  }

  std::mt19937 random_;
};

std::string Show(Value value) { return value ? std::to_string(*value) : "NULL"; }

TEST_CASE("random expressions agree with evaluating one row at a time") {
  std::size_t failing_rows = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    Generator generator(seed);
    const Term term = seed % 2 == 0 ? generator.Number(3) : generator.Truth(2);
    INFO("seed " << seed << ": " << term.text);
    const Expression expression =
        Expression::Compile({.text = "CAST(" + term.text + " AS BIGINT)"}, kRandomSchema);

    testing::Rows sound;
    testing::Rows expected;
    for (int count = 0; count < 40; ++count) {
      const Row row = {generator.AnyValue(false), generator.AnyValue(false),
                       generator.AnyValue(true)};
      const std::string text = Show(row[0]) + "|" + Show(row[1]) + "|" + Show(row[2]);
      try {
        expected.push_back(Show(term.value(row)));
        sound.push_back(text);
      } catch (const RowFails&) {
        ++failing_rows;
        testing::Rows spoilt = sound;
        spoilt.push_back(text);
        REQUIRE_THROWS_AS(expression.Evaluate(testing::MakeBatch(kRandomSchema, spoilt)),
                          PermanentError);
      }
    }
    const Batch rows = testing::MakeBatch(kRandomSchema, sound);
    REQUIRE(testing::ToRows(rows.WithColumns({expression.Evaluate(rows)})) == expected);
  }
  CHECK(failing_rows > 1000);
}

TEST_CASE("LIKE agrees with a glob, whether or not its pattern is constant") {
  const Schema schema = {{"text", Type::kString}, {"pattern", Type::kString}};
  Generator generator(7);
  const auto word = [&](std::string_view letters) {
    std::string result(generator.Below(6), ' ');
    for (char& c : result) c = letters[generator.Below(letters.size())];
    return result;
  };
  for (int round = 0; round < 300; ++round) {
    const std::string pattern = word("ab%%_");
    std::string glob = pattern;
    for (char& c : glob) c = c == '%' ? '*' : c == '_' ? '?' : c;
    testing::Rows texts;
    testing::Rows expected;
    for (int count = 0; count < 20; ++count) {
      const std::string text = word("ab");
      texts.push_back(text + "|" + pattern);
      expected.push_back(fnmatch(glob.c_str(), text.c_str(), 0) == 0 ? "true" : "false");
    }
    const Batch rows = testing::MakeBatch(schema, texts);
    for (const std::string& like :
         {"text LIKE '" + pattern + "'", std::string("text LIKE pattern")}) {
      INFO(like << " with " << pattern);
      const Column result = Expression::Compile({.text = like}, schema).Evaluate(rows);
      REQUIRE(testing::ToRows(rows.WithColumns({result})) == expected);
    }
  }
}

}  // namespace
}  // namespace weir::expression
