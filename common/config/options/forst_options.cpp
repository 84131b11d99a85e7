#include "common/config/options/forst_options.h"

#include "common/config/declaration.h"
#include "common/config/options/checkpoint_options.h"
#include "common/config/values.h"

namespace weir::config {
namespace {

using enum ValueType;

constexpr std::string_view kOwnPrefix = "state.backend.forst.";
constexpr std::string_view kTwinPrefix = "state.backend.rocksdb.";
/// The keys that differ from rocksdb's in their prefix alone.
constexpr std::string_view kTwins =
    "memory.managed memory.fixed-per-slot memory.fixed-per-tm memory.write-buffer-ratio "
    "memory.high-prio-pool-ratio memory.partitioned-index-filters options-factory thread.num "
    "files.open block.blocksize block.metadata-blocksize block.cache-size use-bloom-filter "
    "bloom-filter.bits-per-key compaction.style compaction.level.use-dynamic-size "
    "compaction.level.max-size-level-base compaction.level.target-file-size-base "
    "compression.per.level writebuffer.size writebuffer.count db-options column-family-options "
    "metrics.*";

Section forst{"ForSt"};

const Option<std::string> kLocalDirs = {
    forst.Add({.key = "state.backend.forst.local-dir",
               .description = "Directories for the databases' local files, in place of "
                              "`io.tmp.dirs`."})};
const Option<std::string> kTimerService = {
    forst.Add({.key = "state.backend.forst.timer-service.factory",
               .type = kChoice,
               .default_value = "ForStDB",
               .choices = "ForStDB HEAP",
               .description = "Keep timers in the database or in memory."})};

}  // namespace

const Option<std::string> kForStPrimaryDir = {
    forst.Add({.key = "state.backend.forst.primary-dir",
               .default_value = "checkpoint-dir",
               .description = "Where SST files live: `checkpoint-dir`, `local-dir`, or another "
                              "directory, from which checkpoints copy them."})};
const Option<std::string> kForStCacheDir = {
    forst.Add({.key = "state.backend.forst.cache.dir",
               .description = "Where the cache of those files is, in place of `local-dir`."})};
const Option<std::int64_t> kForStCacheLimit = {
    forst.Add({.key = "state.backend.forst.cache.size-based-limit",
               .type = kSize,
               .default_value = "0 b",
               .description = "The most that one subtask of an operator caches; 0 is no limit."})};
const Option<std::int64_t> kForStCacheReserve = {
    forst.Add({.key = "state.backend.forst.cache.reserve-size",
               .type = kSize,
               .default_value = "256 mb",
               .description = "A cache stops growing when its disk has only this much free."})};
const Option<std::int64_t> kForStAccessesBeforePromotion = {
    forst.Add({.key = "state.backend.forst.cache.lru.access-before-promote",
               .type = kInt,
               .default_value = "6",
               .min = "0",
               .description = "The remote reads of a block before it displaces another from a "
                              "full cache."})};
const Option<std::int64_t> kForStReadParallelism = {
    forst.Add({.key = "state.backend.forst.executor.read-io-parallelism",
               .type = kInt,
               .default_value = "32",
               .min = "1",
               .max = "1024",
               .description = "Remote reads that one subtask of an operator has under way."})};
const Option<std::int64_t> kRowsFetchedAhead = {
    forst.Add({.key = "execution.async-state.total-buffer-size",
               .type = kInt,
               .default_value = "6000",
               .min = "1",
               .description = "The queued rows whose remote state is read ahead."})};

const Section& ForStSection(const Section& rocksdb) {
  static const Section kAll = [&] {
    static std::deque<std::string> keys;  // Declarations only view them.
    Section all = forst;
    for (const std::string_view name : Words(kTwins)) {
      for (Declaration twin : rocksdb.options) {
        if (twin.key.substr(kTwinPrefix.size()) != name) continue;
        twin.key = keys.emplace_back(std::string(kOwnPrefix).append(name));
        twin.old_keys = {};
        all.Add(twin);
      }
    }
    return all;
  }();
  return kAll;
}

bool IsIncremental(const Configuration& configuration) {
  return configuration.IsSet(kIncrementalCheckpoints) ? configuration.Get(kIncrementalCheckpoints)
                                                      : configuration.Get(kStateBackend) == "forst";
}

Configuration WithForStAsRocksDb(const Configuration& configuration) {
  Configuration result;
  const auto set_twin = [&](std::string_view name, std::string_view value) {
    result.Set(std::string(kTwinPrefix).append(name), value);
  };
  for (const auto& [key, value] : configuration.entries()) {
    if (!key.starts_with(kTwinPrefix)) result.Set(key, value);
    if (!key.starts_with(kOwnPrefix)) continue;
    const std::string_view name = std::string_view(key).substr(kOwnPrefix.size());
    for (const std::string_view twin : Words(kTwins)) {
      const bool is_pattern = twin.ends_with('*');
      if (is_pattern ? name.starts_with(twin.substr(0, twin.size() - 1)) : name == twin) {
        set_twin(name, value);
      }
    }
  }
  if (const auto directories = configuration.Find(kLocalDirs)) set_twin("localdir", *directories);
  if (configuration.Get(kTimerService) == "HEAP") set_twin("timer-service.factory", "HEAP");
  return result;
}

}  // namespace weir::config
