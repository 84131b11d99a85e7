#include "state/rocksdb/tuning.h"

#include <rocksdb/cache.h>
#include <rocksdb/convenience.h>
#include <rocksdb/options.h>
#include <rocksdb/table.h>
#include <sys/stat.h>

#include <catch2/catch.hpp>

#include "common/config/options/forst_options.h"
#include "tests/state/rocksdb/filling.h"

namespace weir::testing {
namespace {

/// One key of one backend, as the engine that both share reads it.
config::Configuration Given(const std::string& backend, const std::string& key,
                            const std::string& value) {
  config::Configuration given;
  given.Set("state.backend." + backend + "." + key, value);
  return backend == "forst" ? config::WithForStAsRocksDb(given) : given;
}

TEST_CASE("each tuning key of either backend reaches RocksDB") {
  using Case = std::array<std::string, 3>;
  const auto [key, value, effect] = GENERATE(
      Case{"block.metadata-blocksize", "3 kb", "metadata_block_size=3072"},
      Case{"block.blocksize", "5 kb", "block_size=5120"},
      Case{"compaction.style", "LEVEL", "compaction_style=kCompactionStyleLevel"},
      Case{"thread.num", "7", "max_background_compactions=7"},
      Case{"files.open", "321", "max_open_files=321"},
      Case{"use-bloom-filter", "false", "filter_policy=nullptr"},
      Case{"memory.partitioned-index-filters", "false", "index_type=kBinarySearch"},
      Case{"memory.high-prio-pool-ratio", "0.3", "high_pri_pool_ratio: 0.3"},
      Case{"bloom-filter.bits-per-key", "13", "bloomfilter:13"},
      Case{"compaction.level.use-dynamic-size", "true", "dynamic_level_bytes=true"},
      Case{"compaction.level.max-size-level-base", "5 mb", "max_bytes_for_level_base=5242880"},
      Case{"compaction.level.target-file-size-base", "1 mb", "target_file_size_base=1048576"});
  const std::string backend = GENERATE("rocksdb", "forst");
  const auto options_of = [&](const config::Configuration& given) {
    const state::MemoryBudget memory(1 << 20, given);
    const rocksdb::Options options = state::Tune(given, memory);
    std::string database;
    std::string family;
    std::string table;
    rocksdb::GetStringFromDBOptions(rocksdb::ConfigOptions(), options, &database);
    rocksdb::GetStringFromColumnFamilyOptions(rocksdb::ConfigOptions(), options, &family);
    options.table_factory->GetOptionString(rocksdb::ConfigOptions(), &table);
    return database + family + table + memory.block_cache()->GetPrintableOptions();
  };
  CHECK_THAT(options_of({}), !Catch::Contains(effect));
  CHECK_THAT(options_of(Given(backend, key, value)), Catch::Contains(effect));
}

std::uint64_t MetricAfterWrites(const std::string& metric, BackendRig::Settings options) {
  options["metrics." + metric] = "true";
  BackendRig rig({BackendRig::RocksDb(options)});
  for (std::int64_t first = 0; first < 20'000; first += 1000) Fill(rig, first, 1000);
  return rig.metrics().at("values.rocksdb." + metric).value();
}

TEST_CASE("without managed memory the budget is the TaskManager's, or buffers plus cache") {
  CHECK(MetricAfterWrites("block-cache-capacity", {{"memory.managed", "false"},
                                                   {"memory.fixed-per-tm", "7 mb"}}) == 7 << 20);
  CHECK(MetricAfterWrites("block-cache-capacity", {{"memory.managed", "false"},
                                                   {"block.cache-size", "3 mb"},
                                                   {"writebuffer.size", "4 mb"},
                                                   {"writebuffer.count", "2"}}) == 11 << 20);
}

TEST_CASE("a small database reserves no room on disk") {
  BackendRig rig({BackendRig::RocksDb({})});
  Fill(rig, 0, 10);
  rig.Checkpoint();
  for (const auto& entry : std::filesystem::recursive_directory_iterator(rig.local_directory())) {
    struct stat file {};
    if (stat(entry.path().c_str(), &file) == 0) CHECK(file.st_blocks * 512 < 1 << 20);
  }
}

TEST_CASE("indexes are pinned only within the share for reads") {
  const state::MemoryBudget memory(16 << 20, {});
  CHECK(memory.CanPin(5 << 20));
  CHECK_FALSE(memory.CanPin(7 << 20));
  const auto mostly_writes =
      Given(GENERATE("rocksdb", "forst"), "memory.write-buffer-ratio", "0.9");
  CHECK_FALSE(state::MemoryBudget(16 << 20, mostly_writes).CanPin(5 << 20));
}

TEST_CASE("the write buffers' share decides how soon state goes to disk") {
  const auto writes_tables = [](const std::string& ratio) {
    BackendRig rig({BackendRig::RocksDb(
        {{"memory.fixed-per-slot", "64 mb"}, {"memory.write-buffer-ratio", ratio}})});
    for (std::int64_t first = 0; first < 20'000; first += 1000) Fill(rig, first, 1000);
    const std::filesystem::recursive_directory_iterator files(rig.local_directory());
    return std::any_of(begin(files), end(files),
                       [](const auto& file) { return file.path().extension() == ".sst"; });
  };
  CHECK_FALSE(writes_tables("0.9"));
  CHECK(writes_tables("0.004"));
}

TEST_CASE("forst reports the metrics that its own keys ask for") {
  BackendRig rig({BackendRig::ForSt(
      {{"primary-dir", "local-dir"}, {"metrics.block-cache-capacity", "true"}})});
  for (std::int64_t first = 0; first < 20'000; first += 1000) Fill(rig, first, 1000);
  CHECK(rig.metrics().at("values.rocksdb.block-cache-capacity").value() == 512 << 10);
}

TEST_CASE("a restore downloads as many files at once as it is told to") {
  const int threads = GENERATE(1, 2);
  BackendRig rig(
      {BackendRig::RocksDb({{"checkpoint.transfer.thread.num", std::to_string(threads)}})});
  for (std::int64_t first = 0; first < 3000; first += 1000) Fill(rig, first, 1000);
  const state::StoredSnapshot snapshot = rig.Checkpoint();
  REQUIRE(NativeFiles(snapshot).size() > 2);
  rig.WatchRestores();
  rig.files().latency_ms = 30;
  rig.Restore(snapshot, rig.shape());
  CHECK(rig.files().most_reading == threads);
}

}  // namespace
}  // namespace weir::testing
