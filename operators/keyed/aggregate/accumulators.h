#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "operators/keyed/aggregate/accumulator.h"
#include "operators/keyed/high_water_mark.h"

namespace weir::operators {

/// All of one subtask's aggregates. Each call is Accumulator's, on every aggregate in turn.
class Accumulators {
 public:
  /// Borrows `aggregation`.
  Accumulators(const Aggregation& aggregation, Context& context);

  /// These two are given what `records.Open(keys)` returned, and close it.
  void Add(const Batch& rows, const Keys& keys, RecordSpan opened, Records& records);
  /// Returns the rows that it took, each followed by its results: all of them, or if the results
  /// are long texts then the first few.
  Batch Run(const Batch& rows, const Keys& keys, RecordSpan opened, Records& records);

  void Absorb(const Keys& keys, RecordSpan into, RecordSpan from);
  void AppendResults(const Accumulator::Windows& windows, std::vector<Column>& columns);
  /// If not, ValuesToRead is always 0.
  bool HasElements() const;
  std::size_t ValuesToRead(RecordSpan parts) const;
  void BeginGathering(Key key, RecordSpan parts);
  std::size_t Gather(std::size_t budget);

  void Discard(const Keys& keys, RecordSpan records);
  bool HasGarbage();
  std::size_t CollectGarbage(std::size_t budget);

  /// `keys` are those of `rows`. It names their records too.
  void FetchForAdd(const Batch& rows, const Keys& keys, Records& records);
  void FetchForAbsorb(const Accumulator::Windows& pairs);
  void FetchForResults(const Accumulator::Windows& windows, std::size_t budget);
  void FetchForGarbage(std::size_t budget);

  void Save(Snapshot& snapshot) const;

 private:
  std::vector<Column> ArgumentsOf(const Batch& rows) const;
  /// Returns the arrival of the first of them.
  std::int64_t Number(std::size_t rows);

  const Aggregation& aggregation_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  std::optional<HighWaterMark> arrivals_;
};

}  // namespace weir::operators
