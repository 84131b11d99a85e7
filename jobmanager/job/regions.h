#pragma once

#include <cstdint>
#include <vector>

#include "proto/job_graph.pb.h"

namespace weir::jobmanager {

/// Tasks that can restart without the others: these subtasks of each of these vertices.
struct RegionShape {
  std::vector<std::uint32_t> vertices;
  std::uint32_t first_subtask = 0;
  std::uint32_t end_subtask = 0;

  bool operator==(const RegionShape&) const = default;
};

/// Splits the job wherever no row can pass. Each task is in one region.
std::vector<RegionShape> FindRegions(const proto::JobGraph& graph);
RegionShape WholeJob(const proto::JobGraph& graph);

}  // namespace weir::jobmanager
