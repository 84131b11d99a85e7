#include <random>

#include "tests/operators/connectors/fixtures.h"
#include "tests/support/temporary_directory.h"

namespace weir::testing {
namespace {

using operators::DefineFileSink;

const Schema kNumber = {{"n", Type::kBigInt}};
const Schema kAllTypes = {{"s", Type::kString}, {"b,\"", Type::kBoolean}, {"i", Type::kInt},
                          {"d", Type::kDouble}, {"y", Type::kBytes},      {"t", Type::kTimestamp}};
const Rows kAwkwardRows = {"a,\"b\"\n\x01\\é|true|-1|0.1|hi|1357016400000", "|false|0|-inf||0",
                           "NULL|NULL|7|NULL|NULL|NULL"};

Definition Sink(const std::string& path, const std::string& options = "format: csv",
                const Schema& schema = kNumber) {
  Definition definition = Options("path: " + path + ", " + options);
  definition.inputs = {{schema}};
  return definition;
}

std::vector<std::filesystem::path> FilesStarting(const std::string& directory,
                                                 const std::string& prefix) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    if (entry.path().filename().string().starts_with(prefix)) paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string Committed(const std::string& directory) {
  std::string text;
  for (const auto& path : FilesStarting(directory, "part-")) text += ReadFile(path);
  return text;
}

void Push(OperatorHarness& sink, int n, std::uint64_t split = 0) {
  sink.Push(MakeBatch(kNumber, {std::to_string(n)}, {}, SplitLane(split)));
}

TEST_CASE("a commit publishes what its own and earlier snapshots sealed, in order") {
  const TemporaryDirectory out;
  OperatorHarness sink(DefineFileSink, Sink(out.path()));
  std::vector<std::shared_ptr<OperatorHarness::Saved>> saved;
  for (int n = 0; n < 13; ++n) {
    Push(sink, n);
    saved.push_back(sink.Save());
  }
  CHECK(Committed(out.path()).empty());
  sink.Commit(*saved[11]);
  CHECK(Committed(out.path()) == Lines(Numbers(0, 12)));
  CHECK(FilesStarting(out.path(), ".").size() == 1);
}

TEST_CASE("each row is committed once across crashes, lost commits and rescales") {
  const unsigned seed = GENERATE(range(0U, 5U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const TemporaryDirectory out;
  OperatorHarness sink(DefineFileSink, Sink(out.path()), 2);
  std::shared_ptr<OperatorHarness::Saved> completed;
  int completed_rows = 0;
  int next = 0;
  for (int step = 0; step < 60; ++step) {
    Push(sink, next++, random());
    const unsigned event = random() % 6;
    if (event == 0) {
      sink.Restore(completed, 1 + random() % 4);
      next = completed_rows;
    } else if (event == 1) {
      sink.Save();  // Aborted.
    } else if (event <= 3) {
      completed = sink.Save();
      completed_rows = next;
      if (event == 2) sink.Commit(*completed);
    }
  }
  sink.Commit(*sink.Save());

  Rows rows;
  std::istringstream text(Committed(out.path()));
  for (std::string line; std::getline(text, line);) rows.push_back(line);
  CHECK(Sorted(rows) == Sorted(Numbers(0, next)));
  CHECK(FilesStarting(out.path(), ".").empty());
}

TEST_CASE("restoring an older snapshot into the same directory skips no row") {
  const TemporaryDirectory out;
  OperatorHarness sink(DefineFileSink, Sink(out.path()));
  Push(sink, 1);
  const auto older = sink.Save();
  Push(sink, 2);
  sink.Commit(*sink.Save());
  sink.Restore(older, 1);
  Push(sink, 2);
  sink.Commit(*sink.Save());
  CHECK(Committed(out.path()) == "1\n2\n2\n");
}

TEST_CASE("a restore copes with a changed directory, a moved one and a consumed file") {
  const TemporaryDirectory root;
  const std::string before = root.path() + "/before";
  const std::string after = root.path() + "/after";
  OperatorHarness sink(DefineFileSink, Sink(before));
  Push(sink, 1);
  const auto saved = sink.Save();
  const Definition changed = Sink(after);
  SECTION("changed") {
    sink.Restore(saved, 2, &changed);
    CHECK(Committed(before) == "1\n");
  }
  SECTION("moved") {
    std::filesystem::rename(before, after);
    sink.Restore(saved, 2, &changed);
    CHECK(Committed(after) == "1\n");
  }
  SECTION("consumed") {
    sink.Commit(*saved);
    std::filesystem::remove(FilesStarting(before, "part-").at(0));
    sink.Restore(saved, 2);
    CHECK(FilesStarting(before, "").empty());
  }
}

TEST_CASE("the unfinished files of other jobs stay, and an open one of ours goes") {
  const TemporaryDirectory out;
  const std::string foreign = out.path() + "/.part-0123-000000-00000-0000000000.op.csv.inprogress";
  WriteFile(foreign, "9\n");
  {
    OperatorHarness sink(DefineFileSink, Sink(out.path()));
    sink.Restore(nullptr, 1);
    sink.Commit(*sink.Save());
    Push(sink, 1);
  }
  CHECK(FilesStarting(out.path(), "") == std::vector<std::filesystem::path>{foreign});
}

TEST_CASE("a sealed file that vanishes before its commit fails the task") {
  const TemporaryDirectory out;
  OperatorHarness sink(DefineFileSink, Sink(out.path()));
  Push(sink, 1);
  const auto saved = sink.Save();
  std::filesystem::remove(FilesStarting(out.path(), ".").at(0));
  CHECK_THROWS_AS(sink.Commit(*saved), Error);
}

TEST_CASE("a file source reads back what a file sink wrote") {
  const TemporaryDirectory out;
  const std::string format = GENERATE("csv", "json");
  const std::string header = format == "csv" ? ", header: true" : "";
  OperatorHarness sink(DefineFileSink, Sink(out.path(), "format: " + format + header, kAllTypes));
  sink.Push(MakeBatch(kAllTypes, kAwkwardRows));
  sink.Commit(*sink.Save());
  OperatorHarness source(operators::DefineFileSource,
                         Options("path: " + out.path() + ", format: " + format +
                                 ", schema: {s: STRING, 'b,\"': BOOLEAN, i: INT, d: DOUBLE, "
                                 "y: BYTES, t: TIMESTAMP}"));
  CHECK(Drain(source) == kAwkwardRows);
}

TEST_CASE("escape-formulas keeps text from being computed by a spreadsheet") {
  const TemporaryDirectory out;
  const Schema schema = {{"s", Type::kString}, {"n", Type::kInt}};
  OperatorHarness sink(DefineFileSink,
                       Sink(out.path(), "format: csv, escape-formulas: true", schema));
  sink.Push(MakeBatch(schema, {"=1+1|-1", "a=b|2"}));
  sink.Commit(*sink.Save());
  CHECK(Committed(out.path()) == "\"'=1+1\",-1\na=b,2\n");
}

TEST_CASE("a print sink prints JSON lines") {
  Definition definition = Options("");
  definition.inputs = {{kAllTypes}};
  OperatorHarness sink(operators::DefinePrintSink, definition);
  sink.Push(MakeBatch(kAllTypes, kAwkwardRows));
  CHECK(
      sink.TakePrinted() ==
      Lines({R"({"s":"a,\"b\"\n\u0001\\é","b,\"":true,"i":-1,"d":0.1,"y":"aGk=",)"
             R"("t":"2013-01-01 05:00:00.000"})",
             R"({"s":"","b,\"":false,"i":0,"d":"-Infinity","y":"","t":"1970-01-01 00:00:00.000"})",
             R"({"s":null,"b,\"":null,"i":7,"d":null,"y":null,"t":null})"}));
}

}  // namespace
}  // namespace weir::testing
