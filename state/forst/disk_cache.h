#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/open_file.h"
#include "state/rocksdb/scratch_directory.h"

namespace weir::state {

/// Blocks of table files, in the slots of one local file. When it may grow no more, the block that
/// has gone unread for longest makes way, roughly. Failures of the disk throw Error.
///
/// Threading: thread-safe.
class DiskCache {
 public:
  struct Limits {
    std::uint64_t most_bytes = UINT64_MAX;
    /// What it leaves free on its disk.
    std::uint64_t reserve_bytes = 0;
    /// How often a block is read remotely, in a short while, before it may displace another.
    std::uint32_t misses_before_promotion = 0;
  };
  struct Totals {
    std::atomic<std::uint64_t> hits = 0;
    std::atomic<std::uint64_t> evictions = 0;
    std::atomic<std::uint64_t> used_bytes = 0;
  };
  enum class Claim {
    kSpare,   ///< Only if there is room.
    kWanted,  ///< It may displace another block.
    kPinned,  ///< The only copy: it stays until Unpin, over the limit if need be.
  };

  /// One table's part of the cache, which must outlive it.
  class Blocks {
   public:
    explicit Blocks(DiskCache& cache) : cache_(cache) {}
    Blocks(const Blocks&) = delete;
    Blocks& operator=(const Blocks&) = delete;
    ~Blocks();

    /// The table has `count` more blocks, which are not cached.
    void Extend(std::size_t count);
    bool Has(std::size_t block) const;
    /// Returns false if the block is not cached.
    bool Read(std::size_t block, std::size_t offset, std::span<char> into) const;
    /// Counts a miss, and says whether the whole block is now worth fetching.
    bool Miss(std::size_t block);
    void Put(std::size_t block, std::string_view bytes, Claim claim);
    void Unpin();

   private:
    friend class DiskCache;
    static constexpr std::uint32_t kAbsent = UINT32_MAX;
    struct Entry {
      std::uint32_t slot = kAbsent;
      std::uint32_t misses = 0;
      std::uint64_t period = 0;  // In which they were counted.
    };

    DiskCache& cache_;
    std::vector<Entry> entries_;  // Guarded by the cache's mutex.
  };

  DiskCache(const std::string& parent_directory, Limits limits);

  bool has_everything() const { return absent_blocks_ == 0; }
  const Totals& totals() const { return totals_; }

 private:
  struct Slot {
    Blocks* owner = nullptr;  // Null while it is free or being filled.
    std::size_t block = 0;
    std::uint32_t readers = 0;
    bool pinned = false;
    bool was_read = false;  // Since the hand passed.
  };

  // These need the mutex.
  bool HasRoom() const;
  std::optional<std::uint32_t> TakeSlot(Claim claim);
  std::optional<std::uint32_t> Evict();
  void Free(std::uint32_t slot);

  ScratchDirectory directory_;
  Limits limits_;
  OpenFile file_;
  Totals totals_;
  std::atomic<std::size_t> absent_blocks_ = 0;

  std::mutex mutex_;  // Guards the rest.
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> free_;
  std::uint32_t hand_ = 0;
  std::uint64_t misses_while_full_ = 0;
};

}  // namespace weir::state
