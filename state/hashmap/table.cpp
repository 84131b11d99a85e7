#include "state/hashmap/table.h"

#include <fmt/core.h>

#include "api/error.h"
#include "state/keyed/entry_stream.h"

namespace weir::state {
namespace {

// How many keys ahead each stage of the pipeline runs.
constexpr std::size_t kLookahead = 32;

std::uint64_t LoadWord(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Keys are mostly short, and a call of memcmp would cost more than comparing them.
[[gnu::always_inline]] inline bool SameKey(std::string_view a, std::string_view b) {
  const std::size_t size = a.size();
  if (size != b.size()) return false;
  if (size < 8 || size > 24) return a == b;
  const auto differs = [&](std::size_t at) {
    return LoadWord(a.data() + at) ^ LoadWord(b.data() + at);
  };
  return (differs(0) | differs(size / 2 - 4) | differs(size - 8)) == 0;
}

}  // namespace

Table::Table(std::size_t empty_record_size, bool log_erasures)
    : empty_record_size_(empty_record_size), log_erasures_(log_erasures) {}

/// Calls `visit(i, guess)` for each key. The guess is a cell that probably held the key a moment
/// ago, or 0.
template <typename Visit>
void Table::Pipeline(const Keys& keys, Visit visit) {
  const std::uint64_t* hashes = keys.hashes().data();
  const std::size_t size = keys.size();
  std::array<CellRef, kLookahead> guesses{};
  const auto guess = [&](std::size_t i) {
    const CellRef ref = index_.Probe(hashes[i], [](CellRef) { return true; }).cell;
    guesses[i % kLookahead] = ref;
    if (ref == 0) return;
    const char* cell = cells_.Get(ref).bytes();
    __builtin_prefetch(cell);
    __builtin_prefetch(cell + 39);  // The end of a typical cell, which may be on the next line.
  };
  for (std::size_t i = 0; i < std::min(size, 2 * kLookahead); ++i) index_.Prefetch(hashes[i]);
  for (std::size_t i = 0; i < std::min(size, kLookahead); ++i) guess(i);
  for (std::size_t i = 0; i < size; ++i) {
    const CellRef guessed = guesses[i % kLookahead];
    if (i + 2 * kLookahead < size) index_.Prefetch(hashes[i + 2 * kLookahead]);
    if (i + kLookahead < size) guess(i + kLookahead);
    visit(i, guessed);
  }
}

HashIndex::Slot& Table::Find(Key key) const {
  return index_.Probe(key.hash,
                      [&](CellRef ref) { return SameKey(cells_.Get(ref).key(), key.bytes); });
}

[[gnu::always_inline]] inline Cell& Table::Touch(CellRef ref) {
  Cell& cell = cells_.GetForWriting(ref);
  const std::size_t size = kEntryHeaderBytes + cell.key_size + cell.record_size;
  changed_bytes_ += cell.written == cells_.generation() ? 0 : size;
  cell.written = cells_.generation();
  return cell;
}

CellRef Table::NewCell(Key key, std::size_t record_size) {
  const CellRef ref = cells_.Allocate(Cell::RecordOffset(key.bytes.size()) + record_size);
  Cell& cell = cells_.GetForWriting(ref);
  cell.record_size = static_cast<std::uint32_t>(record_size);
  cell.absent = false;
  cell.key_size = key.bytes.size();
  cell.key_group = LaneNumber(key.lane);
  key.bytes.copy(reinterpret_cast<char*>(&cell) + sizeof(Cell), key.bytes.size());
  Touch(ref);
  return ref;
}

CellRef Table::FindOrAdd(Key key) {
  HashIndex::Slot& slot = Find(key);
  if (slot.cell != 0) return slot.cell;
  const CellRef ref = NewCell(key, empty_record_size_);
  std::memset(cells_.GetForWriting(ref).mutable_record(), 0, empty_record_size_);
  index_.Insert(slot, key.hash, ref);
  return ref;
}

void Table::Modify(const Keys& keys, std::span<char*> records) {
  Pipeline(keys, [&](std::size_t i, CellRef ref) {
    if (ref == 0 || !SameKey(cells_.Get(ref).key(), keys[i].bytes)) ref = FindOrAdd(keys[i]);
    records[i] = Touch(ref).mutable_record();
  });
}

void Table::Insert(const Keys& keys, std::span<CellRef> added) {
  Pipeline(keys, [&](std::size_t i, CellRef) {
    const std::size_t before = size();
    const CellRef ref = FindOrAdd(keys[i]);
    added[i] = size() > before ? ref : 0;
  });
}

void Table::Locate(const Keys& keys, std::span<CellRef> cells) {
  Pipeline(keys, [&](std::size_t i, CellRef ref) {
    if (ref != 0 && !SameKey(cells_.Get(ref).key(), keys[i].bytes)) ref = Find(keys[i]).cell;
    cells[i] = ref;
  });
}

void Table::Read(const Keys& keys, std::span<std::string_view> records) {
  Pipeline(keys, [&](std::size_t i, CellRef ref) {
    if (ref != 0 && !SameKey(cells_.Get(ref).key(), keys[i].bytes)) ref = Find(keys[i]).cell;
    records[i] = ref == 0 ? std::string_view() : cells_.Get(ref).record();
  });
}

void Table::Write(const Keys& keys, std::span<const std::string_view> records) {
  Pipeline(keys, [&](std::size_t i, CellRef) { Put(keys[i], records[i]); });
}

CellRef Table::Put(Key key, std::string_view record) {
  if (record.size() > kMaxRecordBytes) {
    throw PermanentError(fmt::format("one key's record of {} bytes exceeds the limit of {} MiB",
                                     record.size(), kMaxRecordBytes >> 20));
  }
  HashIndex::Slot& slot = Find(key);
  CellRef ref = slot.cell;
  if (ref == 0) {
    ref = NewCell(key, record.size());
    index_.Insert(slot, key.hash, ref);
  } else if (!cells_.Suits(ref, Cell::RecordOffset(key.bytes.size()) + record.size())) {
    ref = NewCell(key, record.size());
    cells_.Free(std::exchange(slot.cell, ref));
  }
  Cell& cell = Touch(ref);
  cell.record_size = static_cast<std::uint32_t>(record.size());
  cell.absent = false;
  if (!record.empty()) std::memcpy(cell.mutable_record(), record.data(), record.size());
  return ref;
}

void Table::Erase(const Keys& keys) {
  Pipeline(keys, [&](std::size_t i, CellRef) { Erase(keys[i]); });
}

bool Table::Erase(Key key) {
  HashIndex::Slot& slot = Find(key);
  if (slot.cell == 0) return false;
  if (log_erasures_ && erasures_since_ < cells_.generation()) LogErasure(key);
  cells_.Free(slot.cell);
  index_.Erase(slot);
  return true;
}

void Table::LogErasure(Key key) {
  AppendEntry(recent_erasures_, {key.lane, key.bytes});
  changed_bytes_ += kEntryHeaderBytes + key.bytes.size();
  if (erasure_bytes_ + recent_erasures_.size() <= cells_.size_bytes() / 2) return;
  // Writing the whole table again is now as cheap as saying what left it.
  erasures_.clear();
  recent_erasures_ = {};
  erasure_bytes_ = 0;
  erasures_since_ = cells_.generation();
}

bool Table::Sweep(std::size_t limit, Keys& keys) {
  keys.Clear();
  while (keys.size() < limit) {
    sweep_position_ = cells_.NextAfter(sweep_position_);
    if (sweep_position_ == 0) return true;
    const Cell& cell = cells_.Get(sweep_position_);
    keys.Append(Key::FromBytes(cell.key(), KeyGroupLane(cell.key_group)));
  }
  return false;
}

FrozenTable Table::Freeze(Generation oldest_base) {
  const Generation generation = cells_.generation();
  erasures_since_ = log_erasures_ ? std::max(erasures_since_, oldest_base) : generation;
  if (recent_erasures_.size() > 0) erasures_.push_back({generation, recent_erasures_.Finish()});
  std::erase_if(erasures_, [&](const Erasures& old) { return old.generation <= erasures_since_; });
  erasure_bytes_ = 0;
  for (const Erasures& kept : erasures_) erasure_bytes_ += kept.entries.size();
  return {cells_.Freeze(), generation, erasures_, erasures_since_, changed_bytes_};
}

}  // namespace weir::state
