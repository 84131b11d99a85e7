#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "api/state.h"

namespace weir::operators {

/// The stored form of a source's splits: a row each, in a few shared batches, so that a copy costs
/// little however many splits have ended.
class SplitLog {
 public:
  static constexpr std::string_view kStateName = "splits";

  struct Entry {
    Lane lane{};
    Timestamp watermark = kMinTimestamp;
    std::string_view position;
  };

  static StateSpec Spec(std::string signature);
  static void ForEach(const OperatorState& state, const std::function<void(const Entry&)>& visit);

  void Append(const Entry& entry);
  OperatorState ToState() const { return {.rows = batches_}; }

 private:
  std::vector<Batch> batches_;
};

}  // namespace weir::operators
