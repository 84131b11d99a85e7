#pragma once

#include <cstdint>
#include <string>

#include "common/config/configuration.h"

/// The options of the rocksdb backend.
namespace weir::config {

extern const Option<std::string> kRocksDbLocalDirs;  ///< Optional; read with ParseDirectories.
extern const Option<bool> kRocksDbMemoryManaged;
extern const Option<std::int64_t> kRocksDbFixedPerSlot;         ///< Optional.
extern const Option<std::int64_t> kRocksDbFixedPerTaskManager;  ///< Optional.
extern const Option<double> kRocksDbWriteBufferRatio;
extern const Option<double> kRocksDbHighPriorityRatio;
extern const Option<bool> kRocksDbPartitionedIndexFilters;
extern const Option<std::string> kRocksDbTimerService;  ///< ROCKSDB or HEAP.
extern const Option<std::string> kRocksDbPredefinedOptions;
extern const Option<std::string> kRocksDbOptionsFactory;  ///< Optional.
extern const Option<std::int64_t> kRocksDbThreads;
extern const Option<std::int64_t> kRocksDbTransferThreads;
extern const Option<std::int64_t> kRocksDbOpenFiles;
extern const Option<std::int64_t> kRocksDbBlockSize;
extern const Option<std::int64_t> kRocksDbMetadataBlockSize;
extern const Option<std::int64_t> kRocksDbBlockCacheSize;
extern const Option<bool> kRocksDbUseBloomFilter;
extern const Option<double> kRocksDbBloomBitsPerKey;
extern const Option<std::string> kRocksDbCompactionStyle;
extern const Option<bool> kRocksDbDynamicLevelSize;
extern const Option<std::int64_t> kRocksDbLevelBaseSize;
extern const Option<std::int64_t> kRocksDbTargetFileSize;
extern const Option<std::string> kRocksDbCompressionPerLevel;  ///< Names joined by `;`.
extern const Option<std::int64_t> kRocksDbWriteBufferSize;
extern const Option<std::int64_t> kRocksDbWriteBufferCount;
extern const Option<std::string> kRocksDbDatabaseOptions;      ///< Optional.
extern const Option<std::string> kRocksDbColumnFamilyOptions;  ///< Optional.
extern const Option<bool> kRocksDbMetrics;  ///< A pattern: look for its keys among the entries.

}  // namespace weir::config
