#pragma once

#include <string>
#include <vector>

#include "plan/descriptor.h"
#include "proto/job_graph.pb.h"

namespace weir::plan {

/// Checks the operators and their wiring, and forms the chains. Its only I/O is to load the job's
/// libraries from `store`. The graph's `config` is the descriptor's over `cluster`. To rescale,
/// plan again after SetParallelism.
proto::JobGraph Plan(const Descriptor& descriptor, const config::Configuration& cluster,
                     LibraryStore* store = nullptr);

/// A line for each setting in the graph's `config` that another setting, or its absence, defeats.
std::vector<std::string> DefeatedSettings(const proto::JobGraph& graph);

/// What `weir check` prints: each chain's operators, with their inputs, exchanges and schemas.
std::string Explain(const proto::JobGraph& graph, LibraryStore* store = nullptr);

}  // namespace weir::plan
