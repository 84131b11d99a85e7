#include "state/rocksdb/native_metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/config/declaration.h"
#include "common/config/options/rocksdb_options.h"

namespace weir::state {
namespace {

constexpr int kLevels = 7;

/// RocksDB's names for the metrics that it counts per database. The others are properties of a
/// column family, and have RocksDB's name already.
const std::map<std::string, std::string>& Tickers() {
  static const std::map<std::string, std::string> kTickers = {
      {"block-cache-hit", "rocksdb.block.cache.hit"},
      {"block-cache-miss", "rocksdb.block.cache.miss"},
      {"bloom-filter-useful", "rocksdb.bloom.filter.useful"},
      {"bloom-filter-full-positive", "rocksdb.bloom.filter.full.positive"},
      {"bloom-filter-full-true-positive", "rocksdb.bloom.filter.full.true.positive"},
      {"bytes-read", "rocksdb.number.multiget.bytes.read"},
      {"bytes-written", "rocksdb.bytes.written"},
      {"iter-bytes-read", "rocksdb.db.iter.bytes.read"},
      {"compaction-read-bytes", "rocksdb.compact.read.bytes"},
      {"compaction-write-bytes", "rocksdb.compact.write.bytes"},
      {"stall-micros", "rocksdb.stall.micros"}};
  return kTickers;
}

std::vector<std::string> Chosen(const config::Configuration& configuration) {
  std::string_view prefix = config::kRocksDbMetrics.declaration.key;
  prefix.remove_suffix(1);
  std::vector<std::string> names;
  for (const auto& [key, value] : configuration.entries()) {
    if (!key.starts_with(prefix) || value != "true") continue;
    const std::string name = key.substr(prefix.size());
    if (name == "num-files-at-level") {
      for (int level = 0; level < kLevels; ++level) names.push_back(name + std::to_string(level));
    } else {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace

bool NeedsStatistics(const config::Configuration& configuration) {
  return std::ranges::any_of(Chosen(configuration),
                             [](const std::string& name) { return Tickers().contains(name); });
}

std::function<void(const ShardedDatabase&)> NativeMetrics(const BackendRequest& request,
                                                          std::span<const StoredState> states) {
  std::vector<std::function<void(const ShardedDatabase&)>> updates;
  for (std::string name : Chosen(request.configuration)) {
    if (const auto ticker = Tickers().find(name); ticker != Tickers().end()) {
      std::ranges::replace(name, '-', '_');
      updates.emplace_back([ticker, &metric = request.metric("rocksdb." + name)](const auto& db) {
        metric.Set(db.Ticker(ticker->second).value_or(0));
      });
      continue;
    }
    for (Database::Family family = 0; family < states.size(); ++family) {
      updates.emplace_back([family, property = "rocksdb." + name, state = states[family].name,
                            metric = request.metric](const ShardedDatabase& db) {
        const auto value = db.Property(family, property);
        if (value) metric(fmt::format("{}.{}", state, property)).Set(*value);
      });
    }
  }
  if (updates.empty()) return nullptr;
  return [updates = std::move(updates)](const ShardedDatabase& database) {
    for (const auto& update : updates) update(database);
  };
}

}  // namespace weir::state
