// What the changelog adds to the backends' contract: what is written when, and what is kept.

#include <catch2/catch.hpp>
#include <numeric>
#include <thread>

#include "state/rocksdb/native_reader.h"
#include "state/tools/contents.h"
#include "state/tools/garbage.h"
#include "state/tools/survey.h"
#include "tests/state/rocksdb/backend_rig.h"

namespace weir::testing {
namespace {

constexpr std::uint64_t kCountEntryBytes = 25;

/// Counts by key under a changelog whose background work runs only when the test says.
struct Logged {
  using Counts = std::map<std::int64_t, std::int64_t>;

  /// `options` are without their `state.changelog.`.
  explicit Logged(const BackendRig::Settings& options = {},
                  BackendRig::Settings backend = BackendRig::HashMap())
      : rig({With(options, std::move(backend))}) {
    host.HoldBackground();
  }

  static BackendRig::Settings With(const BackendRig::Settings& options,
                                   BackendRig::Settings settings) {
    settings["execution.checkpointing.data-inline-threshold"] = "200";
    settings["state.changelog.enabled"] = "true";
    settings["state.changelog.periodic-materialize.enabled"] = "false";
    settings["state.changelog.dstl.dfs.upload.next-attempt-delay"] = "0 ms";
    for (const auto& [key, value] : options) settings["state.changelog." + key] = value;
    return settings;
  }

  static std::vector<std::int64_t> Range(std::int64_t first, std::int64_t count) {
    std::vector<std::int64_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
  }

  /// One slice. Returns whether another may follow.
  bool Add(std::int64_t first, std::int64_t count) {
    std::vector<char*> records(count);
    rig.backend().GetKeyedState("counts").Modify(rig.KeysOf(Range(first, count)), records);
    for (std::int64_t i = 0; i < count; ++i) {
      ++*reinterpret_cast<std::int64_t*>(records[i]);
      ++model[first + i];
    }
    return rig.backend().MakeRoom();
  }

  /// Lets the background catch up, and the backend notice.
  bool CatchUp() {
    host.RunBackground();
    return rig.backend().MakeRoom();
  }

  /// The options make this the only trigger.
  void MaterializePeriodically() {
    std::this_thread::sleep_for(Millis(2));
    rig.backend().MakeRoom();
    CatchUp();
  }

  Counts Dump(const state::StoredSnapshot& snapshot, std::uint64_t bytes_per_pass = 1 << 20) {
    const auto read_native = [&](const auto& owner, const auto& subtask, const auto& visit) {
      state::ReadNativeEntries(fs::LocalFileSystem(), owner, subtask, {}, rig.local_directory(),
                               visit);
    };
    Counts found;
    bool repeated = false;
    const auto collect = [&](const state::Piece& piece) {
      for (std::size_t i = 0; i < piece.rows.size(); ++i) {
        repeated |= !found.emplace(piece.key[0].ints()[i], piece.rows.column(0).ints()[i]).second;
      }
    };
    state::ReadContents(fs::LocalFileSystem(), snapshot, read_native, collect, bytes_per_pass);
    CHECK_FALSE(repeated);
    return found;
  }

  std::uint64_t Metric(std::string_view name) { return host.Metric(name).value(); }

  BackendRig rig;
  ChangelogHost& host = rig.changelog();
  Counts model;
};

const BackendRig::Settings kSmallSegments = {{"dstl.dfs.preemptive-persist-threshold", "2 kb"}};
const BackendRig::Settings kEveryMillisecond = {{"periodic-materialize.enabled", "true"},
                                                {"periodic-materialize.interval", "1 ms"}};

std::uint64_t LogBytes(const state::StoredSnapshot& snapshot) {
  return state::MeasureOperator(snapshot.metadata.operators(0)).changelog_bytes;
}

std::set<std::string> FileSet(const state::StoredSnapshot& snapshot) {
  const std::vector<std::string> files = state::ReferencedFiles(snapshot);
  return {files.begin(), files.end()};
}

bool ShareAFile(const state::StoredSnapshot& a, const state::StoredSnapshot& b) {
  return std::ranges::any_of(FileSet(a), [in = FileSet(b)](auto& f) { return in.contains(f); });
}

TEST_CASE("only a key's last write is logged") {
  Logged logged;
  for (int i = 0; i < 50; ++i) logged.Add(0, 1000);
  const state::StoredSnapshot snapshot = logged.rig.Checkpoint();
  CHECK(LogBytes(snapshot) / kCountEntryBytes / 100 == 10);
  CHECK(logged.Dump(snapshot) == logged.model);
}

TEST_CASE("the log is uploaded as it grows, so a checkpoint has only the tail to write") {
  Logged logged(kSmallSegments);
  for (int i = 0; i < 3; ++i) logged.Add(100 * i, 100);
  logged.CatchUp();
  CHECK(logged.host.uploads->succeeded == 3);

  logged.Add(0, 20);
  logged.rig.Checkpoint();
  CHECK(logged.host.uploads->succeeded == 4);

  // A tail below the inline threshold needs no upload, and is in each checkpoint until one comes.
  for (int i = 0; i < 3; ++i) {
    logged.Add(i, 2);
    CHECK(logged.Dump(logged.rig.Checkpoint()) == logged.model);
    CHECK(logged.rig.written_bytes() < 400);
  }
  CHECK(logged.host.uploads->succeeded == 4);
  CHECK(logged.host.uploads->queued == 0);
}

TEST_CASE("a log that outgrows the state is truncated, and its files are released") {
  Logged logged(kSmallSegments, GENERATE(BackendRig::HashMap(), BackendRig::RocksDb()));
  for (int i = 0; i < 60; ++i) {
    logged.Add(i % 10 * 100, 100);
    logged.CatchUp();
    logged.CatchUp();
    const state::StoredSnapshot snapshot = logged.rig.Checkpoint();
    const std::uint64_t state_bytes = logged.Metric("lastFullSizeOfMaterialization");
    REQUIRE(LogBytes(snapshot) == logged.Metric("lastFullSizeOfNonMaterialization"));
    REQUIRE(LogBytes(snapshot) <= std::max<std::uint64_t>(state_bytes, 8 << 10) * 5 / 4);
    REQUIRE(logged.host.held() == FileSet(snapshot));
  }
  CHECK(logged.Metric("completedMaterialization") >= 3);
  CHECK(logged.Dump(logged.rig.Checkpoint(), GENERATE(1 << 20, 3000)) == logged.model);
  logged.rig.Close();
  CHECK(logged.host.held().empty());
}

TEST_CASE("a checkpoint keeps its own cut while the log is truncated under it") {
  Logged logged(kEveryMillisecond);
  logged.Add(0, 100);
  logged.MaterializePeriodically();
  logged.Add(50, 100);
  BackendRig::Frozen early = logged.rig.Freeze();
  const Logged::Counts at_early = logged.model;
  logged.Add(0, 200);
  for (int i = 0; i < 2; ++i) logged.MaterializePeriodically();
  BackendRig::Frozen late = logged.rig.Freeze();
  const std::set<std::string> held = logged.host.held();

  const state::StoredSnapshot first = logged.rig.Write(std::move(early));
  CHECK(logged.Dump(first) == at_early);
  CHECK(std::ranges::any_of(FileSet(first), [&](auto& file) { return held.contains(file); }));
  const state::StoredSnapshot second = logged.rig.Write(std::move(late));
  CHECK(logged.Dump(second) == logged.model);
  CHECK(LogBytes(second) == 0);
}

TEST_CASE("materialisation goes on after a savepoint, written or not") {
  Logged logged(kEveryMillisecond, BackendRig::RocksDb());
  const proto::SnapshotKind kind = GENERATE(proto::NATIVE_SAVEPOINT, proto::CANONICAL_SAVEPOINT);
  logged.Add(0, 100);
  const state::StoredSnapshot before = logged.rig.Checkpoint();
  BackendRig::Frozen frozen = logged.rig.Freeze(kind);
  if (GENERATE(true, false)) {
    const state::StoredSnapshot savepoint = logged.rig.Write(std::move(frozen));
    CHECK(LogBytes(savepoint) == 0);
    CHECK_FALSE(ShareAFile(savepoint, before));
    CHECK(logged.Dump(savepoint) == logged.model);
  }
  frozen = {};
  logged.Add(0, 100);
  for (int i = 0; i < 2; ++i) logged.MaterializePeriodically();
  const state::StoredSnapshot after = logged.rig.Checkpoint();
  CHECK(LogBytes(after) == 0);
  CHECK(logged.Dump(after) == logged.model);
}

TEST_CASE("timers that fired after a materialisation stay fired through a rescale") {
  Logged logged(kEveryMillisecond, GENERATE(BackendRig::HashMap(), BackendRig::RocksDb()));
  BackendRig& rig = logged.rig;
  const std::vector<std::int64_t> numbers = Logged::Range(0, 500);
  rig.backend().GetTimers("timers").Add(rig.KeysOf(numbers), numbers);
  logged.MaterializePeriodically();
  Keys keys;
  std::vector<Timestamp> fired;
  rig.backend().GetTimers("timers").PopDue(299, SIZE_MAX, keys, fired);
  const state::StoredSnapshot snapshot = rig.Checkpoint();
  REQUIRE(LogBytes(snapshot) > 0);

  rig.Restore(snapshot, {rig.shape().settings, 5});
  for (std::uint32_t subtask = 0; subtask < 5; ++subtask) {
    std::vector<Timestamp> times;
    rig.backend(subtask).GetTimers("timers").PopDue(1000, SIZE_MAX, keys, times);
    fired.insert(fired.end(), times.begin(), times.end());
  }
  std::ranges::sort(fired);
  CHECK(fired == numbers);
}

TEST_CASE("an outage fails checkpoints, then holds the task, and loses nothing") {
  BackendRig::Settings options = kSmallSegments;
  options["dstl.dfs.upload.max-in-flight"] = "4 kb";
  options["dstl.dfs.upload.max-attempts"] = "4";
  const bool retries = GENERATE(true, false);
  if (!retries) options["dstl.dfs.upload.retry-policy"] = "none";
  Logged logged(options);
  logged.host.Refuse("/dstl/");
  CHECK(logged.Add(0, 100));
  CHECK_THROWS_WITH(logged.rig.Checkpoint(), Catch::Contains("cannot upload the changelog"));
  CHECK(logged.host.uploads->failures == (retries ? 4 : 1));
  CHECK_FALSE(logged.Add(100, 100));
  CHECK_FALSE(logged.CatchUp());

  logged.host.Refuse("");
  std::this_thread::sleep_for(Millis(11));
  logged.CatchUp();
  CHECK(logged.CatchUp());
  CHECK(logged.Dump(logged.rig.Checkpoint()) == logged.model);
}

TEST_CASE("failed materialisations cost no checkpoint, until there are too many in a row") {
  BackendRig::Settings options = kEveryMillisecond;
  options["max-failures-allowed"] = "2";
  Logged logged(options);
  logged.host.Refuse("/taskowned/");
  logged.Add(0, 100);
  for (int i = 0; i < 2; ++i) logged.MaterializePeriodically();
  CHECK(logged.Metric("failedMaterialization") == 2);
  CHECK(logged.Dump(logged.rig.Checkpoint()) == logged.model);
  CHECK_THROWS_WITH(logged.MaterializePeriodically(), Catch::Contains("max-failures-allowed"));
}

TEST_CASE("a failover goes on with the restored files, by relative paths") {
  Logged logged(kSmallSegments, GENERATE(BackendRig::HashMap(), BackendRig::RocksDb()));
  for (int i = 0; i < 6; ++i) {
    logged.Add(100 * i, 100);
    logged.CatchUp();
  }
  const state::StoredSnapshot before = logged.rig.Checkpoint();
  REQUIRE(LogBytes(before) > 0);
  REQUIRE(logged.Metric("lastFullSizeOfMaterialization") > 0);
  logged.rig.Restore(before, logged.rig.shape());
  CHECK(logged.host.held() == FileSet(before));
  const state::StoredSnapshot after = logged.rig.Checkpoint();
  CHECK(logged.rig.written_bytes() < 1000);
  CHECK(FileSet(after) == FileSet(before));
  CHECK(after.metadata.SerializeAsString().find(logged.rig.job_directory()) == std::string::npos);
  CHECK(logged.Dump(after) == logged.model);
}

TEST_CASE("a full checkpoint names no earlier file, and if it fails the next makes up for it") {
  Logged logged(kEveryMillisecond, GENERATE(BackendRig::HashMap(), BackendRig::RocksDb()));
  logged.Add(0, 1000);
  logged.MaterializePeriodically();
  logged.Add(0, 100);
  const state::StoredSnapshot before = logged.rig.Checkpoint();
  const auto freeze_full = [&] {
    BackendRig::Frozen frozen{{.checkpoint = CheckpointId{99}, .full = true}};
    frozen.subtasks.push_back(logged.rig.backend().Freeze(frozen.request));
    return frozen;
  };
  const state::StoredSnapshot full = logged.rig.Write(freeze_full());
  CHECK_FALSE(ShareAFile(full, before));
  CHECK(logged.Dump(full) == logged.model);

  logged.Add(0, 100);
  logged.host.Refuse("/taskowned/");
  CHECK_THROWS_WITH(logged.rig.Write(freeze_full()), Catch::Contains("cannot materialise"));
  logged.host.Refuse("");
  logged.Add(500, 100);
  CHECK(logged.Dump(logged.rig.Checkpoint()) == logged.model);
}

TEST_CASE("a log in memory travels in the metadata, which then has version 2") {
  Logged logged(BackendRig::Settings{{"storage", "memory"}});
  const auto version = [&] {
    const state::StoredSnapshot snapshot = logged.rig.Checkpoint();
    CHECK(FileSet(snapshot).empty());
    CHECK(logged.Dump(snapshot) == logged.model);
    state::PublishMetadata(fs::LocalFileSystem(), snapshot);
    std::array<char, 3> start{};
    fs::LocalFileSystem().Open(snapshot.directory + "/_metadata")->ReadAt(0, start);
    return int{start[2]};
  };
  CHECK(version() == 1);
  logged.Add(0, 1000);
  CHECK(version() == 2);
  CHECK(logged.host.uploads->requests == 0);
}

TEST_CASE("the state tools see the log's files") {
  Logged logged;
  logged.Add(0, 100);
  const state::StoredSnapshot kept = logged.rig.Checkpoint();
  state::PublishMetadata(fs::LocalFileSystem(), kept);
  logged.Add(0, 100);
  std::set<std::string> orphans = FileSet(logged.rig.Checkpoint());
  const std::string needed = *FileSet(kept).begin();
  orphans.erase(needed);

  const auto garbage = state::FindGarbage(fs::LocalFileSystem(), logged.rig.job_directory());
  REQUIRE(garbage.files.size() == 1);
  CHECK(orphans == std::set{garbage.files[0].path});
  fs::LocalFileSystem().Remove(needed);
  CHECK(state::Verify(fs::LocalFileSystem(), kept).problems.contains(needed));
}

TEST_CASE("a larger upload buffer makes fewer writes") {
  const auto writes_with = [](const std::string& size) {
    Logged logged({{"dstl.dfs.upload.buffer-size", size}});
    logged.Add(0, 30'000);
    logged.rig.Checkpoint();
    return logged.host.writes();
  };
  CHECK(writes_with("4 kb") > 1);
  CHECK(writes_with("4 mb") == 1);
}

}  // namespace
}  // namespace weir::testing
