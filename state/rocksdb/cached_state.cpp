#include "state/rocksdb/cached_state.h"

#include <algorithm>

#include "state/keyed/stored_key.h"

namespace weir::state {
namespace {

// A table's first generation is left empty, and marks the cells that need no writing.
constexpr Generation kClean = 1;

Database::Value ValueOf(const Cell& cell) {
  return cell.absent ? std::nullopt : Database::Value(cell.record());
}

/// A cell with the start of its stored key, so that sorting seldom has to visit it.
struct SortedCell {
  explicit SortedCell(const Cell& of) : cell(&of) {
    std::array<char, 2 * sizeof high> bytes{};
    std::memcpy(bytes.data() + kKeyGroupBytes, of.key().data(),
                std::min<std::size_t>(of.key_size, bytes.size() - kKeyGroupBytes));
    std::memcpy(&high, bytes.data(), sizeof high);
    std::memcpy(&low, bytes.data() + sizeof high, sizeof low);
    high = __builtin_bswap64(high) | std::uint64_t{of.key_group} << 48;
    low = __builtin_bswap64(low);
  }
  bool operator<(const SortedCell& other) const {
    if (high != other.high) return high < other.high;
    return low != other.low ? low < other.low : cell->key() < other.cell->key();
  }

  std::uint64_t high = 0;
  std::uint64_t low = 0;
  const Cell* cell;
};

void WriteChanges(StateHome home, const FrozenCells& cells, Generation since) {
  constexpr std::size_t kLookahead = 8;
  std::vector<SortedCell> sorted;
  cells.ForEachSince(since, [&](const Cell& cell) { sorted.emplace_back(cell); });
  std::sort(sorted.begin(), sorted.end());
  home.database.Ingest(home.family, [&](const ShardedDatabase::Add& add) {
    std::string key;
    for (std::size_t i = 0; i < sorted.size(); ++i) {
      const char* ahead = sorted[std::min(i + kLookahead, sorted.size() - 1)].cell->bytes();
      for (const int line : {0, 64, 128}) __builtin_prefetch(ahead + line);
      const Cell& cell = *sorted[i].cell;
      key.clear();
      AppendStoredKey(key, cell.key_group, cell.key());
      add(key, ValueOf(cell));
    }
  });
}

std::size_t HeldBytes(const Table& table) {
  return table.cells().held_bytes() + table.index_bytes();
}

}  // namespace

CachedState::CachedState(StateHome home, std::size_t empty_record_size)
    : home_(home), empty_record_(empty_record_size, '\0'), scan_(home) {
  if (home.remote != nullptr) fetcher_.emplace(home);
  StartTable();
}

void CachedState::StartTable() {
  table_ = std::make_unique<Table>(empty_record_.size(), /*log_erasures=*/false);
  flushed_ = table_->Freeze(0).generation;
}

void CachedState::FindMisses(const Keys& keys) {
  cells_.resize(keys.size());
  table_->Locate(keys, cells_);
  misses_.clear();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (cells_[i] != 0) continue;
    if (const Cell* evicted = FindEvicted(keys[i])) {
      cells_[i] = PutClean(keys[i], ValueOf(*evicted));
    } else {
      misses_.push_back(i);
    }
  }
  stored_bytes_.clear();
  for (const std::size_t i : misses_) {
    AppendStoredKey(stored_bytes_, LaneNumber(keys[i].lane), keys[i].bytes);
  }
  stored_keys_.clear();
  const char* next = stored_bytes_.data();
  for (const std::size_t i : misses_) {
    next += stored_keys_.emplace_back(next, kKeyGroupBytes + keys[i].bytes.size()).size();
  }
}

Database::Found CachedState::Keeper(const Keys& keys) {
  return [this, &keys](std::size_t miss, std::string_view record) {
    cells_[misses_[miss]] = PutClean(keys[misses_[miss]], record);
  };
}

void CachedState::KeepAbsent(const Keys& keys) {
  for (const std::size_t i : misses_) {
    if (cells_[i] == 0) cells_[i] = PutClean(keys[i], std::nullopt);
  }
}

void CachedState::Fetch(const Keys& keys) {
  FindMisses(keys);
  if (misses_.empty()) return;
  fetcher_ ? fetcher_->Get(stored_keys_, Keeper(keys))
           : home_.database.Get(home_.family, stored_keys_, Keeper(keys));
  KeepAbsent(keys);
}

bool CachedState::FetchAhead(const Keys& keys) {
  if (!fetcher_) return true;
  FindMisses(keys);
  if (misses_.empty()) return true;
  const RecordFetcher::Started started = fetcher_->Start(stored_keys_, Keeper(keys));
  constexpr CellRef kNotAbsent = 1;
  for (const std::size_t miss : started.unanswered) cells_[misses_[miss]] = kNotAbsent;
  KeepAbsent(keys);
  return started.all_at_hand;
}

CellRef CachedState::PutClean(Key key, Database::Value record) {
  const CellRef ref = table_->Put(key, record.value_or(empty_record_));
  Cell& cell = table_->GetForWriting(ref);
  cell.absent = !record;
  cell.written = kClean;
  return ref;
}

const Cell* CachedState::FindEvicted(Key key) const {
  for (auto pending = pending_.rbegin(); pending != pending_.rend(); ++pending) {
    const CellRef ref = pending->evicted ? pending->evicted->Locate(key) : 0;
    if (ref != 0) return &pending->evicted->cells().Get(ref);
  }
  return nullptr;
}

void CachedState::Modify(const Keys& keys, std::span<char*> records) {
  Fetch(keys);
  dirty_ |= !keys.empty();
  const Generation generation = table_->cells().generation();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    Cell& cell = table_->GetForWriting(cells_[i]);
    cell.written = generation;
    cell.absent = false;
    records[i] = cell.mutable_record();
  }
}

void CachedState::Read(const Keys& keys, std::span<std::string_view> records) {
  Fetch(keys);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    records[i] = ValueOf(table_->cells().Get(cells_[i])).value_or(std::string_view());
  }
}

void CachedState::Write(const Keys& keys, std::span<const std::string_view> records) {
  dirty_ |= !keys.empty();
  table_->Write(keys, records);
}

void CachedState::Erase(const Keys& keys) {
  cells_.resize(keys.size());
  table_->Locate(keys, cells_);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    // Keys may repeat, and erasing the first may have freed the cell that was found for both.
    if (cells_[i] != 0 && table_->cells().Get(table_->Locate(keys[i])).absent) continue;
    table_->GetForWriting(table_->Put(keys[i], empty_record_)).absent = true;
    dirty_ = true;
  }
}

bool CachedState::Sweep(std::size_t limit, Keys& keys) {
  keys.Clear();
  if (round_ == Round::kNone) round_ = Round::kWanted;
  if (round_ == Round::kWanted || !home_.queue.IsDone(round_flush_)) return false;

  if (!swept_) swept_ = scan_.Try(round_position_, limit);
  if (!swept_) return false;
  Keys stored;
  for (const std::string& key : swept_->keys) stored.Append(DecodeStoredKey(key));
  if (!FetchAhead(stored)) return false;

  for (std::size_t i = 0; i < stored.size(); ++i) {
    const CellRef ref = table_->Locate(stored[i]);
    const Cell* cached = ref != 0 ? &table_->cells().Get(ref) : FindEvicted(stored[i]);
    if (cached == nullptr || !cached->absent) keys.Append(stored[i]);
  }
  const bool finished = !swept_->next;
  round_position_ = swept_->next.value_or("");
  swept_.reset();
  if (finished) round_ = Round::kNone;
  return finished;
}

void CachedState::Flush() {
  if (!std::exchange(dirty_, false)) return;
  auto frozen = std::make_unique<FrozenTable>(table_->Freeze(0));
  const Generation since = std::exchange(flushed_, frozen->generation);
  last_flush_ = home_.queue.Post(
      [home = home_, &cells = frozen->cells, since] { WriteChanges(home, cells, since); });
  pending_.push_back({last_flush_, std::move(frozen)});
}

void CachedState::Evict() {
  // A key may have changed since its read began, and only this table could tell.
  if (fetcher_) {
    fetcher_->DropIf([&](std::string_view stored) {
      const CellRef ref = table_->Locate(DecodeStoredKey(stored));
      return ref != 0 && table_->cells().Get(ref).written != kClean;
    });
  }
  Flush();
  pending_.push_back({last_flush_, nullptr, std::move(table_)});
  StartTable();
}

void CachedState::Tidy() {
  while (!pending_.empty() && home_.queue.IsDone(pending_.front().ticket)) pending_.pop_front();
  if (round_ != Round::kWanted) return;
  Flush();
  round_flush_ = last_flush_;
  round_ = Round::kTouring;
}

std::size_t CachedState::active_bytes() const {
  return table_->cells().size_bytes() + table_->index_bytes();
}

std::size_t CachedState::held_bytes() const {
  std::size_t bytes = HeldBytes(*table_);
  for (const Pending& pending : pending_)
    bytes += pending.evicted ? HeldBytes(*pending.evicted) : 0;
  return bytes;
}

}  // namespace weir::state
