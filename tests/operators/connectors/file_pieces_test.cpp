#include <zlib.h>

#include <random>
#include <set>

#include "common/fs/local_file_system.h"
#include "operators/connectors/files/file_reader.h"
#include "tests/operators/connectors/fixtures.h"
#include "tests/support/temporary_directory.h"

namespace weir::testing {
namespace {

Definition InPieces(const std::string& path, const std::string& options, const std::string& size) {
  return Options("path: '" + path + "', split-size: " + size + ", " + options);
}

struct Sample {
  std::string options;
  std::string content;
};

/// Rows with all that could mislead a reader that starts part-way, some longer than a piece.
Sample TrickySample(const std::string& format, std::mt19937& random, std::size_t size_bytes) {
  const auto pick = [&](const Rows& choices) { return choices[random() % choices.size()]; };
  const std::string end = format == "csv" ? pick({"\n", "\r\n", "\r"}) : pick({"\n", "\r\n"});
  Sample sample{"format: " + format, pick({"", "\xEF\xBB\xBF"})};
  if (format != "text") sample.options += ", schema: {n: INT, s: STRING}";
  if (format == "csv") sample.content += pick({"", "A title" + end}) + "n,s" + end;
  for (int n = 0; sample.content.size() < size_bytes; ++n) {
    const std::string number = std::to_string(n);
    const std::string pad(random() % 40 == 0 ? random() % 3000 : random() % 40, 'x');
    std::string lookalikes;
    for (std::size_t i = 0; i < pad.size() / 8; ++i) lookalikes += "-1,fake" + end;
    if (format == "csv") {
      sample.content += pick({number + "," + pad, number + "," + pad, number + ",5\" disk", "",
                              number + ",\"" + lookalikes + "\"", "bad," + number,
                              number + ",\"a\"\"" + end + "\"\"\"", number + ",\"a\"b"});
    } else {
      sample.content += pick({R"({"n":)" + number + R"(,"s":")" + pad + "\"}", "",
                              R"({"n":)" + number + "}", "\xFF" + number});
    }
    sample.content += end;
  }
  if (random() % 2 == 0) sample.content.resize(sample.content.size() - end.size());
  return sample;
}

TEST_CASE("a file in pieces gives the rows and line numbers that it gives whole") {
  const std::string format = GENERATE("csv", "json", "text");
  const unsigned seed = GENERATE(range(0U, 12U));
  CAPTURE(format, seed);
  std::mt19937 random(seed);
  const TemporaryDirectory directory;
  const std::string path = directory.path() + "/big";
  const bool spans_blocks = seed % 6 == 0;
  const Sample sample = TrickySample(format, random, spans_blocks ? 900'000 : 30'000);
  WriteFile(path, sample.content);
  const std::string options = sample.options + ", on-error: skip";
  OperatorHarness whole(operators::DefineFileSource, InPieces(path, options, "none"));
  const Rows expected = Drain(whole);
  const Rows expected_errors = whole.TakeSideRows();
  REQUIRE((expected.size() > 50 && expected_errors.size() > 10));

  const std::string size = spans_blocks ? "300 kb" : std::to_string(1024 + random() % 1000);
  const Definition definition = InPieces(path, options, size);
  OperatorHarness in_turn(operators::DefineFileSource, definition);
  REQUIRE(Drain(in_turn) == expected);

  OperatorHarness source(operators::DefineFileSource, definition, 3);
  Rows rows;
  Rows errors;
  for (int round = 0; round < 10; ++round) {
    source.SetSliceSize(1 + random() % 20);
    source.Run(random() % 4);
    Extend(rows, source.TakeRows());
    Extend(errors, source.TakeSideRows());
    const auto saved = source.Save();
    source.Run(random() % 3);
    source.TakeRows();
    source.TakeSideRows();
    source.Restore(saved, 1 + random() % 4);
  }
  source.SetSliceSize(1000);
  Extend(rows, Drain(source));
  Extend(errors, source.TakeSideRows());
  REQUIRE(Sorted(rows) == Sorted(expected));
  REQUIRE(Sorted(errors) == Sorted(expected_errors));
}

TEST_CASE("subtasks jump to their pieces of lines, and still name a bad row's line") {
  const TemporaryDirectory directory;
  const std::string path = directory.path() + "/big";
  const Rows numbers = Numbers(0, 100'000);
  WriteFile(path, Lines(numbers));
  const std::string size = GENERATE("4 kb", "300 kb");
  OperatorHarness source(operators::DefineFileSource, InPieces(path, "format: text", size), 2);
  source.Run(3);
  std::set<std::uint32_t> owners;
  Rows rows;
  for (const Batch& batch : source.TakeBatches()) {
    owners.insert(LaneOwner(batch.lanes()[0], 2, 720));
    Extend(rows, ToRows(batch));
  }
  CHECK(owners.size() == 2);
  source.Restore(source.Save(), 3);
  Extend(rows, Drain(source));
  CHECK(Sorted(rows) == Sorted(numbers));

  Rows damaged = numbers;
  damaged[89'999] = size == "4 kb" ? "\xFF" : "many";  // Bad to read, or to compute from.
  WriteFile(path, Lines(damaged));
  const std::string options = "format: text, fields: {n: 'CAST(line AS INT)'}";
  OperatorHarness failing(operators::DefineFileSource, InPieces(path, options, size), 2);
  failing.Run(3);
  const auto saved = failing.Save();
  CHECK_THROWS_WITH(failing.Run(), Catch::Contains("big, line 90000: "));
  const Definition skipping = InPieces(path, options + ", on-error: skip", size);
  failing.Restore(saved, 2, &skipping);
  failing.Run();
  CHECK_THAT(failing.TakeSideRows().at(0), Catch::Contains("big|90000|"));
}

TEST_CASE("a stray quote fails a subtask that only passes over it") {
  const TemporaryDirectory directory;
  const std::string path = directory.path() + "/big";
  WriteFile(path, "n\n\"1\n2\"3\n" + Lines(Numbers(4, 1000)));
  const operators::InputFormat format =
      operators::InputFormat::Parse(Options("format: csv, schema: {n: INT}").options);
  operators::FileReader reader(path, fs::LocalFileSystem().Open(path), format, {}, {.begin = 2000});
  CHECK_THROWS_WITH(reader.Read(10), Catch::Contains("line 2: text follows a closing quote"));
}

TEST_CASE("a gzip file is read whole, whatever its name") {
  const TemporaryDirectory directory;
  const std::string path = directory.path() + GENERATE("/big", "/big.gz");
  const std::string content = Lines(Numbers(0, 20'000));
  gzFile file = gzopen(path.c_str(), "wb1");
  REQUIRE(gzwrite(file, content.data(), content.size()) == static_cast<int>(content.size()));
  gzclose(file);
  OperatorHarness source(operators::DefineFileSource, InPieces(path, "format: text", "1 kb"), 3);
  source.Run(5);
  Rows rows = source.TakeRows();
  source.Restore(source.Save(), 2);
  Extend(rows, Drain(source));
  CHECK(rows == Numbers(0, 20'000));
}

TEST_CASE("a restore cuts files as its snapshot did") {
  const TemporaryDirectory directory;
  const std::string path = directory.path() + "/big";
  WriteFile(path, Lines(Numbers(0, 5000)));
  const auto [before, after] = GENERATE(
      table<std::string, std::string>({{"none", "1 kb"}, {"1 kb", "none"}, {"1 kb", "3 kb"}}));
  OperatorHarness source(operators::DefineFileSource, InPieces(path, "format: text", before), 2);
  source.Run(1);
  Rows rows = source.TakeRows();
  const Definition changed = InPieces(path, "format: text", after);
  source.Restore(source.Save(), 3, &changed);
  source.Restore(source.Save(), 2);
  Extend(rows, Drain(source));
  CHECK(Sorted(rows) == Sorted(Numbers(0, 5000)));
}

TEST_CASE("a file that grows after it was cut is an error") {
  const TemporaryDirectory directory;
  const std::string path = directory.path() + "/big";
  WriteFile(path, Lines(Numbers(0, GENERATE(10, 1000))));
  OperatorHarness source(operators::DefineFileSource, InPieces(path, "format: text", "1 kb"), 2);
  WriteFile(path, Lines(Numbers(0, 2000)));
  CHECK_THROWS_WITH(source.Run(), Catch::Contains("big changed"));
}

TEST_CASE("a bad split-size is refused") {
  const auto [options, size, message] = GENERATE(table<std::string, std::string, std::string>({
      {"format: text", "100", "at least 1 kb"},
      {"format: text", "huge", "or 'none'"},
      {"format: csv, schema: {t: TIMESTAMP}, event-time: {field: t}", "1 mb", "each file whole"},
  }));
  CHECK_THROWS_WITH(operators::DefineFileSource(InPieces("/in", options, size)),
                    Catch::Contains(message));
}

}  // namespace
}  // namespace weir::testing
