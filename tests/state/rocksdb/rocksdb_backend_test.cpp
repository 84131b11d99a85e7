#include <sys/resource.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <fstream>

#include "api/error.h"
#include "state/rocksdb/scratch_directory.h"
#include "tests/state/rocksdb/filling.h"

namespace weir::testing {
namespace {

using Catch::Contains;
using Rig = BackendRig;

TEST_CASE("files and stored bytes level off over many checkpoints of ascending keys") {
  const std::string style = GENERATE("universal", "level");
  CAPTURE(style);
  Rig rig({Rig::RocksDb({{"compaction.style", style}}), 1, 1});
  int most_files = 0;
  double most_stored_per_live = 0;
  for (std::int64_t n = 0; n < 150; ++n) {
    Fill(rig, 10 * n, 10);
    rig.backend().GetTimers("timers").Add(rig.KeysOf({n}), std::vector<Timestamp>{n});
    const state::StoredSnapshot snapshot = rig.Checkpoint();
    most_files = std::max(most_files, NativeFiles(snapshot).size());
    double live = 0;
    double stored = 0;
    for (const auto& file : NativeFiles(snapshot)) live += file.extent().size();
    for (const auto& path : ReferencedFiles(snapshot)) stored += std::filesystem::file_size(path);
    most_stored_per_live = std::max(most_stored_per_live, stored / live);
  }
  CHECK(most_files <= 60);
  CHECK(most_stored_per_live < 2.1);
  CHECK(CountPresent(rig, 4000) == 1500);
}

TEST_CASE("an increment holds what changed, also after a restore, and its paths stay relative") {
  Rig rig({GENERATE(Rig::RocksDb(), Rig::HashMap())});
  Fill(rig, 0, 10'000);
  rig.Checkpoint();
  const std::uint64_t full = rig.written_bytes();
  Fill(rig, 10'000, 10);
  rig.Restore(rig.Checkpoint(), rig.shape());
  CHECK(rig.written_bytes() < full / 20);
  Fill(rig, 10'010, 10);
  state::StoredSnapshot snapshot = rig.Checkpoint();
  CHECK(rig.written_bytes() < full / 20);

  const std::string moved = rig.job_directory() + "-moved";
  std::filesystem::rename(rig.job_directory(), moved);
  snapshot.directory = fs::Join(moved, fs::BaseName(snapshot.directory));
  rig.Restore(snapshot, rig.shape());
  CHECK(CountPresent(rig, 11'000) == 10'020);
}

TEST_CASE("a native savepoint refers to no checkpoint's files") {
  Rig rig({Rig::RocksDb()});
  Fill(rig, 0, 100);
  rig.Checkpoint();
  const state::StoredSnapshot savepoint = rig.Write(rig.Freeze(proto::NATIVE_SAVEPOINT));
  std::filesystem::remove_all(rig.job_directory() + "/shared");
  rig.Restore(savepoint, rig.shape());
  CHECK(CountPresent(rig, 200) == 100);
}

TEST_CASE("a restore names a damaged file, unless it has a local copy") {
  const bool from_local = GENERATE(false, true);
  Rig::Settings settings = Rig::RocksDb();
  settings["execution.state-recovery.from-local"] = from_local ? "true" : "false";
  Rig rig({settings});
  Fill(rig, 0, 1000);
  const state::StoredSnapshot snapshot = rig.Checkpoint();
  const std::string path = fs::Join(snapshot.directory, NativeFiles(snapshot)[0].extent().path());
  std::fstream(path, std::ios::in | std::ios::out).seekp(5000) << "damage";
  if (from_local) {
    rig.Restore(snapshot, {settings});
    CHECK(CountPresent(rig, 2000) == 1000);
  } else {
    CHECK_THROWS_AS(rig.Restore(snapshot, {settings}), PermanentError);
    CHECK_THROWS_WITH(rig.Restore(snapshot, {settings}), Contains(path));
  }
  CHECK_THROWS_WITH(rig.Restore(snapshot, {Rig::HashMap()}), Contains(path));
}

TEST_CASE("a disk that takes no more fails the task with the path and the cause") {
  Rig rig({Rig::RocksDb()});
  Fill(rig, 0, 100);
  const state::StoredSnapshot whole = rig.Checkpoint();
  Fill(rig, 100, 5000);

  rlimit unlimited{};
  getrlimit(RLIMIT_FSIZE, &unlimited);
  const rlimit small{100'000, unlimited.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  CHECK_THROWS(rig.Checkpoint());
  setrlimit(RLIMIT_FSIZE, &unlimited);

  CHECK_THROWS_WITH(rig.backend().MakeRoom(),
                    Contains(rig.local_directory()) && Contains("File too large"));
  rig.Restore(whole, rig.shape());
  CHECK(CountPresent(rig, 1000) == 100);
}

TEST_CASE("a backend that is behind stops slices, yet takes snapshots") {
  Rig rig({Rig::RocksDb()});
  Fill(rig, 0, 100'000);
  CHECK_FALSE(rig.backend().MakeRoom());
  rig.Restore(rig.Checkpoint(), rig.shape());
  CHECK(CountPresent(rig, 100'001) == 100'000);
}

TEST_CASE("local files go with their backend, and a sweep spares a live neighbour's") {
  Rig rig({Rig::RocksDb()});
  const std::string leftover = rig.local_directory() + "/weir-rocksdb-Ab12Cd";
  std::filesystem::create_directory(leftover);
  std::ofstream(leftover + "/000007.sst") << "left";
  Fill(rig, 0, 100);
  rig.Checkpoint();
  state::SweepScratchDirectories(rig.local_directory());
  CHECK_FALSE(std::filesystem::exists(leftover));
  Fill(rig, 100, 100);
  rig.Restore(rig.Checkpoint(), rig.shape());
  CHECK(CountPresent(rig, 300) == 200);
  rig.Close();
  CHECK(std::filesystem::is_empty(rig.local_directory()));
}

TEST_CASE("option strings override keys, which override a profile") {
  const auto stored_bytes = [](const Rig::Settings& options) {
    Rig rig({Rig::RocksDb(options)});
    const std::string record = ValueRecord(0, std::string(1000, 'x'));
    rig.backend().GetKeyedState("values").Write(Range(rig, 0, 100),
                                                std::vector<std::string_view>(100, record));
    rig.Checkpoint();
    return rig.written_bytes();
  };
  // Larger blocks compress better.
  Rig::Settings options = {{"compression.per.level", "ZSTD_COMPRESSION"},
                           {"predefined-options", "SPINNING_DISK_OPTIMIZED_HIGH_MEM"}};
  const std::uint64_t by_profile = stored_bytes(options);
  options["block.blocksize"] = "1 kb";
  CHECK(stored_bytes(options) > by_profile + 1000);
  options["column-family-options"] = "block_based_table_factory={block_size=128K}";
  CHECK(stored_bytes(options) < by_profile + 100);
  options["column-family-options"] = "compression=kNoCompression";
  CHECK(stored_bytes(options) > 100'000);
}

TEST_CASE("tuning that cannot work is refused by its key") {
  using Case = std::pair<std::string, std::string>;
  const auto [key, value] = GENERATE(
      Case{"db-options", "max_open_flies=3"},
      Case{"column-family-options", "compaction_style=kCompactionStyleFIFO"},
      Case{"compression.per.level", "XPRESS_COMPRESSION"}, Case{"compaction.style", "FIFO"});
  const Rig::Settings settings = Rig::RocksDb({{key, value}});
  const auto submit = [&] {
    config::RequireSupported(config::FromEntries(settings));
    const Rig rig({settings});
  };
  CHECK_THROWS_AS(submit(), UsageError);
  CHECK_THROWS_WITH(submit(), Catch::StartsWith("state.backend.rocksdb." + key + ": "));
}

TEST_CASE("only the native metrics that are switched on are reported") {
  Rig rig({Rig::RocksDb({{"metrics.block-cache-capacity", "true"},
                         {"metrics.block-cache-miss", "true"},
                         {"metrics.estimate-num-keys", "false"},
                         {"memory.fixed-per-slot", "3 mb"}})});
  Fill(rig, 0, 10);
  rig.Close();
  CHECK(rig.metrics().at("values.rocksdb.block-cache-capacity").value() == 3 << 20);
  CHECK(rig.metrics().contains("rocksdb.block_cache_miss"));
  CHECK(rig.metrics().size() == Rig::Specs().size() + 1);
}

}  // namespace
}  // namespace weir::testing
