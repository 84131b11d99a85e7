#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/source.h"
#include "operators/connectors/source/empty_fields.h"
#include "operators/connectors/source/source_options.h"

namespace weir::operators {

/// Gathers what a source's splits give in one slice: adds computed fields and event time, and sets
/// bad rows aside or fails on them.
///
/// Ownership: held by the source's operator. Threading: the task's thread.
class SourceOutput {
 public:
  /// Of the side output `errors`.
  static Schema ErrorSchema();

  SourceOutput(const SourceOptions& options, std::string position_name, Context& context);

  /// `rows` are the latest that `split` read. Returns the highest event time among those that are
  /// kept, or kMinTimestamp.
  Timestamp Add(const Split& split, SplitRows rows);
  /// The event time of the first of `rows` that Add would keep. Nothing is emitted or counted.
  std::optional<Timestamp> FirstTime(SplitRows rows) const;
  std::size_t size_bytes() const { return size_bytes_; }
  /// Emits all that was added, as one batch.
  void Flush(Output& output);

 private:
  Timestamp AddGood(const Split& split, const Batch& rows, std::size_t first_row);
  Batch Complete(Batch rows) const;
  void Reject(const BadRow& row, Lane lane);

  const SourceOptions& options_;
  std::string position_name_;
  Counter& skipped_;
  std::vector<Batch> good_;
  std::vector<ColumnBuilder> errors_;
  BufferBuilder error_lanes_;
  std::size_t size_bytes_ = 0;
  EmptyFields empty_fields_;
};

}  // namespace weir::operators
