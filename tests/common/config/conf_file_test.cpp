#include "common/config/conf_file.h"

#include <catch2/catch.hpp>
#include <fstream>

#include "api/error.h"
#include "common/config/options/checkpoint_options.h"
#include "tests/support/temporary_directory.h"

namespace weir::config {
namespace {

using Catch::Contains;
using Values = std::map<std::string, std::string>;

class ConfDirectory {
 public:
  std::string Write(const std::string& name, const std::string& text) const {
    std::ofstream(path_ + "/" + name) << text;
    return path_ + "/" + name;
  }

 protected:
  testing::TemporaryDirectory directory_;
  std::string path_ = directory_.path();
};

Values ValuesOf(const ConfFile& file) {
  Values values;
  for (const Entry& entry : file.entries) values[entry.key] = entry.value;
  return values;
}

TEST_CASE_METHOD(ConfDirectory,
                 "flink-conf.yaml is read as Flink 1 does, with each surprise told") {
  const std::tuple<const char*, Values, std::size_t> cases[] = {
      {"\xEF\xBB\xBF---\r\na: 1\r\n\tb :   x: y # z\r\n", {{"a", "1"}, {"b", "x: y"}}, 0},
      {"a: 1\na: 1\n", {{"a", "1"}}, 0},
      {"a: 1\na: 2\n", {{"a", "2"}}, 1},
      {"a:1\nb=2\nc:\t3\n", {}, 3},
      {"a:\n  b: 1\n", {{"b", "1"}}, 1},
      {"a: x#y\n", {{"a", "x"}}, 1},
      {"a: \"1 s\"\n", {{"a", "\"1 s\""}}, 1},
      {"# only a comment\n", {}, 0}};
  for (const auto& [text, values, warnings] : cases) {
    CAPTURE(text);
    const ConfFile file = ReadConfFile(Write("flink-conf.yaml", text));
    CHECK(ValuesOf(file) == values);
    CHECK(file.warnings.size() == warnings);
  }
}

TEST_CASE_METHOD(ConfDirectory, "config.yaml joins nested keys and refuses what is ambiguous") {
  const std::string text =
      "\xEF\xBB\xBF"
      "a: x#y\r\nb:\r\n  c: '1 s'\r\n  d.e: [x, y]\r\n";
  CHECK(ValuesOf(ReadConfFile(Write("config.yaml", text))) ==
        Values{{"a", "x#y"}, {"b.c", "1 s"}, {"b.d.e", "[x, y]"}});
  for (const char* bad : {"a.b: 1\na: {b: 2}\n", "a: 1\nb:\n", "a: 1\nb: x: y\n",
                          "a: 1\nb: {{ x }}\n", "a: 1\nb: &b {c: *b}\n"}) {
    CAPTURE(bad);
    CHECK_THROWS_WITH(ReadConfFile(Write("config.yaml", bad)), Contains("config.yaml:2: "));
  }
}

TEST_CASE_METHOD(ConfDirectory, "a file that cannot be read is refused with the cause") {
  CHECK_THROWS_WITH(ReadConfFile(path_ + "/none"), Contains("No such file"));
  CHECK_THROWS_WITH(ReadConfFile(Write("a", std::string("a\0:\0", 4))), Contains("UTF-16"));
  CHECK_THROWS_WITH(ReadConfFile(Write("a", std::string(2 << 20, '#'))), Contains("1 MiB"));
}

TEST_CASE_METHOD(ConfDirectory, "-D beats the file, in which a current key beats an old one") {
  const std::string file = Write("flink-conf.yml",
                                 "execution.checkpointing.dir: /new\nstate.checkpoints.dir: /old\n"
                                 "state.backend.type: forst\n");
  const Loaded loaded = Load(file, std::vector<std::string>{"state.backend=hashmap"});
  CHECK(loaded.configuration.Find(kCheckpointDir) == "/new");
  CHECK(loaded.configuration.Get(kStateBackend) == "hashmap");
  REQUIRE(loaded.warnings.size() == 1);
  CHECK_THAT(loaded.warnings[0], Contains(":2: 'state.checkpoints.dir' is overridden"));
}

TEST_CASE_METHOD(ConfDirectory, "messages name the line and key, but never a secret") {
  CHECK_THROWS_WITH(Load(Write("config.yaml", "\nrest: {port: x}")),
                    Contains("config.yaml:2: rest.port"));
  const Loaded loaded =
      Load(Write("flink-conf.yaml", "s3.secret-key=hunter2\ns3.secret-key: 'hunter2#${x}\n"));
  CHECK(loaded.warnings.size() == 3);
  for (const std::string& warning : loaded.warnings) CHECK_THAT(warning, !Contains("hunter2"));
}

TEST_CASE_METHOD(ConfDirectory, "a directory stands for the one configuration file in it") {
  CHECK_THROWS_AS(FindConfFile(path_), UsageError);
  const std::string file = Write("config.yaml", "");
  CHECK(FindConfFile(path_) == file);
  Write("flink-conf.yaml", "");
  CHECK_THROWS_WITH(FindConfFile(path_), Contains("both"));
}

TEST_CASE("the shipped file draws no warning") {
  CHECK(Load(WEIR_SOURCE_DIR "/conf/flink-conf.yaml").warnings.empty());
}

}  // namespace
}  // namespace weir::config
