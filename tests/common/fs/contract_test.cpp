// What every FileSystem promises. By itself this runs on the local disk; tests/e2e runs it on real
// servers, naming a directory in WEIR_TEST_ROOT and a configuration file in WEIR_TEST_CONF.

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <future>
#include <random>

#include "api/error.h"
#include "common/config/conf_file.h"
#include "common/fs/path.h"
#include "common/fs/remote/file_systems.h"
#include "common/ids.h"
#include "common/system_clock.h"
#include "common/variable.h"
#include "tests/support/temporary_directory.h"

namespace weir::fs {
namespace {

using Catch::Contains;
using Names = std::vector<std::string>;

/// Over three of the smallest parts that S3 takes.
constexpr std::size_t kLargeBytes = (16 << 20) + 12'344;

std::unique_ptr<FileSystem> Connect() {
  return MakeFileSystems(config::Load(FromEnvironment({"WEIR_TEST_CONF"})).configuration);
}

std::string Noise(std::size_t size_bytes) {
  std::mt19937_64 random(size_bytes);
  std::vector<std::uint64_t> words(size_bytes / 8 + 1);
  for (std::uint64_t& word : words) word = random();
  return {reinterpret_cast<const char*>(words.data()), size_bytes};
}

void Fill(WritableFile& file, std::string_view content) {
  constexpr std::size_t kPieceBytes = 1'000'003;
  for (std::size_t i = 0; i < content.size(); i += kPieceBytes) {
    file.Append(content.substr(i, kPieceBytes));
  }
}

void Finish(const std::unique_ptr<WritableFile>& file, std::string_view content) {
  Fill(*file, content);
  file->Close();
}

std::string ReadRange(ReadableFile& file, std::uint64_t offset, std::size_t size_bytes) {
  std::string bytes(size_bytes, '-');
  bytes.resize(file.ReadAt(offset, bytes));
  return bytes;
}

void InParallel(int threads, const std::function<void(int)>& work) {
  std::vector<std::future<void>> running;
  running.reserve(threads);
  for (int i = 0; i < threads; ++i) running.push_back(std::async(std::launch::async, work, i));
  for (auto& thread : running) thread.get();
}

struct Contract {
  Contract() {
    const std::string remote = FromEnvironment({"WEIR_TEST_ROOT"});
    root = remote.empty() ? local.path() : Join(Normalize(remote), IdGenerator().NextHex());
  }

  std::string At(std::string_view name) const { return Join(root, name); }
  void Write(std::string_view name, std::string_view content = "") const {
    Finish(files->Create(At(name)), content);
  }
  /// A bool, so that a failure does not print megabytes.
  bool Holds(std::string_view name, std::string_view content) const {
    return ReadRange(*files->Open(At(name)), 0, content.size() + 1) == content;
  }
  Names NamesIn(std::string_view directory = ".") const {
    Names names;
    for (const FileInfo& entry : files->List(At(directory))) names.push_back(entry.name);
    return names;
  }

  testing::TemporaryDirectory local;
  std::string root;
  std::unique_ptr<FileSystem> files = Connect();
};

#define WEIR_CONTRACT(name) TEST_CASE_METHOD(Contract, name, "[contract]")

WEIR_CONTRACT("a file is created once, with its parents, and read at any offset") {
  Write("a/b/file", "hello");
  CHECK_THROWS_WITH(Write("a/b/file", "other"), Contains(At("a/b/file")) && Contains("exists"));
  CHECK(NamesIn("a/b") == Names{"file"});
  const auto file = files->Open(ToUri(At("a/b/file")));
  CHECK(file->size_bytes() == 5);
  CHECK(ReadRange(*file, 2, 8) == "llo");
  CHECK(ReadRange(*file, 1, 2) == "el");
  CHECK(ReadRange(*file, 5, 8).empty());
  CHECK(ReadRange(*file, 99, 8).empty());
  CHECK(ReadRange(*file, 0, 0).empty());
  CHECK(ReadRange(*files->OpenSized(At("a/b/file"), 5), 3, 8) == "lo");
  Write("empty");
  CHECK(Holds("empty", ""));
}

WEIR_CONTRACT("what is not a file cannot be read, and a file is no directory") {
  Write("a/file", "hello");
  CHECK_THROWS_WITH(files->Open(At("missing")), Contains(At("missing")));
  CHECK_THROWS_WITH(ReadRange(*files->OpenSized(At("missing"), 5), 0, 5), Contains(At("missing")));
  CHECK_THROWS_AS(files->Open(At("a")), Error);
  CHECK_THROWS_AS(files->MakeDirectories(At("a/file")), Error);
  CHECK_FALSE(files->Stat(At("a/file/below")));
}

WEIR_CONTRACT("files and directories are described") {
  Write("a/file", "12");
  files->MakeDirectories(At("b/c"));
  files->MakeDirectories(At("b/c"));
  const FileInfo file = files->Stat(At("a/file")).value();
  CHECK((file.name == "file" && !file.is_directory && file.size_bytes == 2));
  for (const Timestamp modified : {file.modified, files->List(At("a")).at(0).modified}) {
    CHECK(std::abs(modified - SystemClock().WallTime()) < 600'000);
  }
  for (const char* directory : {"a", "b", "b/c"}) {
    CHECK(files->Stat(At(directory)).value().is_directory);
  }
  CHECK_FALSE(files->Stat(At("a/fil")));
}

WEIR_CONTRACT("a listing is sorted, and that of a missing directory is empty") {
  Write("a.b", "12");
  Write("a/deep/file");
  files->MakeDirectories(At("c"));
  CHECK(NamesIn() == Names{"a", "a.b", "c"});
  const auto entries = files->List(root);
  CHECK((entries.at(0).is_directory && entries.at(2).is_directory));
  CHECK((!entries.at(1).is_directory && entries.at(1).size_bytes == 2));
  CHECK(NamesIn("c").empty());
  CHECK(NamesIn("missing").empty());
}

WEIR_CONTRACT("any name stays as it is written") {
  Names names = {"a b+c",      "100%25",      "x?y=1&z#", "<a>&amp;'\"",
                 "größe-日本", "a;b=c,@[1]*", "t\tab"};
  std::ranges::sort(names);
  std::vector<std::string> paths;
  for (const std::string& name : names) {
    CAPTURE(name);
    const std::string path = fmt::format("{0}/{0}", name);
    Write(path, name);
    CHECK(Holds(path, name));
    CHECK(NamesIn(name) == Names{name});
    paths.push_back(At(path));
  }
  CHECK(NamesIn() == names);
  files->RemoveAll(paths);
  for (const std::string& path : paths) CHECK_FALSE(files->Stat(path));
}

TEST_CASE_METHOD(Contract, "more files than fit a page are listed and removed",
                 "[contract][many]") {
  constexpr int kThreads = 10;
  const int count = root.starts_with("s3:") ? 1010 : 110;
  Names names;
  std::vector<std::string> paths = {At("missing")};
  for (int i = 0; i < count; ++i)
    paths.push_back(At(names.emplace_back(fmt::format("{:04} +", i))));
  InParallel(kThreads, [&](int first) {
    for (int i = first; i < count; i += kThreads) Write(names[i]);
  });
  CHECK(NamesIn() == names);
  paths.pop_back();
  files->RemoveAll(paths);
  CHECK(NamesIn() == Names{names.back()});
}

WEIR_CONTRACT("a large file is created once, and read in order or by many threads") {
  const std::string content = Noise(kLargeBytes);
  Write("large", content);
  CHECK_THROWS_WITH(Write("large", Noise(kLargeBytes / 2)), Contains("exists"));
  const auto file = files->Open(At("large"));
  REQUIRE(file->size_bytes() == content.size());
  std::atomic<int> wrong = 0;
  const auto check = [&](std::uint64_t offset, std::size_t size) {
    wrong += ReadRange(*file, offset, size) != content.substr(offset, size);
  };
  const auto at_random = [&](int seed) {
    std::mt19937_64 random(seed);
    for (int i = 0; i < 4; ++i) check(random() % content.size(), random() % 400'000);
  };
  InParallel(8, at_random);
  file->WillRead(1000, content.size());
  for (std::size_t offset = 0; offset < content.size(); offset += 700'001) check(offset, 700'001);
  InParallel(2, at_random);
  CHECK(wrong == 0);
}

WEIR_CONTRACT("an atomic write leaves just the file, and never replaces one") {
  files->WriteAtomically(At("chk-1/_metadata"), "first");
  CHECK(NamesIn("chk-1") == Names{"_metadata"});
  CHECK_THROWS_WITH(files->WriteAtomically(At("chk-1/_metadata"), "second"), Contains("exists"));
  CHECK(Holds("chk-1/_metadata", "first"));
}

WEIR_CONTRACT("a staged file appears when any process publishes it, and only once") {
  const std::string content = Noise(GENERATE(std::size_t{0}, std::size_t{100}, kLargeBytes / 2));
  CHECK_FALSE(files->Publish(At("part")));
  Finish(files->Stage(At("part")), content);
  CHECK(NamesIn() == Names{".part.inprogress"});
  CHECK_FALSE(files->Stat(At("part")));

  files = Connect();
  CHECK(files->Publish(At("part")));
  CHECK(files->Publish(At("part")));
  files->Unstage(At("part"));
  CHECK(NamesIn() == Names{"part"});
  CHECK(Holds("part", content));

  files->Remove(At("part"));
  CHECK_FALSE(files->Publish(At("part")));
  CHECK(NamesIn().empty());
}

WEIR_CONTRACT("two who publish a file at once both succeed") {
  Finish(files->Stage(At("part")), "rows");
  std::atomic<int> published = 0;
  InParallel(2, [&](int) { published += files->Publish(At("part")); });
  CHECK(published == 2);
  CHECK(Holds("part", "rows"));
}

WEIR_CONTRACT("publishing never replaces a file") {
  Write("part", "theirs");
  Finish(files->Stage(At("part")), "ours");
  CHECK_THROWS_WITH(files->Publish(At("part")), Contains("exists"));
  CHECK(Holds("part", "theirs"));
  files->Unstage(At("part"));
}

WEIR_CONTRACT("a file that is unstaged, closed or not, leaves nothing") {
  Finish(files->Stage(At("closed")), "rows");
  const auto open = files->Stage(At("open"));
  Fill(*open, Noise(kLargeBytes / 2));
  for (const char* name : {"closed", "open", "missing"}) {
    files->Unstage(At(name));
    CHECK_FALSE(files->Publish(At(name)));
  }
  CHECK(NamesIn().empty());
}

WEIR_CONTRACT("a rename never replaces, and tells a missing source from other failures") {
  Write("a", "1");
  Write("b", "22");
  files->MakeDirectories(At("directory"));
  CHECK_THROWS_AS(files->Rename(At("a"), At("b")), Error);
  CHECK_THROWS_AS(files->Rename(At("a"), At("directory")), Error);
  CHECK_THROWS_AS(files->Rename(At("a"), At("missing/a")), Error);
  CHECK((Holds("a", "1") && Holds("b", "22")));
  if (root.starts_with("s3:")) {
    CHECK_THROWS_WITH(files->Rename(At("a"), At("c")), Contains("cannot rename"));
    return;
  }
  CHECK(files->Rename(At("a"), At("c")));
  CHECK_FALSE(files->Rename(At("a"), At("c")));
  CHECK(Holds("c", "1"));
}

WEIR_CONTRACT("only files and empty directories are removed") {
  files->MakeDirectories(At("parent"));
  Write("parent/file");
  files->Remove(At("parent"));
  CHECK(files->Stat(At("parent/file")));
  files->Remove(At("parent/file"));
  files->Remove(At("parent/file"));
  CHECK(files->Stat(At("parent")));
  files->Remove(At("parent"));
  CHECK_FALSE(files->Stat(At("parent")));
}

}  // namespace
}  // namespace weir::fs
