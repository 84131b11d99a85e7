#include "common/config/options/rocksdb_options.h"
#include "common/config/declaration.h"

namespace weir::config {
namespace {

using enum ValueType;

Section rocksdb{"RocksDB"};

}  // namespace

Sections RocksDbSections() { return {&rocksdb, &ForStSection(rocksdb)}; }

const Option<std::string> kRocksDbLocalDirs = {
    rocksdb.Add({.key = "state.backend.rocksdb.localdir",
                 .old_keys = "state.backend.rocksdb.checkpointdir",
                 .description = "Directories for the databases, in place of `io.tmp.dirs`."})};
const Option<bool> kRocksDbMemoryManaged = {rocksdb.Add(
    {.key = "state.backend.rocksdb.memory.managed",
     .type = kBool,
     .default_value = "true",
     .description = "Keep caches and write buffers within the slot's managed memory."})};
const Option<std::int64_t> kRocksDbFixedPerSlot = {
    rocksdb.Add({.key = "state.backend.rocksdb.memory.fixed-per-slot",
                 .type = kSize,
                 .description = "A budget per slot, in place of managed memory."})};
const Option<std::int64_t> kRocksDbFixedPerTaskManager = {
    rocksdb.Add({.key = "state.backend.rocksdb.memory.fixed-per-tm",
                 .type = kSize,
                 .description = "A budget per TaskManager, used if neither of those is."})};
const Option<double> kRocksDbWriteBufferRatio = {
    rocksdb.Add({.key = "state.backend.rocksdb.memory.write-buffer-ratio",
                 .type = kDouble,
                 .default_value = "0.5",
                 .min = "0",
                 .max = "1",
                 .description = "The budget's share for the write-back caches."})};
const Option<double> kRocksDbHighPriorityRatio = {
    rocksdb.Add({.key = "state.backend.rocksdb.memory.high-prio-pool-ratio",
                 .type = kDouble,
                 .default_value = "0.1",
                 .min = "0",
                 .max = "1",
                 .description = "The cache's share for indexes and filters."})};
const Option<bool> kRocksDbPartitionedIndexFilters = {
    rocksdb.Add({.key = "state.backend.rocksdb.memory.partitioned-index-filters",
                 .type = kBool,
                 .default_value = "true",
                 .description = "Load indexes and filters in pieces."})};
const Option<std::string> kRocksDbTimerService = {
    rocksdb.Add({.key = "state.backend.rocksdb.timer-service.factory",
                 .type = kChoice,
                 .default_value = "ROCKSDB",
                 .choices = "ROCKSDB HEAP",
                 .description = "Keep timers in the database or in memory."})};
const Option<std::string> kRocksDbPredefinedOptions = {rocksdb.Add(
    {.key = "state.backend.rocksdb.predefined-options",
     .type = kChoice,
     .default_value = "DEFAULT",
     .choices =
         "DEFAULT FLASH_SSD_OPTIMIZED SPINNING_DISK_OPTIMIZED SPINNING_DISK_OPTIMIZED_HIGH_MEM",
     .description = "A profile of defaults for the keys below."})};
const Option<std::string> kRocksDbOptionsFactory = {rocksdb.Add(
    {.key = "state.backend.rocksdb.options-factory",
     .description = "A factory in one of the job's libraries, which has the last word."})};
const Option<std::int64_t> kRocksDbThreads = {
    rocksdb.Add({.key = "state.backend.rocksdb.thread.num",
                 .type = kInt,
                 .default_value = "2",
                 .min = "1",
                 .description = "Compactions that a database runs at once."})};
const Option<std::int64_t> kRocksDbTransferThreads = {
    rocksdb.Add({.key = "state.backend.rocksdb.checkpoint.transfer.thread.num",
                 .type = kInt,
                 .default_value = "4",
                 .min = "-1",
                 .description = "Files that a restore downloads at once; -1 is one per core."})};
const Option<std::int64_t> kRocksDbOpenFiles = {
    rocksdb.Add({.key = "state.backend.rocksdb.files.open",
                 .type = kInt,
                 .default_value = "-1",
                 .min = "-1",
                 .description = "Files that it keeps open; -1 is no limit."})};
const Option<std::int64_t> kRocksDbBlockSize = {
    rocksdb.Add({.key = "state.backend.rocksdb.block.blocksize",
                 .type = kSize,
                 .default_value = "4 kb",
                 .min = "1 b",
                 .description = "The size of a data block."})};
const Option<std::int64_t> kRocksDbMetadataBlockSize = {
    rocksdb.Add({.key = "state.backend.rocksdb.block.metadata-blocksize",
                 .type = kSize,
                 .default_value = "4 kb",
                 .min = "1 b",
                 .description = "The size of a piece of a partitioned index or filter."})};
const Option<std::int64_t> kRocksDbBlockCacheSize = {
    rocksdb.Add({.key = "state.backend.rocksdb.block.cache-size",
                 .type = kSize,
                 .default_value = "8 mb",
                 .description = "The block cache, when no budget applies."})};
const Option<bool> kRocksDbUseBloomFilter = {
    rocksdb.Add({.key = "state.backend.rocksdb.use-bloom-filter",
                 .type = kBool,
                 .default_value = "true",
                 .description = "Give each file a Bloom filter."})};
const Option<double> kRocksDbBloomBitsPerKey = {
    rocksdb.Add({.key = "state.backend.rocksdb.bloom-filter.bits-per-key",
                 .type = kDouble,
                 .default_value = "10",
                 .min = "0",
                 .description = "That filter's size."})};
const Option<std::string> kRocksDbCompactionStyle = {
    rocksdb.Add({.key = "state.backend.rocksdb.compaction.style",
                 .type = kChoice,
                 .default_value = "UNIVERSAL",
                 .choices = "LEVEL UNIVERSAL FIFO NONE",
                 .description = "How files are merged. `FIFO` and `NONE` are refused."})};
const Option<bool> kRocksDbDynamicLevelSize = {
    rocksdb.Add({.key = "state.backend.rocksdb.compaction.level.use-dynamic-size",
                 .type = kBool,
                 .default_value = "false",
                 .description = "Size the levels from the last one upwards."})};
const Option<std::int64_t> kRocksDbLevelBaseSize = {
    rocksdb.Add({.key = "state.backend.rocksdb.compaction.level.max-size-level-base",
                 .type = kSize,
                 .default_value = "256 mb",
                 .min = "1 b",
                 .description = "The size of level 1."})};
const Option<std::int64_t> kRocksDbTargetFileSize = {
    rocksdb.Add({.key = "state.backend.rocksdb.compaction.level.target-file-size-base",
                 .type = kSize,
                 .default_value = "64 mb",
                 .min = "1 b",
                 .description = "The size of a file in level 1."})};
const Option<std::string> kRocksDbCompressionPerLevel = {rocksdb.Add(
    {.key = "state.backend.rocksdb.compression.per.level",
     .type = kChoiceList,
     .default_value = "NO_COMPRESSION;LZ4_COMPRESSION",
     .choices =
         "NO_COMPRESSION SNAPPY_COMPRESSION ZLIB_COMPRESSION BZLIB2_COMPRESSION LZ4_COMPRESSION "
         "LZ4HC_COMPRESSION XPRESS_COMPRESSION ZSTD_COMPRESSION DISABLE_COMPRESSION_OPTION",
     .description = "A codec for each level; the last serves the rest."})};
const Option<std::int64_t> kRocksDbWriteBufferSize = {rocksdb.Add(
    {.key = "state.backend.rocksdb.writebuffer.size",
     .type = kSize,
     .default_value = "64 mb",
     .min = "1 b",
     .description = "When no budget applies, a write-back cache gets this times the count."})};
const Option<std::int64_t> kRocksDbWriteBufferCount = {
    rocksdb.Add({.key = "state.backend.rocksdb.writebuffer.count",
                 .type = kInt,
                 .default_value = "2",
                 .min = "1",
                 .description = "That count."})};
const Option<std::string> kRocksDbDatabaseOptions = {rocksdb.Add(
    {.key = "state.backend.rocksdb.db-options",
     .description = "RocksDB's `DBOptions` as `name=value;...`, over the keys above."})};
const Option<std::string> kRocksDbColumnFamilyOptions = {
    rocksdb.Add({.key = "state.backend.rocksdb.column-family-options",
                 .description = "RocksDB's `ColumnFamilyOptions`, likewise, for every state."})};
const Option<bool> kRocksDbMetrics = {
    rocksdb.Add({.key = "state.backend.rocksdb.metrics.*",
                 .type = kBool,
                 .default_value = "false",
                 .description = "Report this one of RocksDB's properties or counters."})};

}  // namespace weir::config
