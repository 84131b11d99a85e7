#pragma once

#include <cstddef>

#include "api/blueprint.h"
#include "proto/job_graph.pb.h"

// The limits on a job's size (docs/limits.md). These throw UsageError through `entry`.
namespace weir::plan {

inline constexpr std::size_t kMaxOperators = 1000;
inline constexpr std::size_t kMaxKeyFields = 256;

/// For the fields that an operator's entry declares, before any work is done for each.
void RequireFewFields(const Setting& entry);
void RequireFewFields(const Setting& entry, const Schema& stream);

/// Adds up what the operators of one job come to, as they are planned.
class JobSize {
 public:
  /// Fields that the job's graph repeats: those of an input, or of a state.
  void AddFields(const Setting& entry, std::size_t count);
  /// The tasks of operator `index` and the channels into them, once the chains are formed.
  void AddTasks(const Setting& entry, const proto::JobGraph& graph, int index);

 private:
  std::size_t fields_ = 0;
  std::size_t tasks_ = 0;
  std::size_t channels_per_slot_ = 0;
};

}  // namespace weir::plan
