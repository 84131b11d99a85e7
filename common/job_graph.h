#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/state.h"
#include "proto/job_graph.pb.h"

// Questions about a job's graph that both daemons ask.
namespace weir {

/// Such as `totals -> out (1/2)`.
std::string TaskName(const proto::Vertex& vertex, std::uint32_t subtask);

/// The operator's keyed states and timers, which are those that a state backend holds.
std::vector<StateSpec> KeyedStatesOf(const proto::OperatorNode& node);

}  // namespace weir
