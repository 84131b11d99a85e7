#include "state/rocksdb/memory_budget.h"

#include <rocksdb/cache.h>
#include <rocksdb/write_buffer_manager.h>

#include <algorithm>
#include <utility>

#include "common/config/options/rocksdb_options.h"

namespace weir::state {
namespace {

// With less, a backend would write a file for every slice.
constexpr std::size_t kLeastShareBytes = 256 << 10;
// Few threads share a cache, and a shard must hold a large index block.
constexpr int kShardBits = 2;

std::size_t WriteBufferBytes(const config::Configuration& configuration) {
  return configuration.Get(config::kRocksDbWriteBufferSize) *
         configuration.Get(config::kRocksDbWriteBufferCount);
}

}  // namespace

MemoryBudget::MemoryBudget(std::size_t total_bytes, const config::Configuration& configuration)
    : MemoryBudget(total_bytes,
                   static_cast<std::size_t>(static_cast<double>(total_bytes) *
                                            configuration.Get(config::kRocksDbWriteBufferRatio)),
                   configuration.Get(config::kRocksDbHighPriorityRatio)) {}

MemoryBudget::MemoryBudget(const config::Configuration& configuration)
    : MemoryBudget(
          WriteBufferBytes(configuration) + configuration.Get(config::kRocksDbBlockCacheSize),
          WriteBufferBytes(configuration), configuration.Get(config::kRocksDbHighPriorityRatio)) {}

MemoryBudget::MemoryBudget(std::size_t total_bytes, std::size_t write_bytes,
                           double high_priority_ratio)
    : block_cache_(rocksdb::NewLRUCache(total_bytes, kShardBits, false, high_priority_ratio)),
      write_buffers_(std::make_unique<rocksdb::WriteBufferManager>(
          std::max(write_bytes, kLeastShareBytes), block_cache_)) {}

MemoryBudget::~MemoryBudget() = default;

bool MemoryBudget::CanPin(std::size_t size_bytes) const {
  const std::size_t capacity = block_cache_->GetCapacity();
  const std::size_t for_reads = capacity - std::min(capacity, write_buffers_->buffer_size());
  // What is charged for write buffers counts as pinned too.
  return block_cache_->GetPinnedUsage() + size_bytes <=
         write_buffers_->dummy_entries_in_cache_usage() + for_reads / 4 * 3;
}

MemoryBudget::Account::Account(std::shared_ptr<MemoryBudget> budget) : budget_(std::move(budget)) {
  ++budget_->accounts_;
}

MemoryBudget::Account::~Account() {
  Update(0, 0);
  --budget_->accounts_;
}

void MemoryBudget::Account::Update(std::size_t active_bytes, std::size_t held_bytes) {
  if (active_bytes != active_bytes_) {
    budget_->active_bytes_ += active_bytes - std::exchange(active_bytes_, active_bytes);
  }
  const std::size_t before = std::exchange(held_bytes_, held_bytes);
  rocksdb::WriteBufferManager& buffers = *budget_->write_buffers_;
  if (held_bytes > before) {
    buffers.ReserveMem(held_bytes - before);
  } else if (held_bytes < before) {
    buffers.ScheduleFreeMem(before - held_bytes);
    buffers.FreeMem(before - held_bytes);
  }
}

bool MemoryBudget::Account::ShouldEvict(bool writes_pending) const {
  const std::size_t limit = budget_->write_buffers_->buffer_size();
  const std::size_t share = std::max(limit / budget_->accounts_, kLeastShareBytes);
  if (budget_->active_bytes_ > limit / 2 && active_bytes_ > share / 2) return true;
  // The copies made for snapshots are freed only with their table.
  return !writes_pending && held_bytes_ > share && IsOverdrawn();
}

bool MemoryBudget::Account::IsOverdrawn() const {
  return budget_->write_buffers_->memory_usage() > budget_->write_buffers_->buffer_size();
}

}  // namespace weir::state
