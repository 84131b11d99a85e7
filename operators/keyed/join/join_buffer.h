#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/key_by.h"
#include "api/operator.h"
#include "operators/keyed/join/row_codec.h"

namespace weir::operators {

/// One side of an interval join: its rows, for as long as a row of the other side may seek them.
///
/// Time is cut into buckets as long as the interval, so a search reads two of a key's buckets
/// however long its history. A bucket is a record of totals, a record per row, and one timer.
/// Threading: the task's thread.
class JoinBuffer {
 public:
  struct Shape {
    /// Starts the names of its states.
    std::string name;
    Schema schema;
    /// A row at `t` seeks those from `t + earliest` to `t + latest`.
    Timestamp earliest = 0;
    Timestamp latest = 0;

    std::vector<StateSpec> States(const KeyBy& key_by) const;
  };

  /// A place among one key's rows. The default is before them all.
  struct Place {
    Timestamp bucket = kMinTimestamp;
    std::int64_t position = 0;
  };

  /// Rows of the other side. All three have an element for each.
  struct Seekers {
    const Keys& keys;
    std::span<const Timestamp> times;
    /// What each adds to the size of a pair.
    std::span<const std::size_t> sizes_bytes;
  };

  /// What a search may look at. It looks at one row at least.
  struct Limit {
    std::size_t rows = 0;
    std::size_t bytes = 0;
  };

  struct Matches {
    /// How many seekers were served. If 0, the first was served up to `rest`.
    std::size_t finished = 0;
    Place rest;
    std::size_t examined = 0;
    /// For each pair: its seeker, and the stored row, which lasts until this buffer changes.
    std::vector<std::uint32_t> seekers;
    std::vector<std::string_view> records;
  };

  JoinBuffer(Shape shape, Context& context);

  const RowCodec& codec() const { return codec_; }

  /// Stores rows under their `keys`. Returns the place of the last.
  Place Add(const Keys& keys, const Batch& rows);
  /// A row that was added and has not expired.
  Batch Get(Key key, Place place);
  /// Serves seekers in order, the first of them from `start`. The result lasts until the next call.
  const Matches& Search(const Seekers& seekers, Place start, Limit limit);

  /// As Operator::FetchAhead, for Add and for Search.
  void FetchForAdd(const Keys& keys, std::span<const Timestamp> times);
  void FetchForSearch(const Seekers& seekers, Limit limit);

  bool HasExpired(Timestamp watermark);
  /// Erases about `budget` rows that nothing after `watermark` can seek. Returns the work done.
  std::size_t Expire(Timestamp watermark, std::size_t budget);

 private:
  void NameOwnBuckets(const Keys& keys, std::span<const Timestamp> times);
  void NameSoughtBuckets(const Seekers& seekers);
  void NameCandidates(const Seekers& seekers, Place start, Limit limit);
  Timestamp ExpiryOf(Timestamp time) const;

  const Shape shape_;
  const Timestamp width_;
  RowCodec codec_;
  KeyedState& buckets_;
  KeyedState& rows_;
  Timers& expiries_;

  Keys bucket_keys_;
  Keys row_keys_;
  Keys timer_keys_;
  std::vector<Timestamp> timer_times_;
  std::vector<char*> opened_;
  std::vector<std::string_view> totals_;
  Matches matches_;
};

}  // namespace weir::operators
