#include <fmt/core.h>
#include <zlib.h>

#include <random>

#include "operators/connectors/files/file_listing.h"
#include "tests/operators/connectors/fixtures.h"
#include "tests/support/temporary_directory.h"

namespace weir::testing {
namespace {

using Catch::Contains;
using operators::DefineFileSource;
using operators::FileLane;
using namespace std::chrono_literals;

const std::string kTimes =
    "format: csv, schema: {t: {type: TIMESTAMP, pattern: epoch-millis}}, event-time: {field: t";

Definition Files(const std::string& path, const std::string& options = "format: text") {
  return Options("path: '" + path + "', " + options);
}

void AppendGzipMember(const std::string& path, const std::string& content) {
  gzFile file = gzopen(path.c_str(), "ab1");
  REQUIRE(gzwrite(file, content.data(), content.size()) == static_cast<int>(content.size()));
  gzclose(file);
}

TEST_CASE("a path is a file, a directory or a glob, and hidden files are left out") {
  const TemporaryDirectory directory;
  for (const std::string name : {"a.csv", "b.txt", ".c.csv", "_SUCCESS", "x/d.csv", "x/y/e.csv",
                                 "_tmp/f.csv", "[1]/g.csv"}) {
    WriteFile(directory.path() + "/" + name, name);
  }
  const auto [path, expected] = GENERATE(table<std::string, Rows>({
      {"", {"[1]/g.csv", "a.csv", "b.txt", "x/d.csv", "x/y/e.csv"}},
      {".c.csv", {".c.csv"}},
      {"*.csv", {"a.csv"}},
      {"[ab].*", {"a.csv", "b.txt"}},
      {"?/*.csv", {"x/d.csv"}},
      {"x/**/*.csv", {"x/d.csv", "x/y/e.csv"}},
      {"[1]/*.csv", {"[1]/g.csv"}},
  }));
  OperatorHarness source(DefineFileSource, Files(directory.path() + "/" + path), 3);
  CHECK(Sorted(Drain(source)) == expected);
}

TEST_CASE("a bounded source whose path matches nothing fails") {
  const TemporaryDirectory directory;
  const std::string path = directory.path() + GENERATE("/gone", "/*.csv");
  CHECK_THROWS_WITH(OperatorHarness(DefineFileSource, Files(path)), Contains(path));
}

TEST_CASE("file lanes are frozen, and spread numbered files evenly") {
  CHECK(LaneNumber(FileLane("EWR.csv")) == 29196);
  CHECK(LaneNumber(FileLane("2013/part-42.csv")) == 22261);
  const int step = GENERATE(1, 2, 100);
  const std::uint32_t parallelism = GENERATE(2, 3, 4);
  std::vector<int> files(parallelism);
  for (int n = 0; n < 60; ++n) {
    ++files[LaneOwner(FileLane(fmt::format("log-{:05}.json", n * step)), parallelism, 720)];
  }
  CHECK(std::ranges::max(files) <= static_cast<int>(60 / parallelism + 2));
}

TEST_CASE("each row is read once across crashes, rescales and files that appear") {
  const unsigned seed = GENERATE(range(0U, 8U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const TemporaryDirectory directory;
  int written = 0;
  const auto add_file = [&] {
    const int first = std::exchange(written, written + static_cast<int>(random() % 60));
    const std::string path = fmt::format("{}/{}.csv", directory.path(), random());
    const std::string content = "n\n" + Lines(Numbers(first, written));
    random() % 2 == 0 ? WriteFile(path, content) : AppendGzipMember(path + ".gz", content);
  };
  const std::string monitor = seed % 2 == 0 ? "" : ", monitor-interval: 1 s";
  OperatorHarness source(DefineFileSource,
                         Files(directory.path(), "format: csv, schema: {n: INT}" + monitor));
  source.Pause();
  Rows read;
  for (int round = 0; round < 20; ++round) {
    add_file();
    source.AdvanceClock(Millis(random() % 1500));
    source.SetSliceSize(1 + random() % 9);
    source.Run(random() % 4);
    Extend(read, source.TakeRows());
    const auto saved = source.Save();
    source.Run(random() % 4);
    source.TakeRows();
    add_file();
    source.Restore(saved, 1 + random() % 4);
  }
  Extend(read, Drain(source));
  CHECK(Sorted(read) == Sorted(Numbers(0, written)));
}

TEST_CASE("a restore deep in a large file keeps rows and line numbers") {
  const TemporaryDirectory directory;
  const std::string path = directory.path() + "/big";
  const std::string padding(200, 'x');
  std::string content = "n,padding\r\n";
  for (const std::string& n : Numbers(0, 5000)) content += n + ",\"" + padding + "\r\n\"\r\n";
  if (GENERATE(true, false)) {
    AppendGzipMember(path, content);
    AppendGzipMember(path, "oops,\r\n");
  } else {
    WriteFile(path, content + "oops,\r\n");
  }
  OperatorHarness source(DefineFileSource,
                         Files(path, "format: csv, schema: {n: INT}, on-error: skip"));
  source.Run(4);
  Rows read = source.TakeRows();
  source.Restore(source.Save(), 2);
  Extend(read, Drain(source));
  CHECK(read == Numbers(0, 5000));
  CHECK_THAT(source.TakeSideRows().at(0), Contains("|10002|oops,|"));
}

TEST_CASE("damaged gzip data is an error, even when bad rows are skipped") {
  const TemporaryDirectory directory;
  const std::string path = directory.path() + "/a.gz";
  AppendGzipMember(path, Lines(Numbers(0, 1000)));
  std::string bytes = ReadFile(path);
  if (GENERATE(true, false)) {
    bytes.resize(bytes.size() - 3);
  } else {
    bytes[bytes.size() / 2] ^= 1;
  }
  WriteFile(path, bytes);
  OperatorHarness source(DefineFileSource, Files(path, "format: text, on-error: skip"));
  CHECK_THROWS_WITH(source.Run(), Contains(path) && Contains("gzip data is"));
}

TEST_CASE("a file that changed under a stored position is an error, but a copy is not") {
  const TemporaryDirectory directory;
  const std::string path = directory.path() + "/a";
  WriteFile(path, "1\n2\n3\n");
  OperatorHarness source(DefineFileSource, Files(directory.path()));
  source.SetSliceSize(1);
  source.Run(GENERATE(1, 3));
  const auto saved = source.Save();
  const auto rewrite = [&](const std::string& content) {
    WriteFile(path, content);
    std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) + 1h);
  };
  rewrite("1\n2\n3\n");
  source.Restore(saved, 1);
  CHECK(Drain(source) == Numbers(1, 4));
  rewrite(GENERATE("1\n2\n3\n4\n", "9\n2\n3\n"));
  CHECK_THROWS_WITH(source.Restore(saved, 1), Contains(path + " changed"));
}

TEST_CASE("a file that has not been started holds the watermark at its first row") {
  const TemporaryDirectory directory;
  WriteFile(directory.path() + "/a", "t\n50\n500\n600\n650\n");
  WriteFile(directory.path() + "/b", "t\nbad\n\"\"\n100\n200\n");
  WriteFile(directory.path() + "/c", "t\n");
  WriteFile(directory.path() + "/d", "t\n700\n695\n");
  OperatorHarness source(
      DefineFileSource,
      Files(directory.path(), "on-error: skip, " + kTimes + ", max-out-of-orderness: 5 ms}"));
  source.SetSliceSize(1);
  source.Run(2);
  CHECK(source.OutputWatermark() == kMinTimestamp);  // Nothing is known of b yet.
  source.Run(1);
  CHECK(source.OutputWatermark() == 94);
  source.Restore(source.Save(), 1);
  CHECK(source.OutputWatermark() == kMinTimestamp);
  source.Run(4);
  CHECK(source.OutputWatermark() == 94);
  CHECK(Drain(source) == Rows{"50", "500", "600", "650", "100", "200", "700", "695"});
  CHECK(source.TakeSideRows().size() == 2);
}

TEST_CASE("the watermark moves through a history of files, and makes no row late") {
  const unsigned seed = GENERATE(range(0U, 6U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const TemporaryDirectory directory;
  for (int file = 0; file < 10; ++file) {
    std::string content = "t\n";
    const auto start = 100 * file - static_cast<int>(random() % 150);
    for (int row = 0; row < 100; ++row) {
      content += std::to_string(start + row - static_cast<int>(random() % 8)) + "\n";
    }
    WriteFile(fmt::format("{}/{}", directory.path(), file), content);
  }
  OperatorHarness source(DefineFileSource,
                         Files(directory.path(), kTimes + ", max-out-of-orderness: 7 ms}"));
  source.SetSliceSize(10);
  for (int slice = 0; !source.subtask(0).IsExhausted(); ++slice) {
    const Timestamp watermark = source.OutputWatermark();
    if (slice == 50) CHECK(watermark > 200);
    source.Run(1);
    for (const Batch& rows : source.TakeBatches()) {
      REQUIRE(std::ranges::min(rows.times()) > watermark);
    }
  }
}

TEST_CASE("under max-drift more files than may be open advance together, and no row is late") {
  const TemporaryDirectory directory;
  for (int file = 0; file < 80; ++file) {
    WriteFile(fmt::format("{}/{}", directory.path(), file),
              "t\n" + Lines(Numbers(file, file + 20)));
  }
  OperatorHarness source(DefineFileSource, Files(directory.path(), kTimes + ", max-drift: 3 ms}"));
  source.SetSliceSize(1);
  source.Run(80);
  std::size_t rows = source.TakeRows().size();
  for (; !source.subtask(0).IsExhausted(); ++rows) {
    const Timestamp watermark = source.OutputWatermark();
    source.Run(1);
    const Timestamp time = source.TakeBatches().at(0).times()[0];
    REQUIRE((time > watermark && time <= watermark + 5));
  }
  CHECK(rows == 80 * 20);
}

TEST_CASE("a monitored directory is idle between files") {
  const TemporaryDirectory directory;
  OperatorHarness source(DefineFileSource,
                         Files(directory.path() + "/in", "monitor-interval: 1 s, " + kTimes + "}"));
  Operator& subtask = source.subtask(0);
  CHECK((subtask.IsIdle() && !subtask.IsExhausted() && !subtask.HasWork()));
  WriteFile(directory.path() + "/in/a", "t\n5\n");
  source.clock().Sleep(1s);
  source.Run(1);
  CHECK((!subtask.IsIdle() && source.TakeRows().empty()));
  CHECK(Drain(source) == Rows{"5"});
  CHECK((subtask.IsIdle() && source.OutputWatermark() == 4));
  source.AdvanceClock(1s);
  CHECK(source.TakeRows().empty());
}

TEST_CASE("idle-timeout delays the idleness of a monitored directory") {
  const TemporaryDirectory directory;
  OperatorHarness source(
      DefineFileSource,
      Files(directory.path(), "monitor-interval: 1 s, " + kTimes + ", idle-timeout: 5 s}"));
  source.AdvanceClock(4s);
  CHECK_FALSE(source.subtask(0).IsIdle());
  source.AdvanceClock(1s);
  CHECK(source.subtask(0).IsIdle());
}

}  // namespace
}  // namespace weir::testing
