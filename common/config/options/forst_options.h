#pragma once

#include <cstdint>
#include <string>

#include "common/config/configuration.h"

// The options of the forst backend that `rocksdb` lacks.
namespace weir::config {

/// `checkpoint-dir`, `local-dir` or a directory.
extern const Option<std::string> kForStPrimaryDir;
extern const Option<std::string> kForStCacheDir;  ///< Optional.
extern const Option<std::int64_t> kForStCacheLimit;
extern const Option<std::int64_t> kForStCacheReserve;
extern const Option<std::int64_t> kForStAccessesBeforePromotion;
extern const Option<std::int64_t> kForStReadParallelism;
extern const Option<std::int64_t> kRowsFetchedAhead;

/// `execution.checkpointing.incremental`, which for this backend is on unless it is set.
bool IsIncremental(const Configuration& configuration);

/// `configuration` with the rest of forst's options in place of their `state.backend.rocksdb.`
/// twins, since one engine reads both.
Configuration WithForStAsRocksDb(const Configuration& configuration);

}  // namespace weir::config
