#include <random>

#include "operators/connectors/files/file_reader.h"
#include "tests/operators/connectors/fixtures.h"
#include "tests/support/temporary_directory.h"

namespace weir::testing {
namespace {

using Catch::Contains;

const std::string kCsv = "format: csv, schema: {full_name: STRING, n: INT}";
const std::string kJson = "format: json, schema: {full_name: STRING, n: INT}";

/// The rows in `content`; skipped ones follow as `!LINE`.
Rows Read(const std::string& options, const std::string& content) {
  const TemporaryDirectory directory;
  const std::string path = directory.path() + "/input";
  WriteFile(path, content);
  OperatorHarness source(operators::DefineFileSource, Options("path: " + path + ", " + options));
  Rows rows = Drain(source);
  for (const std::string& error : source.TakeSideRows()) {
    rows.push_back("!" + std::to_string(std::stoi(error.substr(path.size() + 1))));
  }
  return rows;
}

TEST_CASE("CSV follows RFC 4180, and tells NULL from the empty string") {
  CHECK(Read(kCsv + ", null-literal: NA",
             "n,other,full_name\n1,,\"a,\"\"b\"\"\nc\"\n,x,\"\"\nNA,x,\n4,, 5'3\" \n") ==
        Rows{"a,\"b\"\nc|1", "|NULL", "NULL|NULL", " 5'3\" |4"});
  CHECK(Read(kCsv + ", delimiter: ':'", "n:full_name\n1:a,b") == Rows{"a,b|1"});
  CHECK(Read(kCsv, GENERATE("", "\n\n", "n,full_name")).empty());
}

TEST_CASE("CSV as people save it gives the same rows") {
  const std::string content = GENERATE(
      "full_name,n\nZoë,1\nb,2",
      "\xEF\xBB\xBF\"full_name\",\"n\"\r\n\"Zoë\",\"1\"\r\n\"b\",\"2\"\r\n",
      "full_name,n\rZoë,1\rb,2\r", "full_name;n\nZoë;1\nb;2\n", "full_name\tn\nZoë\t1\nb\t2\n",
      "sep=:\nfull_name:n\nZoë:1\nb:2\n", "\"Q1 report,\n,\nFull Name,N\nZoë,1\n,\n  \nb,2\n\n",
      "n, full_name\n1, Zoë\n2, \"b\"\n", "n,full_name \n1,Zoë \n2,b \n",
      "full_name,n,\nZoë,1.0,\nb, 2\n");
  CAPTURE(content);
  CHECK(Read(kCsv, content) == Rows{"Zoë|1", "b|2"});
}

TEST_CASE("files with byte order marks may be joined end to end") {
  const std::string mark = "\xEF\xBB\xBF";
  const std::string header = mark + GENERATE("full_name,n\n", "\"full_name\";\"n\"\r\n");
  const char delimiter = header.find(';') == header.npos ? ',' : ';';
  const std::string row = std::string("a") + delimiter + "1\n";
  CHECK(Read(kCsv, header + row + header + mark + row) == Rows{"a|1", mark + "a|1"});
  const std::string line = "{\"full_name\": \"a\", \"n\": 1}\n";
  CHECK(Read(kJson, mark + line + line + mark + line + line) == Rows(4, "a|1"));
}

TEST_CASE("a header that recurs is skipped, unless it could be a row") {
  const std::string file = "full_name,n\na,1\n";
  CHECK(Read(kCsv, file + file + file) == Rows(3, "a|1"));
  CHECK(Read("format: csv, schema: {full_name: STRING}", file + file) ==
        Rows{"a", "full_name", "a"});
  CHECK_THROWS_WITH(Read(kCsv, file + "n,full_name\n1,a\n"), Contains("line 3: field 'n'"));
}

TEST_CASE("bad CSV is refused by file, line and cause") {
  const auto [content, complaint] = GENERATE(table<std::string, std::string>({
      {"full_name,n\n\"a\nb\",1\nc,x\n", "line 4: field 'n': 'x' is not a valid INT"},
      {"full_name,n\na,3000000000\n", "line 2: field 'n'"},
      {"full_name;n\na;1.000\n", "line 2: field 'n'"},
      {"full_name,n\na,1,234\n", "line 2: the header has 2 columns, but this row has 3"},
      {"full_name,n\nZo\xEB,1\n", "line 2: field 'full_name': 'Zo\\xeb' is not UTF-8"},
      {"full_name,n\n\"a\"b,1\n", "line 2: text follows a closing quote"},
      {"full_name,n\na,1\n\"b,2\nc,3\n", "line 3: a quote is never closed"},
      {"title\nful_name,n\n", "line 2: field 'full_name': there is no column"},
      {"full_name,n,n\n", "line 1: field 'n': the header has several columns"},
      {"\xFF\xFEn", "line 1: the file is UTF-16"},
  }));
  CHECK_THROWS_WITH(Read(kCsv, content), Contains("/input, " + complaint));
}

TEST_CASE("skipping drops only the bad rows, and never what a stray quote swallowed") {
  const std::string options = kCsv + ", on-error: skip";
  CHECK(Read(options, "full_name,n\na,x\n,2\nc\n\xFF,4\ne,5\n\"f,6\n") ==
        Rows{"NULL|2", "e|5", "!2", "!4", "!5", "!7"});
  CHECK_THROWS_AS(Read(options, "full_name,n\n\"a,1\nb,2\n\"c\",3\n"), PermanentError);
}

TEST_CASE("timestamps are read by their pattern, and ambiguous ones are not guessed") {
  const auto read = [](const std::string& pattern, const std::string& text) {
    const std::string entry = pattern.empty() ? "" : ", pattern: \"" + pattern + "\"";
    return Read("format: csv, schema: {t: {type: TIMESTAMP, from: When" + entry + "}}",
                "When\n\"" + text + "\"");
  };
  const Rows noon = {"1357128000000"};
  CHECK(read("", "2013-01-02T13:00:00+01:00") == noon);
  CHECK(read("", "2013/01/02 12:00") == noon);
  CHECK(read("", "Jan 2, 2013 12:00 PM") == noon);
  CHECK(read("dd.MM.yyyy 'at' HH:mm", "02.01.2013 at 12:00") == noon);
  CHECK(read("M/d/yy h:mm a Z", "1/2/13 7:00 AM -0500") == noon);
  CHECK(read("yyyyMMddHHmmssSSS", "20130102120000250") == Rows{"1357128000250"});
  CHECK(read("%d/%m/%Y %H", "02/01/2013 12") == noon);
  CHECK(read("epoch-seconds", "1357128000.25") == Rows{"1357128000250"});
  CHECK_THROWS_WITH(read("", GENERATE("01/02/2013", "1357128000", "infinite-future", "-013-01-01")),
                    Contains("'pattern'"));
  CHECK_THROWS_WITH(read("dd/MM/yyyy", "30/02/2013"), Contains("line 2"));
  CHECK_THROWS_AS(read("yyyy-mm-dd", ""), UsageError);
  CHECK_THROWS_AS(read("yyyy-MM-dd hh:mm", ""), UsageError);
}

TEST_CASE("JSON values are found by key or path, and take the field's type") {
  CHECK(Read("format: json, schema: {a: BIGINT, b: DOUBLE, c: BOOLEAN, d: BYTES, e: STRING, "
             "city: {type: STRING, from: user.city}}",
             R"({"a":9007199254740993,"b":1,"c":true,"d":"aGk=","e":"\u00e9","user":{"city":"X"}})"
             "\r\n\n"
             R"( {"user.city":"Y","e":{"k":[1, 2]},"\u0061":2.0,"b":"NaN","c":null} )"
             "\n"
             R"({"A":"3","E":"similar","e":"exact","user":null})") ==
        Rows{"9007199254740993|1|true|hi|é|X", "2|nan|NULL|NULL|{\"k\":[1,2]}|Y",
             "3|NULL|NULL|NULL|exact|NULL"});
}

TEST_CASE("a bad JSON line is found wherever it stands, and costs no other line") {
  const std::string bad =
      GENERATE(as<std::string>{}, R"({"n":1)", R"({"n":1}})", R"({"n":1}{"n":2})", R"({"n":1},)",
               R"({"full_name":"a)", R"({"n":1,"unread":tru})", R"([{"n":1}])", "7", "}",
               R"({"n":1.5})", R"({"n":3000000000})", R"({"n":1,"n":2})", "{\"unread\":\"\xFF\"}",
               "{\"n\":1}\xC3", "{\"x\":" + std::string(2000, '[') + std::string(2000, ']') + "}");
  const int place = GENERATE(0, 1, 2);
  CAPTURE(bad, place);
  Rows lines = {R"({"n":1})", R"({"n":2})"};
  lines.insert(lines.begin() + place, bad);
  const std::string line = std::to_string(place + 1);
  CHECK(Read(kJson + ", on-error: skip", Lines(lines)) == Rows{"NULL|1", "NULL|2", "!" + line});
  CHECK_THROWS_WITH(Read(kJson, Lines(lines)), Contains("line " + line + ":"));
}

TEST_CASE("a JSON line reads the same among lines of its own layout as among others") {
  const std::string options =
      "format: json, on-error: skip, null-literal: NA, schema: {s: STRING, i: INT, d: DOUBLE, b: "
      "BOOLEAN, t: {type: TIMESTAMP, pattern: epoch-millis}, l: {type: BIGINT, from: o.l}, z: INT}";
  const std::string usual = R"({"s":"some text é","i":-10,"a rather long \"key\"":[1.5,"x",null],)"
                            R"("d": 20.25,"b":true,"t":1000,"o":{"l":123456789012345678}})";
  const Rows scalars = {"null",
                        "false",
                        "0",
                        "-0",
                        "-0.0",
                        "3000000000",
                        "1e2",
                        "1.0",
                        "{}",
                        "01",
                        "9223372036854775808",
                        "\"NA\"",
                        "\"\"",
                        "\"7\"",
                        "\"\\n\"",
                        "1.",
                        "-"};
  const std::string bytes("\"\\{}[],:-.0e9 !#n\t\r\x1F\x7F\xC3\xA9\0", 24);
  const Rows values = {"\"some text é\"",   "-10", "1.5", "20.25", "true", "1000",
                       "123456789012345678"};
  Rows lines;
  for (const std::string& value : values) {
    for (const std::string& scalar : scalars) {
      lines.push_back(std::string(usual).replace(usual.find(value), value.size(), scalar));
    }
  }
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    lines.push_back(std::string(usual).replace(random() % usual.size(), random() % 2, random() % 2,
                                               bytes[random() % bytes.size()]));
  }
  std::string alike;
  std::string indented;  // No line is laid out as the one before it.
  const std::string end = GENERATE("\n", "\r\n");
  std::size_t count = 0;
  for (const std::string& line : lines) {
    for (int i = 0; i < 8; ++i) {
      alike += (i == 7 ? line : usual) + end;
      indented += std::string(count++ % 7, ' ') + (i == 7 ? line : usual) + end;
    }
  }
  const Rows fast = Read(options, alike);
  const Rows parsed = Read(options, indented);
  REQUIRE(fast.size() == count);
  REQUIRE(parsed.size() == count);
  CHECK(fast.front() == "some text é|-10|20.25|true|1000|123456789012345678|NULL");
  for (std::size_t row = 0; row < count; ++row) {
    if (fast[row] != parsed[row]) FAIL(fast[row] << " should be " << parsed[row]);
  }
}

TEST_CASE("a JSON object does not span lines") {
  CHECK(Read(kJson + ", on-error: skip", "{\"n\":\n1}\n{\"n\":2}") == Rows{"NULL|2", "!1", "!2"});
}

TEST_CASE("text gives every line") {
  CHECK(Read("format: text, on-error: skip", "a\r\n\n\xFF\n b") == Rows{"a", "", " b", "!3"});
  CHECK_THROWS_WITH(Read("format: text", "a\rb\r"), Contains("CR alone"));
}

TEST_CASE("a row may be larger than a block, up to a limit") {
  const std::string large(1'000'000, 'x');
  const Rows expected = {"a|1", large + "|2", "c|3"};
  CHECK((Read(kCsv, "full_name,n\na,1\n\"" + large + "\",2\nc,3") == expected));
  CHECK((Read(kJson, R"({"full_name":"a","n":1})"
                     "\n{\"n\":2,\"full_name\":\"" +
                         large + "\"}\n" + R"({"full_name":"c","n":3})") == expected));
  CHECK_THROWS_WITH(Read(kJson, "{}\n" + std::string(operators::kMaxRowBytes + 9, 'x')),
                    Contains("line 2: the row is longer than the limit"));
}

TEST_CASE("options that do not fit the format are refused") {
  CHECK_THROWS_AS(Read(GENERATE(as<std::string>{}, kJson + ", delimiter: ';'",
                                kCsv + ", delimiter: ab", "format: text, schema: {a: INT}",
                                "format: csv", "format: csv, schema: {a: VARCHAR2}",
                                "format: csv, schema: {a: {type: INT, pattern: yyyyMM}}"),
                       ""),
                  UsageError);
}

}  // namespace
}  // namespace weir::testing
