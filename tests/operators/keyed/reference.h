#pragma once

#include <optional>
#include <string>
#include <vector>

#include "testing/operator_harness.h"

/// The stateful operators as plainly as they can be written: every window keeps its rows.
namespace weir::testing::reference {

struct Row {
  std::string key;
  std::optional<std::int64_t> number;
  std::optional<std::string> word;
  Timestamp time = 0;
  std::size_t arrival = 0;

  std::string Text() const;
};

/// One thing that happens to an operator.
struct Step {
  enum class Kind { kRows, kWatermark, kClock, kTableRows, kTableEnd };
  Kind kind = Kind::kRows;
  std::vector<Row> rows;
  /// The new watermark, or the new reading of the clock.
  Timestamp time = 0;
};
using Script = std::vector<Step>;

struct Outcome {
  Rows rows;
  Rows late;
};

/// Calls over the fields `n` and `w`, which hold a Row's number and word.
const std::vector<std::string>& AllCalls();

Outcome Aggregate(const Script& script, const std::vector<std::string>& calls, Timestamp ttl);
Outcome Deduplicate(const Script& script, Timestamp ttl);
/// A `slide` of 0 means sessions whose gap is `size`.
Outcome Window(const Script& script, const std::vector<std::string>& calls, Timestamp size,
               Timestamp slide, bool event_time);
/// On key and number.
Outcome Join(const Script& script, bool bounded_table);

}  // namespace weir::testing::reference
