#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "common/config/keys.h"
#include "common/graph_codec.h"
#include "common/library/factories.h"
#include "common/library/library_store.h"
#include "operators/catalog.h"
#include "plan/plan.h"

namespace weir::plan {
namespace {

std::string DescribeStream(const StreamType& stream) {
  return fmt::format("{}, {}{}", Describe(stream.schema), stream.bounded ? "bounded" : "unbounded",
                     stream.has_event_time ? ", with event time" : "");
}

std::string DescribeExchange(const proto::Input& input, proto::Exchange exchange) {
  if (exchange != proto::HASH) return absl::AsciiStrToLower(proto::Exchange_Name(exchange));
  std::vector<std::string_view> names;
  for (const int index : input.key_by()) names.push_back(input.schema(index).name());
  return fmt::format("hash by {}", fmt::join(names, ", "));
}

std::string DescribeOperator(const proto::JobGraph& graph, const proto::OperatorNode& node,
                             const std::vector<Blueprint>& blueprints, const Blueprint& own) {
  std::string text = fmt::format("  {}: {}\n", node.id(), node.type());
  const bool has_sides = node.inputs_size() > 1 && !node.inputs(1).key_by().empty();
  std::string_view role = has_sides ? "left" : "reads";
  for (const proto::Input& input : node.inputs()) {
    for (const proto::Upstream& upstream : input.upstreams()) {
      const auto index = static_cast<int>(upstream.operator_index());
      const std::uint32_t side = upstream.side_output();
      const bool chained = graph.operators(index).vertex() == node.vertex();
      text += fmt::format("    {} {}{}: {}\n", role, graph.operators(index).id(),
                          side > 0 ? "." + blueprints[index].SideOutputs()[side - 1].name : "",
                          chained ? "chained" : DescribeExchange(input, upstream.exchange()));
    }
    role = has_sides ? "right" : "table";
  }
  if (own.output) text += fmt::format("    emits {}\n", DescribeStream(*own.output));
  for (const SideOutput& side : own.SideOutputs()) {
    text += fmt::format("    offers {}.{} {}\n", node.id(), side.name, Describe(side.type.schema));
  }
  return text;
}

}  // namespace

std::string Explain(const proto::JobGraph& graph, LibraryStore* store) {
  Registry libraries;
  for (const proto::Library& library : graph.libraries()) {
    store->Load(library.name(), library.sha256(), libraries);
  }
  const Setting config = AsSetting(config::FromEntries(graph.config()));
  std::vector<Blueprint> blueprints;
  for (const proto::OperatorNode& node : graph.operators()) {
    Definition definition = FromProto(node);
    if (libraries.types().contains(node.type())) definition.config = config;
    blueprints.push_back(operators::Define(node.type(), definition, libraries));
  }
  std::string text =
      fmt::format("Job {}, max-parallelism {}\n", graph.name(), graph.max_parallelism());
  for (const proto::Vertex& vertex : graph.vertices()) {
    text += fmt::format("\nChain {}, parallelism {}\n", vertex.name(), vertex.parallelism());
    for (const int index : vertex.operators()) {
      text += DescribeOperator(graph, graph.operators(index), blueprints, blueprints[index]);
    }
  }
  return text;
}

}  // namespace weir::plan
