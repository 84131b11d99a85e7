#include "state/rocksdb/tuning.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <rocksdb/convenience.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/options.h>
#include <rocksdb/table.h>

#include "api/error.h"
#include "common/config/declaration.h"
#include "common/config/options/rocksdb_options.h"
#include "common/library/factories.h"

namespace weir::state {
namespace {

using namespace config;

rocksdb::CompressionType ParseCompression(std::string_view name) {
  static const std::map<std::string_view, rocksdb::CompressionType> kTypes = {
      {"NO_COMPRESSION", rocksdb::kNoCompression},
      {"DISABLE_COMPRESSION_OPTION", rocksdb::kNoCompression},
      {"SNAPPY_COMPRESSION", rocksdb::kSnappyCompression},
      {"ZLIB_COMPRESSION", rocksdb::kZlibCompression},
      {"BZLIB2_COMPRESSION", rocksdb::kBZip2Compression},
      {"LZ4_COMPRESSION", rocksdb::kLZ4Compression},
      {"LZ4HC_COMPRESSION", rocksdb::kLZ4HCCompression},
      {"ZSTD_COMPRESSION", rocksdb::kZSTD}};
  if (!kTypes.contains(name)) {
    throw UsageError(fmt::format("{}: RocksDB lacks {} on Linux",
                                 kRocksDbCompressionPerLevel.declaration.key, name));
  }
  return kTypes.at(name);
}

rocksdb::BlockBasedTableOptions TableOptions(const Configuration& configuration) {
  rocksdb::BlockBasedTableOptions table;
  table.block_size = configuration.Get(kRocksDbBlockSize);
  table.metadata_block_size = configuration.Get(kRocksDbMetadataBlockSize);
  table.checksum = rocksdb::kXXH3;
  if (configuration.Get(kRocksDbUseBloomFilter)) {
    table.filter_policy.reset(
        rocksdb::NewBloomFilterPolicy(configuration.Get(kRocksDbBloomBitsPerKey)));
  }
  if (configuration.Get(kRocksDbPartitionedIndexFilters)) {
    table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
    table.partition_filters = true;
  }
  return table;
}

rocksdb::Options FromKeys(const Configuration& configuration) {
  rocksdb::Options options;
  options.max_background_compactions = static_cast<int>(configuration.Get(kRocksDbThreads));
  options.max_open_files = static_cast<int>(configuration.Get(kRocksDbOpenFiles));
  // Every native snapshot holds the manifest, which grows until it is replaced.
  options.max_manifest_file_size = 8 << 10;
  options.manifest_preallocation_size = 0;  // Its 4 MiB each would count against no limit.
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;

  options.compaction_style = configuration.Get(kRocksDbCompactionStyle) == "LEVEL"
                                 ? rocksdb::kCompactionStyleLevel
                                 : rocksdb::kCompactionStyleUniversal;
  if (options.compaction_style == rocksdb::kCompactionStyleUniversal) {
    // Fewer and wider merges. With its filter in memory, one more file costs a read little.
    options.level0_file_num_compaction_trigger = 8;
    options.compaction_options_universal.size_ratio = 30;
    options.compaction_options_universal.min_merge_width = 4;
  }
  options.level_compaction_dynamic_level_bytes = configuration.Get(kRocksDbDynamicLevelSize);
  options.max_bytes_for_level_base = configuration.Get(kRocksDbLevelBaseSize);
  options.target_file_size_base = configuration.Get(kRocksDbTargetFileSize);
  const std::string codecs = configuration.Get(kRocksDbCompressionPerLevel);
  for (const auto name : absl::StrSplit(codecs, ';', absl::SkipEmpty())) {
    options.compression_per_level.push_back(ParseCompression({name.data(), name.size()}));
  }
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(TableOptions(configuration)));
  return options;
}

[[noreturn]] void Refuse(const Option<std::string>& option, std::string_view why) {
  throw UsageError(fmt::format("{}: {}", option.declaration.key, why));
}

/// Completes and checks what `option` made of `base`.
void Settle(const Option<std::string>& option, const rocksdb::ColumnFamilyOptions& base,
            rocksdb::ColumnFamilyOptions& family) {
  // Otherwise the codecs of the individual key would override its choice.
  if (family.compression != base.compression &&
      family.compression_per_level == base.compression_per_level) {
    family.compression_per_level.clear();
  }
  if (family.compaction_style == rocksdb::kCompactionStyleFIFO ||
      family.compaction_style == rocksdb::kCompactionStyleNone || family.disable_auto_compactions ||
      family.compaction_filter != nullptr || family.compaction_filter_factory ||
      family.enable_blob_files || family.comparator != base.comparator || !family.table_factory ||
      family.table_factory->GetOptions<rocksdb::BlockBasedTableOptions>() == nullptr) {
    Refuse(option,
           "state needs block-based tables in bytewise order, without blob files, and level or "
           "universal compaction that runs by itself and filters nothing");
  }
}

rocksdb::Options WithStrings(const Configuration& configuration, const rocksdb::Options& base) {
  const rocksdb::ConfigOptions syntax;
  rocksdb::DBOptions database;
  rocksdb::Status status = rocksdb::GetDBOptionsFromString(
      syntax, base, configuration.Find(kRocksDbDatabaseOptions).value_or(""), &database);
  if (!status.ok()) Refuse(kRocksDbDatabaseOptions, status.ToString());
  rocksdb::ColumnFamilyOptions family;
  status = rocksdb::GetColumnFamilyOptionsFromString(
      syntax, base, configuration.Find(kRocksDbColumnFamilyOptions).value_or(""), &family);
  if (!status.ok()) Refuse(kRocksDbColumnFamilyOptions, status.ToString());
  Settle(kRocksDbColumnFamilyOptions, base, family);
  return {database, family};
}

}  // namespace

Configuration WithProfile(Configuration configuration) {
  const std::string profile = configuration.Get(kRocksDbPredefinedOptions);
  const auto preset = [&](const auto& option, std::string_view value) {
    if (!configuration.IsSet(option)) configuration.Set(option.declaration.key, value);
  };
  if (profile != "DEFAULT") preset(kRocksDbThreads, "4");
  if (profile.starts_with("SPINNING_DISK_OPTIMIZED")) {
    preset(kRocksDbDynamicLevelSize, "true");
    preset(kRocksDbCompactionStyle, "LEVEL");
  }
  if (profile == "SPINNING_DISK_OPTIMIZED_HIGH_MEM") {
    preset(kRocksDbLevelBaseSize, "1 gb");
    preset(kRocksDbTargetFileSize, "256 mb");
    preset(kRocksDbBlockSize, "128 kb");
    preset(kRocksDbBlockCacheSize, "256 mb");
    preset(kRocksDbWriteBufferCount, "4");
  }
  return configuration;
}

rocksdb::Options Tune(const Configuration& configuration, const MemoryBudget& memory,
                      RocksDbOptionsFactory factory) {
  rocksdb::Options options = WithStrings(configuration, FromKeys(configuration));
  if (factory != nullptr) {
    const rocksdb::Options base = options;
    factory(AsSetting(configuration), options);
    Settle(kRocksDbOptionsFactory, base, options);
  }
  auto table = *options.table_factory->GetOptions<rocksdb::BlockBasedTableOptions>();
  table.no_block_cache = false;
  table.block_cache = memory.block_cache();
  table.cache_index_and_filter_blocks = true;
  table.cache_index_and_filter_blocks_with_high_priority = true;
  table.pin_l0_filter_and_index_blocks_in_cache = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

}  // namespace weir::state
