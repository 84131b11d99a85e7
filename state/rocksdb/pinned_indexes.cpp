#include "state/rocksdb/pinned_indexes.h"

#include <rocksdb/options.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/options_type.h>

namespace weir::state {
namespace {

// A table's index and filter are at most about this part of it, even with the smallest records.
constexpr std::uint64_t kTableBytesPerIndexByte = 12;

/// RocksDB pins for all tables or for none, so this chooses between two factories.
class PinningTableFactory final : public rocksdb::TableFactory {
 public:
  PinningTableFactory(std::shared_ptr<TableFactory> plain,
                      std::shared_ptr<const MemoryBudget> memory)
      : plain_(std::move(plain)), memory_(std::move(memory)) {
    auto table = *plain_->GetOptions<rocksdb::BlockBasedTableOptions>();
    table.metadata_cache_options.top_level_index_pinning = rocksdb::PinningTier::kAll;
    table.metadata_cache_options.partition_pinning = rocksdb::PinningTier::kAll;
    table.metadata_cache_options.unpartitioned_pinning = rocksdb::PinningTier::kAll;
    pinning_.reset(rocksdb::NewBlockBasedTableFactory(table));
    // So that RocksDB validates the table options, and lists them in its OPTIONS file.
    using rocksdb::OptionTypeInfo;
    static const std::unordered_map<std::string, OptionTypeInfo> kTypes = {
        {"plain",
         OptionTypeInfo::AsCustomSharedPtr<TableFactory>(
             0, rocksdb::OptionVerificationType::kByName, rocksdb::OptionTypeFlags::kNone)}};
    RegisterOptions("plain", &plain_, &kTypes);
  }

  const char* Name() const override { return "PinningTable"; }
  const Customizable* Inner() const override { return plain_.get(); }
  bool IsDeleteRangeSupported() const override { return plain_->IsDeleteRangeSupported(); }
  rocksdb::TableBuilder* NewTableBuilder(const rocksdb::TableBuilderOptions& options,
                                         rocksdb::WritableFileWriter* file) const override {
    return plain_->NewTableBuilder(options, file);
  }

  using TableFactory::NewTableReader;
  rocksdb::Status NewTableReader(const rocksdb::ReadOptions& read,
                                 const rocksdb::TableReaderOptions& options,
                                 std::unique_ptr<rocksdb::RandomAccessFileReader>&& file,
                                 std::uint64_t size_bytes,
                                 std::unique_ptr<rocksdb::TableReader>* reader,
                                 bool prefetch) const override {
    // RocksDB does not prefetch while it opens a database, and a restore should not wait for this.
    const bool pin = prefetch && memory_->CanPin(size_bytes / kTableBytesPerIndexByte);
    return (pin ? pinning_ : plain_)
        ->NewTableReader(read, options, std::move(file), size_bytes, reader, prefetch);
  }

 private:
  std::shared_ptr<TableFactory> plain_;
  std::shared_ptr<TableFactory> pinning_;
  std::shared_ptr<const MemoryBudget> memory_;
};

}  // namespace

void PinIndexes(rocksdb::Options& options, std::shared_ptr<const MemoryBudget> memory) {
  options.table_factory =
      std::make_shared<PinningTableFactory>(std::move(options.table_factory), std::move(memory));
}

}  // namespace weir::state
