#include "state/forst/disk_cache.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/statvfs.h>

#include <utility>

#include "state/rocksdb/remote_tables.h"

namespace weir::state {

DiskCache::DiskCache(const std::string& parent_directory, Limits limits)
    : directory_(parent_directory),
      limits_(limits),
      file_(directory_.PathOf("cache"), O_RDWR | O_CREAT | O_EXCL, 0600) {}

bool DiskCache::HasRoom() const {
  if (!free_.empty()) return true;
  if ((slots_.size() + 1) * kNativeBlockBytes > limits_.most_bytes) return false;
  struct statvfs disk {};
  return fstatvfs(file_.descriptor(), &disk) == 0 &&
         disk.f_bavail * disk.f_frsize >= limits_.reserve_bytes + kNativeBlockBytes;
}

std::optional<std::uint32_t> DiskCache::TakeSlot(Claim claim) {
  if (!HasRoom()) {
    const auto evicted = claim == Claim::kSpare ? std::nullopt : Evict();
    if (evicted || claim != Claim::kPinned) return evicted;
  }
  totals_.used_bytes += kNativeBlockBytes;
  if (free_.empty()) {
    slots_.emplace_back();
    return slots_.size() - 1;
  }
  const std::uint32_t slot = free_.back();
  free_.pop_back();
  return slot;
}

std::optional<std::uint32_t> DiskCache::Evict() {
  for (std::size_t step = 0; step < 2 * slots_.size(); ++step) {
    hand_ = (hand_ + 1) % slots_.size();
    Slot& slot = slots_[hand_];
    if (slot.owner == nullptr || slot.pinned || slot.readers > 0) continue;
    if (std::exchange(slot.was_read, false)) continue;
    slot.owner->entries_[slot.block] = {};
    slot = {};
    ++absent_blocks_;
    ++totals_.evictions;
    return hand_;
  }
  return std::nullopt;
}

void DiskCache::Free(std::uint32_t slot) {
  slots_[slot] = {};
  free_.push_back(slot);
  totals_.used_bytes -= kNativeBlockBytes;
}

DiskCache::Blocks::~Blocks() {
  const std::lock_guard lock(cache_.mutex_);
  for (const Entry& entry : entries_) {
    if (entry.slot == kAbsent) {
      --cache_.absent_blocks_;
    } else {
      cache_.Free(entry.slot);
    }
  }
}

void DiskCache::Blocks::Extend(std::size_t count) {
  const std::lock_guard lock(cache_.mutex_);
  entries_.resize(entries_.size() + count);
  cache_.absent_blocks_ += count;
}

bool DiskCache::Blocks::Has(std::size_t block) const {
  const std::lock_guard lock(cache_.mutex_);
  return entries_[block].slot != kAbsent;
}

bool DiskCache::Blocks::Read(std::size_t block, std::size_t offset, std::span<char> into) const {
  std::unique_lock lock(cache_.mutex_);
  const std::uint32_t slot = entries_[block].slot;
  if (slot == kAbsent) return false;
  ++cache_.slots_[slot].readers;
  lock.unlock();
  const absl::Cleanup finish = [&] {
    lock.lock();
    --cache_.slots_[slot].readers;
    cache_.slots_[slot].was_read = true;
  };
  ++cache_.totals_.hits;
  if (cache_.file_.ReadAt(slot * kNativeBlockBytes + offset, into) < into.size()) {
    ThrowFileError("read", cache_.file_.path(), EIO);
  }
  return true;
}

bool DiskCache::Blocks::Miss(std::size_t block) {
  const std::lock_guard lock(cache_.mutex_);
  if (cache_.HasRoom()) return true;
  // A period is long enough for a working set that fits to be promoted. Scattered reads of a much
  // larger one are forgotten, since their blocks would only displace each other.
  const std::uint32_t needed = cache_.limits_.misses_before_promotion;
  const std::uint64_t period = cache_.misses_while_full_++ / (needed * cache_.slots_.size() + 1);
  Entry& entry = entries_[block];
  if (std::exchange(entry.period, period) != period) entry.misses = 0;
  if (entry.misses++ < needed) return false;
  entry.misses = 0;
  return !cache_.slots_.empty();
}

void DiskCache::Blocks::Put(std::size_t block, std::string_view bytes, Claim claim) {
  std::unique_lock lock(cache_.mutex_);
  if (entries_[block].slot != kAbsent) return;
  const std::optional<std::uint32_t> slot = cache_.TakeSlot(claim);
  if (!slot) return;
  absl::Cleanup give_back = [&] {
    if (!lock) lock.lock();
    cache_.Free(*slot);
  };
  lock.unlock();
  cache_.file_.WriteAt(*slot * kNativeBlockBytes, bytes);
  lock.lock();
  if (entries_[block].slot != kAbsent) return;
  std::move(give_back).Cancel();
  cache_.slots_[*slot] = {.owner = this, .block = block, .pinned = claim == Claim::kPinned};
  entries_[block].slot = *slot;
  --cache_.absent_blocks_;
}

void DiskCache::Blocks::Unpin() {
  const std::lock_guard lock(cache_.mutex_);
  for (const Entry& entry : entries_) {
    if (entry.slot != kAbsent) cache_.slots_[entry.slot].pinned = false;
  }
}

}  // namespace weir::state
