#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/key_by.h"
#include "operators/expression/expression.h"

namespace weir::operators {

enum class Function { kCount, kSum, kAvg, kMin, kMax, kFirst, kLast, kListAgg, kCountDistinct };

/// One checked entry of `aggregates`.
struct Aggregate {
  /// Throws PermanentError if a LISTAGG's text may not be that long.
  void RequireTextFits(std::size_t size_bytes) const;

  std::string name;
  std::string text;  ///< As written.
  Function function = Function::kCount;
  std::optional<expression::Expression> argument;
  std::string separator;
  Type type = Type::kBigInt;  ///< Of the result.

  /// Its fields in the record: a value, and then, for all but COUNT, a mark that is 0 until the
  /// first value that is not NULL. With `elements` they are a collection's size and id.
  std::vector<StateField> fields;
  /// The states of its ElementStore, if it keeps each of its values.
  std::vector<StateSpec> elements;
};

/// An operator's `aggregates`, and the state that they need.
struct Aggregation {
  /// The name of the HighWaterMark that numbers rows as they arrive.
  static constexpr std::string_view kArrivals = "arrivals";

  /// Whether there is a result after every row, or one for a window at its end.
  enum class Results { kRunning, kFinal };

  /// Adds the accumulators to `record_state`, and the results to `output`. Throws UsageError.
  Aggregation(const Setting& entries, const Schema& input, KeyBy keyed_by, Results results,
              StateSpec record_state, Schema& output);

  bool NeedsArrivals() const;
  std::vector<StateSpec> States() const;

  KeyBy key_by;
  StateSpec record;
  std::vector<Aggregate> aggregates;
};

}  // namespace weir::operators
