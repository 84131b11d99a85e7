#include "operators/expression/expression.h"

#include <catch2/catch.hpp>

#include "api/error.h"
#include "testing/operator_harness.h"

namespace weir::expression {
namespace {

using Catch::Contains;
using testing::Rows;
using Table = std::vector<std::pair<std::string, std::string>>;

const Schema kSchema = {{"n", Type::kInt},       {"big", Type::kBigInt},
                        {"x", Type::kDouble},    {"name", Type::kString},
                        {"t", Type::kTimestamp}, {"odd name", Type::kBoolean}};

Setting Source(const std::string& text) {
  return {.key = "f", .text = text, .file = "job.yaml", .line = 7};
}

Batch ThreeRows() {
  return testing::MakeBatch(kSchema, {"0|9223372036854775807|0.5|añb|0|true",
                                      "NULL|NULL|NULL|NULL|NULL|NULL", "4|-7|-2.5|12|-1|false"});
}

Rows Evaluate(const std::string& text, const Batch& rows = ThreeRows()) {
  return testing::ToRows(
      rows.WithColumns({Expression::Compile(Source(text), kSchema).Evaluate(rows)}));
}

void CheckValues(const Table& table) {
  for (const auto& [text, expected] : table) {
    INFO(text);
    CHECK(Evaluate("CAST(" + text + " AS STRING)") == Rows(3, expected));
  }
}

TEST_CASE("characters, Unix times and hyperbolic functions have Flink's values") {
  CheckValues({{"INITCAP('new YORK-2nd o''hare')", "New York-2nd O'Hare"},
               {"ASCII('abc')", "97"},
               {"ASCII('')", "0"},
               {"CHR(97) || CHR(353) || CHR(-1) || CHR(233)", "aaé"},
               {"FROM_UNIXTIME(44)", "1970-01-01 00:00:44"},
               {"FROM_UNIXTIME(86400, 'dd/MM/yy')", "02/01/70"},
               {"UNIX_TIMESTAMP('1970-01-02 00:00:01')", "86401"},
               {"UNIX_TIMESTAMP('soon')", "NULL"},
               {"ROUND(SINH(1), 3)", "1.175"},
               {"ROUND(COSH(1), 3)", "1.543"},
               {"ROUND(TANH(1), 3)", "0.762"},
               {"ROUND(COT(1), 3)", "0.642"}});
  CHECK(Evaluate("CHR(n + 65) || INITCAP(name)") == Rows{"AAñB", "NULL", "E12"});
}

TEST_CASE("arithmetic follows SQL") {
  CheckValues({{"1 + 2 * 3 - 4", "3"},
               {"-7 / 2", "-3"},
               {"-7 % 2", "-1"},
               {"7 / -1", "-7"},
               {"7 / 2.0", "3.5"},
               {"1e3", "1000.0"},
               {"1.0 / 0", "Infinity"},
               {"- (1 + 1)", "-2"},
               {"-9223372036854775808 % -1", "0"},
               {"2147483648 + 1", "2147483649"},
               {"ABS(-3)", "3"},
               {"SIGN(-2.5)", "-1.0"},
               {"FLOOR(-0.5)", "-1.0"},
               {"CEIL(3)", "3"},
               {"ROUND(2.5)", "3.0"},
               {"ROUND(1.005, 2)", "1.01"},
               {"ROUND(-0.004, 2)", "0.0"},
               {"ROUND(-1250, -2)", "-1300"},
               {"ROUND(1234.5, -2)", "1200.0"},
               {"TRUNCATE(-1.299, 2)", "-1.29"},
               {"POWER(2, 10)", "1024.0"},
               {"LOG(2, 8)", "3.0"},
               {"GREATEST(1, 2.5, 2)", "2.5"},
               {"LEAST('b', 'a')", "a"},
               {"LEAST(1, NULL)", "NULL"}});
}

TEST_CASE("logic has three values") {
  CheckValues({{"NULL AND FALSE", "FALSE"},
               {"NULL AND TRUE", "NULL"},
               {"NULL OR TRUE", "TRUE"},
               {"NOT NULL", "NULL"},
               {"NULL = NULL", "NULL"},
               {"NOT 1 = 2 AND 1 != 2", "TRUE"},
               {"1 IN (2, NULL)", "NULL"},
               {"1 NOT IN (2, 3)", "TRUE"},
               {"1 IN (NULL, 1)", "TRUE"},
               {"2 BETWEEN 1 AND 2.5", "TRUE"},
               {"3 NOT BETWEEN NULL AND 2", "TRUE"},
               {"NULL IS NOT DISTINCT FROM NULL", "TRUE"},
               {"NULL IS NOT TRUE", "TRUE"},
               {"CASE 2 WHEN 1 THEN 'a' END", "NULL"},
               {"NULLIF(1, 1)", "NULL"},
               {"IF(NULL, 1, 2.0)", "2.0"},
               {"coalesce(null, 'b')", "b"}});
  CHECK(Evaluate("name IN ('1','2','3','4','5','6','7','8','12')") ==
        Rows{"false", "NULL", "true"});
  CHECK(Evaluate("CASE WHEN `odd name` THEN name ELSE 'no' END") == Rows{"añb", "no", "no"});
}

TEST_CASE("string functions count characters, not bytes") {
  CheckValues({{"CHAR_LENGTH('añ😀')", "3"},
               {"UPPER('straße é')", "STRASSE É"},
               {"LOWER('AbZ[')", "abz["},
               {"LOWER('ÀΩ')", "àω"},
               {"'it''s' || '' || '!'", "it's!"},
               {"SUBSTRING('añbc' FROM 2 FOR 2)", "ñb"},
               {"SUBSTR('añbc', -3)", "ñbc"},
               {"SUBSTR('abc', 0, 2)", "ab"},
               {"SUBSTR('abc', 9)", ""},
               {"SUBSTR('abc', 1, -1)", "NULL"},
               {"LEFT('ñab', 1)", "ñ"},
               {"RIGHT('abñ', 2)", "bñ"},
               {"REVERSE('añb')", "bña"},
               {"TRIM('  a ')", "a"},
               {"TRIM(LEADING 'ñ' FROM 'ññéñ')", "éñ"},
               {"RTRIM('axy', 'yx')", "a"},
               {"REPEAT('ab', 3)", "ababab"},
               {"REPEAT('ab', -1)", ""},
               {"REPLACE('aaa', 'aa', 'b')", "ba"},
               {"REPLACE('añ', '', '-')", "-a-ñ-"},
               {"LPAD('a', 4, 'ñb')", "ñbña"},
               {"RPAD('abc', 2, '-')", "ab"},
               {"POSITION('b' IN 'ñab')", "3"},
               {"LOCATE('a', 'aba', 2)", "3"},
               {"INSTR('a', 'z')", "0"},
               {"SPLIT_INDEX('a,,c', ',', 2)", "c"},
               {"SPLIT_INDEX('a', ',', 1)", "NULL"},
               {"CONCAT('a', NULL)", "NULL"},
               {"CONCAT_WS('-', NULL, 'a', '', 'b')", "a--b"},
               {"STARTSWITH('abc', 'ab') AND ENDSWITH('abc', 'c')", "TRUE"}});
  CHECK(Evaluate("CHAR_LENGTH(name)") == Rows{"3", "NULL", "2"});
  CHECK(Evaluate("name || '-' || CAST(big AS STRING)", ThreeRows().Slice(1, 2)) ==
        Rows{"NULL", "12--7"});
}

TEST_CASE("patterns match") {
  CheckValues({{"'abcabd' LIKE 'a%b%d'", "TRUE"},
               {"'aba' LIKE 'ab%ba'", "FALSE"},
               {"'' LIKE '%%'", "TRUE"},
               {"'ñb' LIKE '_b'", "TRUE"},
               {"'aab' LIKE '%a_'", "TRUE"},
               {"'a' LIKE 'a_'", "FALSE"},
               {"'5%' LIKE '5!%' ESCAPE '!'", "TRUE"},
               {"'55' LIKE '5!%' ESCAPE '!'", "FALSE"},
               {"'A' NOT LIKE 'a'", "TRUE"},
               {"REGEXP('a12', '\\d+')", "TRUE"},
               {"REGEXP_EXTRACT('k=v', '(.)=(.)', 2)", "v"},
               {"REGEXP_EXTRACT('k', '=')", "NULL"},
               {"REGEXP_REPLACE('a1b22', '(\\d+)', '<$1>')", "a<1>b<22>"},
               {"REGEXP_REPLACE('añ', 'x*', '\\$')", "$a$ñ$"}});
}

TEST_CASE("time functions work in UTC, also before 1970") {
  CheckValues({{"TO_TIMESTAMP_LTZ(-1, 3)", "1969-12-31 23:59:59.999"},
               {"TO_TIMESTAMP_LTZ(2000000000, 0)", "2033-05-18 03:33:20.000"},
               {"TO_TIMESTAMP_LTZ(1700000000000000, 3)", "NULL"},
               {"TO_TIMESTAMP('soon')", "NULL"},
               {"UNIX_MILLIS(TIMESTAMP '1970-01-01 00:00:01')", "1000"},
               {"TIMESTAMP '2024-03-31' - INTERVAL '1' MONTH", "2024-02-29 00:00:00.000"},
               {"INTERVAL '90' MINUTES + TIMESTAMP '2024-01-01'", "2024-01-01 01:30:00.000"},
               {"TIMESTAMPDIFF(MONTH, '2024-01-15', '2024-03-14')", "1"},
               {"TIMESTAMPDIFF(HOUR, '2024-01-02', '2024-01-01 00:30')", "-23"},
               {"FLOOR('1969-11-15 10:00' TO QUARTER)", "1969-10-01 00:00:00.000"},
               {"FLOOR('2024-01-10 10:00' TO WEEK)", "2024-01-07 00:00:00.000"},
               {"CEIL('2024-01-10 10:01' TO HOUR)", "2024-01-10 11:00:00.000"},
               {"WEEK('2021-01-03')", "53"},
               {"DAYOFWEEK('2024-01-07')", "1"},
               {"DAYOFYEAR('2024-12-31')", "366"},
               {"EXTRACT(MINUTE FROM '1960-01-01 05:42')", "42"},
               {"DATE_FORMAT('2024-01-02 03:04:05.678', 'dd/MM/yy yyyy''T''HH:mm:ss.SSS')",
                "02/01/24 2024T03:04:05.678"}});
  CHECK(Evaluate("t >= '1970-01-01'") == Rows{"true", "NULL", "false"});
}

TEST_CASE("CAST fails where TRY_CAST gives NULL") {
  CheckValues({{"CAST(' 42 ' AS INT)", "42"},
               {"CAST(-2.9 AS INT)", "-2"},
               {"CAST(TRUE AS BIGINT)", "1"},
               {"CAST(CAST('é' AS BYTES) AS STRING)", "é"},
               {"CAST(2 AS BOOLEAN)", "TRUE"}});
  for (const std::string bad : {"'x' AS INT", "2147483648 AS INT", "1e19 AS BIGINT",
                                "SQRT(-1) AS INT", "'2023-02-29' AS TIMESTAMP(3)"}) {
    CheckValues({{"TRY_CAST(" + bad + ")", "NULL"}});
    CHECK_THROWS_AS(Evaluate("CAST(" + bad + ")"), PermanentError);
  }
  CHECK(Evaluate("TRY_CAST(name AS INT)") == Rows{"NULL", "NULL", "12"});
}

TEST_CASE("a failing row names the expression and its values") {
  const Table table = {{"8 / n", "'f: 8 / n': division by zero for 8 and 0"},
                       {"n % 0", "division by zero"},
                       {"big + 1", "BIGINT overflow for 9223372036854775807 and 1"},
                       {"n * 1000000000", "INT overflow"},
                       {"-9223372036854775808 / -1", "overflow"},
                       {"ABS(-2147483648)", "overflow"},
                       {"TIMESTAMPADD(YEAR, big, t)", "overflow"},
                       {"CAST(name AS INT)", "no INT for 'añb'"},
                       {"REPEAT(name, big)", "exceed"}};
  for (const auto& [text, message] : table) CHECK_THROWS_WITH(Evaluate(text), Contains(message));
}

TEST_CASE("rows that a guard keeps away, or that are NULL, do not fail") {
  CHECK(Evaluate("CASE WHEN n <> 0 THEN 8 / n ELSE -1 END") == Rows{"-1", "-1", "2"});
  CHECK(Evaluate("n <> 0 AND 8 / n = 2") == Rows{"false", "NULL", "true"});
  CHECK(Evaluate("n = 0 OR 8 / n = 3") == Rows{"true", "NULL", "false"});
  CHECK(Evaluate("COALESCE(n, big + 1, 5)") == Rows{"0", "5", "4"});
  CHECK(Evaluate("IF(n > 9, 1 / 0, 1)") == Rows(3, "1"));
  CHECK(Evaluate("IF(big < 0, REPEAT(name, big), '-')") == Rows{"-", "-", ""});
  CHECK(Evaluate("8 / n", ThreeRows().Slice(1, 2)) == Rows{"NULL", "2"});
  CHECK(Evaluate("1 / 0", ThreeRows().Slice(0, 0)).empty());
}

TEST_CASE("a mistake is refused with its place and cause") {
  const Table table = {{"nane", "unknown field 'nane'. Did you mean 'name'?"},
                       {"UPER(name)", "Did you mean 'UPPER'?"},
                       {"(n > 1", "expected ')'"},
                       {"n +", "expected a value"},
                       {"n n", "expected an operator"},
                       {"name + 1", "expected a number, found STRING"},
                       {"name = 1", "STRING and INT"},
                       {"name || n", "expected STRING, found INT"},
                       {"n AND TRUE", "expected BOOLEAN"},
                       {"LEFT(name)", "LEFT takes 2 arguments"},
                       {"name = \"a\"", "single quotes"},
                       {"'open", "never closed"},
                       {"n -- note", "comments"},
                       {"SUM(n)", "aggregates"},
                       {"9223372036854775808", "out of range"},
                       {"1.2.3", "not a number"},
                       {"NULL", "needs a type"},
                       {"", "expected an expression"},
                       {"CAST(n AS TIMESTAMP)", "TO_TIMESTAMP_LTZ"},
                       {"t > 'noon'", "not a timestamp"},
                       {"REGEXP(name, '(')", "bad regular expression"},
                       {"INTERVAL '1' DAY", "interval"},
                       {"DATE_FORMAT(t, 'YYYY')", "'YYYY' is not"},
                       {"FLOOR(t TO EON)", "unknown unit"},
                       {"name LIKE 'a!' ESCAPE '!'", "escape"},
                       {"TO_TIMESTAMP_LTZ(n, 6)", "precision"}};
  for (const auto& [text, message] : table) {
    CHECK_THROWS_WITH(Expression::Compile(Source(text), kSchema),
                      Catch::StartsWith("job.yaml:7: f: ") && Contains(message));
  }
}

std::string Repeat(const std::string& text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

TEST_CASE("deep nesting is refused, and all below the limit takes linear time") {
  for (const std::string step : {"(", "NOT ", "- ", "n + ", "ABS(", "n IN (", "CASE WHEN ",
                                 "POSITION(", "TRIM(", "n LIKE (", "n BETWEEN ("}) {
    CHECK_THROWS_WITH(Evaluate(Repeat(step, 20'000) + "n"), Contains("nested more than 200"));
  }
  CHECK(Evaluate(Repeat("NULLIF(", 90) + "n" + Repeat(", 0)", 90)) == Rows{"NULL", "NULL", "4"});
  CHECK(Evaluate(Repeat("n = 1 OR ", 5000) + "n = 4") == Rows{"false", "NULL", "true"});
}

TEST_CASE("a STRING is always UTF-8") {
  const Schema schema = {{"y", Type::kBytes}};
  const Batch rows = testing::MakeBatch(schema, {"é", "a\xFF"});
  const auto cast = [&](const std::string& name) {
    const Expression expression = Expression::Compile(Source(name + "(y AS STRING)"), schema);
    return testing::ToRows(rows.WithColumns({expression.Evaluate(rows)}));
  };
  CHECK(cast("TRY_CAST") == Rows{"é", "NULL"});
  CHECK_THROWS_WITH(cast("CAST"), Contains("there is no STRING for x'61ff'"));
  CheckValues({{R"(REGEXP_REPLACE('aé€', '\B', '-'))", "aé-€-"},
               {R"(REGEXP('\C\C', '\\C\Q\C\E'))", "TRUE"}});
  CHECK_THROWS_WITH(Evaluate(R"(REGEXP_EXTRACT(name, '\C'))"), Contains("part of a character"));
}

TEST_CASE("the limits on text hold for each row, however many share a batch") {
  const auto is_null = [](std::size_t bytes) {
    return "REPEAT('x', " + std::to_string(bytes) + ") IS NULL";
  };
  const Batch six = Batch::Concat(std::vector{ThreeRows(), ThreeRows()});
  CHECK(Evaluate(is_null(kMaxTextBytes), six) == Rows(6, "false"));
  CHECK_THROWS_WITH(Evaluate(is_null(kMaxTextBytes + 1)), Contains("limit of 64 MiB"));
}

TEST_CASE("strings of every length are copied whole") {
  std::string text;
  for (char next = 'A'; next <= 'z'; text += next++) {
    CHECK(Evaluate("name || '" + text + "'").back() == "12" + text);
    CHECK(Evaluate("REPEAT('" + text + "', n * 35)").back() == Repeat(text, 140));
  }
}

TEST_CASE("a filter keeps the rows that are TRUE") {
  std::vector<std::uint32_t> matches{9};
  Expression::Compile(Source("n >= 0"), kSchema, Type::kBoolean).Filter(ThreeRows(), matches);
  CHECK(matches == std::vector<std::uint32_t>{0, 2});
}

TEST_CASE("an expression knows its fields and widens on request") {
  CHECK(Expression::Compile(Source("x + n * n"), kSchema).fields() ==
        std::vector<std::size_t>{0, 2});
  CHECK(Expression::Compile(Source("name"), kSchema).AsField() == 3);
  const Expression wide = Expression::Compile(Source("n"), kSchema, Type::kBigInt);
  CHECK(wide.Evaluate(ThreeRows()).type() == Type::kBigInt);
  CHECK_FALSE(wide.AsField());
}

TEST_CASE("an aggregate call is taken apart") {
  CHECK_FALSE(AggregateCall::Parse(Source("count(*)"), kSchema).argument);
  const AggregateCall call =
      AggregateCall::Parse(Source("listagg(DISTINCT name || '!', ';')"), kSchema);
  CHECK(call.name == "LISTAGG");
  CHECK(call.distinct);
  CHECK(call.argument->type() == Type::kString);
  CHECK(call.separator == ";");
  for (const std::string bad : {"n", "SUM(n) + 1", "SUM()", "SUM(n, n)", "COUNT(DISTINCT *)"}) {
    CHECK_THROWS_AS(AggregateCall::Parse(Source(bad), kSchema), UsageError);
  }
}

}  // namespace
}  // namespace weir::expression
