#include "state/rocksdb/tuning.h"

#include <rocksdb/convenience.h>
#include <rocksdb/options.h>
#include <rocksdb/table.h>
#include <sys/stat.h>

#include <catch2/catch.hpp>

#include "common/config/options/forst_options.h"
#include "tests/state/rocksdb/filling.h"

namespace weir::testing {
namespace {

TEST_CASE("each tuning key of either backend reaches RocksDB") {
  using Case = std::array<std::string, 3>;
  const auto [key, value, effect] = GENERATE(
      Case{"block.metadata-blocksize", "3 kb", "metadata_block_size=3072"},
      Case{"bloom-filter.bits-per-key", "13", "bloomfilter:13"},
      Case{"compaction.level.use-dynamic-size", "true", "dynamic_level_bytes=true"},
      Case{"compaction.level.max-size-level-base", "5 mb", "max_bytes_for_level_base=5242880"},
      Case{"compaction.level.target-file-size-base", "1 mb", "target_file_size_base=1048576"});
  const std::string backend = GENERATE("rocksdb", "forst");
  const auto options_of = [&](const config::Configuration& given) {
    const state::MemoryBudget memory(1 << 20, 0.5, 0.1);
    const rocksdb::Options options =
        state::Tune(backend == "forst" ? config::WithForStAsRocksDb(given) : given, memory);
    std::string family;
    std::string table;
    rocksdb::GetStringFromColumnFamilyOptions(rocksdb::ConfigOptions(), options, &family);
    options.table_factory->GetOptionString(rocksdb::ConfigOptions(), &table);
    return family + table;
  };
  config::Configuration configuration;
  CHECK_THAT(options_of(configuration), !Catch::Contains(effect));
  configuration.Set("state.backend." + backend + "." + key, value);
  CHECK_THAT(options_of(configuration), Catch::Contains(effect));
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
  const state::MemoryBudget memory(16 << 20, 0.5, 0.1);
  CHECK(memory.CanPin(5 << 20));
  CHECK_FALSE(memory.CanPin(7 << 20));
  CHECK_FALSE(state::MemoryBudget(16 << 20, 0.9, 0.1).CanPin(5 << 20));
}

}  // namespace
}  // namespace weir::testing
