#pragma once

#include "testing/operator_harness.h"

namespace weir::testing {

/// Lets a test look into, and mislead, the live operators of a Probed definition.
struct Probe {
  static Blueprint Wrap(Blueprint blueprint);
  /// Keyed records in all their states, plus 1 for each set of timers that is not empty.
  static std::size_t StateEntries();
  /// As after a rescale: their subtasks are back at `watermark`, but their lanes are not.
  static void HoldSubtasksAt(Timestamp watermark);
};

template <DefineOperator kDefine>
Blueprint Probed(const Definition& definition) {
  return Probe::Wrap(kDefine(definition));
}

}  // namespace weir::testing
