#pragma once

#include <optional>
#include <vector>

#include "api/setting.h"
#include "operators/expression/expression.h"

namespace weir::operators {

/// The options that every source takes, checked against the fields that it reads.
struct SourceOptions {
  struct EventTime {
    std::size_t field = 0;
    Millis max_out_of_orderness{};
    std::optional<Duration> idle_timeout;
    std::optional<Millis> max_drift;
  };

  static SourceOptions Parse(const Setting& options, Schema read);

  /// The fields that are read, then the computed ones.
  Schema schema;
  std::vector<expression::Expression> computed;
  std::optional<EventTime> event_time;
  std::optional<double> rows_per_second;
  bool skip_bad_rows = false;
};

}  // namespace weir::operators
