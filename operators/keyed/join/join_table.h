#pragma once

#include <absl/container/flat_hash_map.h>

#include <list>
#include <string>
#include <vector>

#include "api/batch.h"
#include "api/keys.h"

namespace weir::operators {

/// Stored batches are merged until they are this large, so a snapshot of many rows lists few.
inline constexpr std::size_t kChunkBytes = 256 << 10;

/// Whether to merge a stored batch with the one after it. Waiting until they are of similar size
/// copies a row only a logarithmic number of times.
inline bool ShouldMerge(const Batch& earlier, const Batch& later) {
  return earlier.size_bytes() < kChunkBytes && earlier.size_bytes() <= 2 * later.size_bytes();
}

/// The newest row for each key of a table, held in immutable batches that snapshots share.
class JoinTable {
 public:
  /// `key` holds positions in `schema`.
  JoinTable(Schema schema, std::vector<std::size_t> key)
      : schema_(std::move(schema)), key_(std::move(key)) {}

  /// Copies `rows`, other than those with a NULL in the key.
  void Insert(const Batch& rows);

  /// The table's fields for each of `keys`, or NULLs. Stops early, though not before the first key,
  /// once they hold `limit_bytes`.
  std::vector<Column> Lookup(const Keys& keys, std::size_t limit_bytes) const;

  /// Inserting these in order makes the same table. At most half of their rows are superseded.
  std::vector<Batch> Rows() const;

 private:
  struct Chunk {
    Batch rows;
    std::vector<bool> superseded;
    std::size_t superseded_count = 0;

    bool IsSparse() const { return 2 * superseded_count > rows.size(); }
    Batch LiveRows() const;
  };
  using Chunks = std::list<Chunk>;

  struct Place {
    Chunks::iterator chunk;
    std::uint32_t row = 0;
  };

  /// Makes `rows` the newest chunk. Returns the chunks that this made sparse.
  std::vector<Chunks::iterator> Append(Batch rows);
  /// Replaces `chunks` with one new chunk of their live rows.
  void Rewrite(std::span<const Chunks::iterator> chunks);

  const Schema schema_;
  const std::vector<std::size_t> key_;
  Chunks chunks_;  // Oldest first.
  absl::flat_hash_map<std::string, Place> index_;
  Keys keys_;
};

}  // namespace weir::operators
