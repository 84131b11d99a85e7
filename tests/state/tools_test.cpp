#include <catch2/catch.hpp>
#include <filesystem>
#include <random>

#include "api/error.h"
#include "common/fs/local_file_system.h"
#include "common/fs/path.h"
#include "state/rocksdb/native_reader.h"
#include "state/tools/contents.h"
#include "state/tools/garbage.h"
#include "state/tools/survey.h"
#include "store_rig.h"
#include "tests/support/temporary_directory.h"

namespace weir::testing {
namespace {

using Catch::Contains;
using std::int64_t;

FileSystem& Files() { return fs::LocalFileSystem(); }

/// Numbers by key, with a copy to compare with.
struct Counts {
  explicit Counts(StoreRig::Shape shape = {}) : rig(specs, shape) {}

  void Set(int64_t key, std::optional<int64_t> value) {
    KeyedState& state = rig.context(rig.OwnerOf(key)).GetKeyedState("counts");
    if (!value) {
      model.erase(key);
      return state.Erase(rig.KeysOf({{key}}));
    }
    const std::string_view record(reinterpret_cast<const char*>(&*value), sizeof *value);
    state.Write(rig.KeysOf({{key}}), {&record, 1});
    model[key] = *value;
  }

  /// A checkpoint with a base, an increment and in-flight rows, each in a file.
  state::StoredSnapshot SaveThreeFiles() {
    for (int64_t key = 0; key < 6; ++key) Set(key, key);
    rig.Save();
    Set(0, 7);
    return rig.Save(proto::CHECKPOINT,
                    {{.in_flight = {{0, {{MakeBatch({{"n", Type::kBigInt}}, {"1"})}}}}}});
  }

  std::vector<StateSpec> specs = {{"counts", StateKind::kKeyed, {{"k"}}, 1, {{"n"}}}};
  StoreRig rig;
  std::map<int64_t, int64_t> model;
};

TEST_CASE("the contents are each live key once, however many layers and passes there are") {
  Counts counts({GENERATE(Backend::kHashMap, Backend::kRocksDb), 2});
  std::mt19937 random(3);
  const TemporaryDirectory scratch;
  const auto read_native = [&](const auto& owner, const auto& subtask, const auto& visit) {
    state::ReadNativeEntries(Files(), owner, subtask, {}, scratch.path(), visit);
  };
  int most_layers = 0;
  for (const int changes : {3000, 300, 40, 8, 8, 100}) {
    for (int i = 0; i < changes; ++i) {
      counts.Set(random() % 1500, random() % 4 == 0 ? std::nullopt : std::optional<int64_t>(i));
    }
    const state::StoredSnapshot snapshot = counts.rig.Save();
    for (const auto& section : snapshot.metadata.operators(0).subtasks(0).keyed()) {
      most_layers = std::max(most_layers, section.layers_size());
    }
    for (const std::uint64_t bytes_per_pass : {state::kIncrementBytesPerPass, std::uint64_t{500}}) {
      std::multimap<int64_t, int64_t> found;
      const auto collect = [&](const state::Piece& piece) {
        for (std::size_t i = 0; i < piece.rows.size(); ++i) {
          found.emplace(piece.key[0].ints()[i], piece.rows.column(0).ints()[i]);
        }
      };
      state::ReadContents(Files(), snapshot, read_native, collect, bytes_per_pass);
      REQUIRE(std::ranges::equal(found, counts.model));
    }
  }
  if (counts.rig.shape().backend == Backend::kHashMap) CHECK(most_layers >= 3);
}

TEST_CASE("a flipped bit or a cut anywhere in any file is refused by the file's name") {
  Counts counts;
  const state::StoredSnapshot snapshot = counts.SaveThreeFiles();
  std::vector<std::string> paths = state::ReferencedFiles(snapshot);
  REQUIRE(paths.size() == 3);
  paths.push_back(snapshot.directory + "/_metadata");
  const auto restore = [&] {
    counts.rig.Restore(state::LoadSnapshot(Files(), snapshot.directory), counts.specs, {});
  };
  for (const std::string& path : paths) {
    const std::string intact = ReadFile(path);
    for (std::size_t at = 0; at < intact.size(); ++at) {
      std::string flipped = intact;
      flipped[at] ^= static_cast<char>(1 << at % 8);
      for (const std::string& damaged : {flipped, intact.substr(0, at)}) {
        WriteFile(path, damaged);
        REQUIRE_THROWS_MATCHES(
            restore(), PermanentError, Catch::Predicate<PermanentError>([&](const auto& error) {
              return std::string_view(error.what()).find(path) != std::string_view::npos;
            }));
        if (path != paths.back()) REQUIRE(state::Verify(Files(), snapshot).problems.contains(path));
      }
    }
    WriteFile(path, intact);
  }
  CHECK(state::Verify(Files(), snapshot).problems.empty());
  CHECK_NOTHROW(restore());
}

TEST_CASE("verification names every bad file, not just the first") {
  Counts counts;
  const state::StoredSnapshot snapshot = counts.SaveThreeFiles();
  const std::vector<std::string> paths = state::ReferencedFiles(snapshot);
  CHECK(state::Verify(Files(), snapshot).checked_bytes ==
        state::MeasureOperator(snapshot.metadata.operators(0)).size_bytes);
  Files().Remove(paths[0]);
  WriteFile(paths[1], "WB");
  WriteFile(paths[2], std::string(ReadFile(paths[2]).size(), 'x'));
  auto problems = state::Verify(Files(), snapshot).problems;
  CHECK_THAT(problems[paths[0]], Contains("missing"));
  CHECK_THAT(problems[paths[1]], Contains("truncated"));
  CHECK_THAT(problems[paths[2]], Contains("damaged"));
}

std::vector<std::string> GarbageIn(const std::string& directory) {
  std::vector<std::string> paths;
  for (const auto& file : state::FindGarbage(Files(), directory).files) {
    paths.push_back(file.path.substr(directory.size() + 1));
  }
  return paths;
}

TEST_CASE("garbage is what no complete checkpoint needs") {
  Counts counts;
  const state::StoredSnapshot snapshot = counts.SaveThreeFiles();
  const std::string job = counts.rig.directory();
  CHECK(GarbageIn(job).empty());

  Files().Remove(job + "/chk-1/_metadata");  // Its file lives on, as the base of chk-2.
  for (const char* name : {"chk-2/stray", "chk-3/_metadata.inprogress", "shared/3-orphan",
                           "notes.txt", "elsewhere/file"}) {
    Files().Create(fs::Join(job, name))->Close();
  }
  CHECK(GarbageIn(job) ==
        std::vector<std::string>{"chk-2/stray", "chk-3/_metadata.inprogress", "shared/3-orphan"});

  state::DeleteGarbage(Files(), state::FindGarbage(Files(), job));
  CHECK(GarbageIn(job).empty());
  CHECK_FALSE(Files().Stat(job + "/chk-3"));
  CHECK(Files().Stat(job + "/notes.txt"));
  CHECK(state::Verify(Files(), snapshot).problems.empty());

  Files().MakeDirectories(job + "/taskowned");
  Files().Rename(job + "/chk-2", job + "/keep");
  CHECK(GarbageIn(job).empty());
}

TEST_CASE("files that a neighbouring job has claimed are not garbage") {
  Counts counts;
  state::StoredSnapshot claimed = counts.SaveThreeFiles();
  const TemporaryDirectory root;
  const std::string job = root.path() + "/" + std::string(32, 'a');
  std::filesystem::copy(counts.rig.directory(), job, std::filesystem::copy_options::recursive);
  for (const char* name : {"chk-1/_metadata", "chk-2/_metadata"})
    Files().Remove(fs::Join(job, name));
  CHECK(GarbageIn(job).size() == 3);

  claimed.directory = job + "/chk-2";
  proto::SubtaskState& subtask = *claimed.metadata.mutable_operators(0)->mutable_subtasks(0);
  subtask = state::WithAbsolutePaths(claimed, subtask);
  subtask.clear_in_flight();
  claimed.directory = root.path() + "/" + std::string(32, 'b') + "/chk-3";
  state::PublishMetadata(Files(), claimed);
  CHECK(GarbageIn(job).size() == 1);
}

TEST_CASE("nothing is garbage where a _metadata is unreadable, or there is no job") {
  Counts counts;
  counts.SaveThreeFiles();
  const std::string job = counts.rig.directory();
  for (const char* name : {"/shared", "/chk-2", "/chk-2/_metadata", "/absent"}) {
    CHECK_THROWS_AS(GarbageIn(job + name), UsageError);
  }
  WriteFile(job + "/chk-1/_metadata", "damaged");
  CHECK_THROWS_WITH(GarbageIn(job), Contains("chk-1/_metadata"));
}

TEST_CASE("a Flink snapshot is refused as such") {
  const TemporaryDirectory directory;
  WriteFile(directory.path() + "/_metadata", "\x49\x60\x67\x2d and Java objects");
  CHECK_THROWS_WITH(state::LoadSnapshot(Files(), directory.path()), Contains("it is Flink's"));
}

}  // namespace
}  // namespace weir::testing
