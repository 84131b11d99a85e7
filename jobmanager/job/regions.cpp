#include "jobmanager/job/regions.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace weir::jobmanager {
namespace {

void Include(RegionShape& region, const proto::JobGraph& graph, std::uint32_t vertex) {
  region.vertices.push_back(vertex);
  region.end_subtask =
      std::max(region.end_subtask, graph.vertices(static_cast<int>(vertex)).parallelism());
}

}  // namespace

RegionShape WholeJob(const proto::JobGraph& graph) {
  RegionShape region;
  for (int vertex = 0; vertex < graph.vertices_size(); ++vertex) Include(region, graph, vertex);
  return region;
}

std::vector<RegionShape> FindRegions(const proto::JobGraph& graph) {
  // Vertices that are connected get the same label.
  std::vector<std::uint32_t> labels(graph.vertices_size());
  std::iota(labels.begin(), labels.end(), 0);
  std::vector<std::uint32_t> shuffled;
  for (const proto::OperatorNode& node : graph.operators()) {
    for (const proto::Input& input : node.inputs()) {
      for (const proto::Upstream& edge : input.upstreams()) {
        const std::uint32_t from = labels[graph.operators()[edge.operator_index()].vertex()];
        const std::uint32_t to = labels[node.vertex()];
        std::ranges::replace(labels, to, from);
        if (edge.exchange() != proto::FORWARD) shuffled.push_back(node.vertex());
      }
    }
  }
  std::map<std::uint32_t, RegionShape> parts;
  for (std::uint32_t vertex = 0; vertex < labels.size(); ++vertex) {
    Include(parts[labels[vertex]], graph, vertex);
  }

  std::vector<RegionShape> regions;
  for (const auto& [label, part] : parts) {
    // A user's operator may take it that no subtask of an earlier attempt is still at work.
    const bool is_whole =
        !graph.libraries().empty() ||
        std::ranges::count(shuffled, label, [&](std::uint32_t v) { return labels[v]; }) > 0;
    if (is_whole) {
      regions.push_back(part);
      continue;
    }
    for (std::uint32_t i = 0; i < part.end_subtask; ++i)
      regions.push_back({part.vertices, i, i + 1});
  }
  return regions;
}

}  // namespace weir::jobmanager
