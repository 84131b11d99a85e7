#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "common/config/configuration.h"

namespace rocksdb {
class Cache;
class WriteBufferManager;
}  // namespace rocksdb

namespace weir::state {

/// The memory of all the databases of a slot or a TaskManager: one block cache, to which Weir's own
/// caches are charged as write buffers. Half of their share is for those that take writes, and the
/// rest for those on their way to disk. Thread-safe.
class MemoryBudget {
 public:
  /// Divides `total_bytes` by the configured ratios.
  MemoryBudget(std::size_t total_bytes, const config::Configuration& configuration);
  /// For when no total is given: the configured write buffers plus the block cache.
  explicit MemoryBudget(const config::Configuration& configuration);
  ~MemoryBudget();

  const std::shared_ptr<rocksdb::Cache>& block_cache() const { return block_cache_; }
  /// Whether that many more bytes may stay in the cache, and still leave room for data blocks.
  bool CanPin(std::size_t size_bytes) const;

  /// One backend's part of the write buffers. Threading: the task's thread.
  class Account {
   public:
    explicit Account(std::shared_ptr<MemoryBudget> budget);
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account();

    /// `active_bytes` take writes, and are among the `held_bytes`.
    void Update(std::size_t active_bytes, std::size_t held_bytes);
    /// Memory is short, and this backend has more than an equal share.
    bool ShouldEvict(bool writes_pending) const;
    bool IsOverdrawn() const;

   private:
    std::shared_ptr<MemoryBudget> budget_;
    std::size_t active_bytes_ = 0;
    std::size_t held_bytes_ = 0;
  };

 private:
  MemoryBudget(std::size_t total_bytes, std::size_t write_bytes, double high_priority_ratio);

  std::shared_ptr<rocksdb::Cache> block_cache_;
  std::unique_ptr<rocksdb::WriteBufferManager> write_buffers_;
  std::atomic<std::size_t> active_bytes_ = 0;
  std::atomic<std::size_t> accounts_ = 0;
};

}  // namespace weir::state
