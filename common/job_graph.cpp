#include "common/job_graph.h"

#include <fmt/core.h>

#include "common/graph_codec.h"

namespace weir {

std::string TaskName(const proto::Vertex& vertex, std::uint32_t subtask) {
  return fmt::format("{} ({}/{})", vertex.name(), subtask + 1, vertex.parallelism());
}

std::vector<StateSpec> KeyedStatesOf(const proto::OperatorNode& node) {
  std::vector<StateSpec> specs;
  for (const proto::StateSpec& message : node.states()) {
    StateSpec spec = FromProto(message);
    if (spec.kind == StateKind::kKeyed || spec.kind == StateKind::kTimers) {
      specs.push_back(std::move(spec));
    }
  }
  return specs;
}

}  // namespace weir
