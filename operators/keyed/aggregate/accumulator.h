#pragma once

#include <memory>

#include "api/records.h"
#include "operators/keyed/aggregate/aggregation.h"

namespace weir::operators {

/// A window with more values of COUNT(DISTINCT) or LISTAGG than this takes several rounds.
inline constexpr std::size_t kMaxValuesPerRound = 8192;

/// One aggregate's loops over working records. Every Keys here starts with the `key-by` fields.
class Accumulator {
 public:
  /// Row `i` belongs to `keys[i]`, goes into `records[i]`, and arrived as `first_arrival + i`.
  struct Rows {
    const Keys& keys;
    RecordSpan records;
    /// The argument, or no column for `*`.
    const Column& values;
    std::int64_t first_arrival = 0;
  };

  /// Window `i` belongs to `keys[i]`, and is made of the next `width` of `parts`.
  struct Windows {
    const Keys& keys;
    RecordSpan parts;
    std::size_t width = 1;

    RecordSpan PartsOf(std::size_t i) const { return parts.subspan(i * width, width); }
  };

  virtual ~Accumulator() = default;

  virtual void Add(const Rows& rows) = 0;
  /// As Add, and returns the result after each row. The records may borrow from `rows.values`,
  /// and from this accumulator until its next call.
  virtual Column Run(const Rows& rows) = 0;
  /// How many of `rows`, at least one, Run can take without returning much over `limit_bytes`.
  virtual std::size_t RowsThatFit(const Rows& rows, std::size_t /*limit_bytes*/) const {
    return rows.records.size();
  }

  /// Moves the content of each of `from` into the same of `into`, in order.
  virtual void Absorb(const Keys& keys, RecordSpan into, RecordSpan from) = 0;
  virtual Column Results(const Windows& windows) = 0;
  /// How many values outside `parts` Results reads for the window that they make.
  virtual std::size_t ValuesToRead(RecordSpan /*parts*/) const { return 0; }
  /// For one window that has too many: the next Results is of that window, and uses what Gather
  /// has read by then. Meanwhile `key` stays valid, and the window's slices stay as they are.
  virtual void BeginGathering(Key /*key*/, RecordSpan /*parts*/) {}
  /// Reads up to `budget` more of them, and returns how many: 0 once it has all.
  virtual std::size_t Gather(std::size_t /*budget*/) { return 0; }

  /// Turns what `records` own outside themselves into garbage.
  virtual void Discard(const Keys& /*keys*/, RecordSpan /*records*/) {}
  virtual bool HasGarbage() { return false; }
  /// Erases about `budget` pieces of garbage, and returns how many.
  virtual std::size_t CollectGarbage(std::size_t /*budget*/) { return 0; }

  /// As Operator::FetchAhead, for what the calls above read outside the records, which may be
  /// copies. FetchForResults covers Gather too.
  virtual void FetchForAdd(const Keys& /*keys*/, RecordSpan /*records*/, const Batch& /*rows*/) {}
  virtual void FetchForAbsorb(const Windows& /*pairs*/) {}
  virtual void FetchForResults(const Windows& /*windows*/, std::size_t /*budget*/) {}
  virtual void FetchForGarbage(std::size_t /*budget*/) {}
};

/// For an aggregate that lives in the record alone. It borrows `aggregate`.
std::unique_ptr<Accumulator> MakeScalarAccumulator(const Aggregate& aggregate,
                                                   const StateSpec& record);
/// For an aggregate that has `elements`. It borrows `aggregate`.
std::unique_ptr<Accumulator> MakeElementAccumulator(const Aggregate& aggregate,
                                                    const StateSpec& record, Context& context);

}  // namespace weir::operators
