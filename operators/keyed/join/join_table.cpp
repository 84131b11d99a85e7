#include "operators/keyed/join/join_table.h"

#include <algorithm>
#include <array>
#include <utility>
#include "operators/keyed/join/key_columns.h"

namespace weir::operators {
namespace {

/// Debian's Abseil has a string_view of its own.
absl::string_view BytesOf(Key key) { return {key.bytes.data(), key.bytes.size()}; }

}  // namespace

Batch JoinTable::Chunk::LiveRows() const {
  std::vector<std::uint32_t> live;
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    if (!superseded[row]) live.push_back(row);
  }
  return rows.Take(live);
}

void JoinTable::Insert(const Batch& rows) {
  std::vector<std::uint32_t> keyed;
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    const auto is_null = [&](std::size_t field) { return rows.column(field).IsNull(row); };
    if (std::ranges::none_of(key_, is_null)) keyed.push_back(row);
  }
  if (keyed.empty()) return;
  // One lane, because a restore keeps order only within a lane.
  const Batch untimed(rows.columns(), RepeatLane(Lane{}, rows.size()));
  for (const Chunks::iterator sparse : Append(untimed.Take(keyed))) Rewrite({&sparse, 1});
  while (chunks_.size() >= 2) {
    const std::array last_two = {std::prev(chunks_.end(), 2), std::prev(chunks_.end())};
    if (!ShouldMerge(last_two[0]->rows, last_two[1]->rows)) break;
    Rewrite(last_two);
  }
}

std::vector<JoinTable::Chunks::iterator> JoinTable::Append(Batch rows) {
  AssignKeys(keys_, rows, key_);
  const auto chunk =
      chunks_.insert(chunks_.end(), {std::move(rows), std::vector<bool>(keys_.size())});
  std::vector<Chunks::iterator> sparse;
  for (std::uint32_t row = 0; row < keys_.size(); ++row) {
    const auto [entry, is_new] = index_.try_emplace(BytesOf(keys_[row]), Place{chunk, row});
    if (is_new) continue;
    const Place old = std::exchange(entry->second, {chunk, row});
    const bool was_sparse = old.chunk->IsSparse();
    old.chunk->superseded[old.row] = true;
    ++old.chunk->superseded_count;
    if (!was_sparse && old.chunk->IsSparse()) sparse.push_back(old.chunk);
  }
  return sparse;
}

void JoinTable::Rewrite(std::span<const Chunks::iterator> chunks) {
  std::vector<Batch> parts;
  for (const auto chunk : chunks) parts.push_back(chunk->LiveRows());
  // This supersedes rows of `chunks` alone.
  if (Batch live = Batch::Concat(parts); !live.empty()) Append(std::move(live));
  for (const auto chunk : chunks) chunks_.erase(chunk);
}

std::vector<Column> JoinTable::Lookup(const Keys& keys, std::size_t limit_bytes) const {
  std::vector<ColumnBuilder> builders;
  for (const Field& field : schema_) builders.emplace_back(field.type).Reserve(keys.size());
  for (std::size_t i = 0, size_bytes = 0; i < keys.size() && size_bytes < limit_bytes; ++i) {
    const auto entry = index_.find(BytesOf(keys[i]));
    size_bytes = 0;
    for (std::size_t field = 0; field < builders.size(); ++field) {
      if (entry == index_.end()) {
        builders[field].AppendNull();
      } else {
        builders[field].AppendFrom(entry->second.chunk->rows.column(field), entry->second.row);
      }
      size_bytes += builders[field].size_bytes();
    }
  }
  std::vector<Column> columns;
  columns.reserve(builders.size());
  for (ColumnBuilder& builder : builders) columns.push_back(builder.Finish());
  return columns;
}

std::vector<Batch> JoinTable::Rows() const {
  std::vector<Batch> rows;
  rows.reserve(chunks_.size());
  for (const Chunk& chunk : chunks_) rows.push_back(chunk.rows);
  return rows;
}

}  // namespace weir::operators
