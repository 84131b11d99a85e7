#include "state/snapshot/assignment.h"

#include <algorithm>

#include "api/state.h"
#include "state/storage/blocks.h"

namespace weir::state {
namespace {

template <typename Section, typename Needed>
void CopyIf(const google::protobuf::RepeatedPtrField<Section>& from,
            google::protobuf::RepeatedPtrField<Section>& to, Needed needed) {
  for (const Section& section : from) {
    if (needed(section)) *to.Add() = section;
  }
}

/// The sections of the subtask `old` that may hold something for `now`.
proto::SubtaskState Select(const proto::OperatorState& stored, const proto::SubtaskState& state,
                           const proto::OperatorNode& node, Subtask old, Subtask now) {
  const bool regrouped = old.key_groups != now.key_groups;
  const bool shares_lanes =
      regrouped || old.parallelism != now.parallelism || old.index == now.index;
  const bool shares_keys = regrouped || (old.first_key_group() < now.end_key_group() &&
                                         now.first_key_group() < old.end_key_group());
  // Broadcast state and the broadcast rows not yet applied to it must come from the same subtask.
  const bool is_twin = old.index == now.index % old.parallelism;

  proto::SubtaskState selected;
  selected.set_index(old.index);
  selected.set_watermark(state.watermark());
  if (shares_lanes) *selected.mutable_earlier_watermarks() = state.earlier_watermarks();
  if (shares_keys) {
    *selected.mutable_keyed() = state.keyed();
    *selected.mutable_native_files() = state.native_files();
  }
  CopyIf(state.operator_states(), *selected.mutable_operator_states(), [&](const auto& section) {
    const auto spec = std::ranges::find(node.states(), section.name(), &proto::StateSpec::name);
    if (spec == node.states().end()) return false;
    const auto kind = static_cast<StateKind>(spec->kind());
    return kind == StateKind::kUnion || (kind == StateKind::kSplit ? shares_lanes : is_twin);
  });
  CopyIf(state.in_flight(), *selected.mutable_in_flight(), [&](const auto& section) {
    return stored.inputs(static_cast<int>(section.input())).broadcast() ? is_twin : shares_lanes;
  });
  return selected;
}

}  // namespace

DroppedInFlight DropInFlight(proto::Metadata& metadata) {
  DroppedInFlight dropped;
  for (proto::OperatorState& state : *metadata.mutable_operators()) {
    for (proto::SubtaskState& subtask : *state.mutable_subtasks()) {
      for (const proto::InFlightSection& section : subtask.in_flight()) {
        dropped.rows += section.rows();
        dropped.size_bytes += SizeOf(section.extent());
      }
      subtask.clear_in_flight();
    }
  }
  return dropped;
}

proto::TaskRestore AssignState(const StoredSnapshot& snapshot, const proto::JobGraph& graph,
                               std::uint32_t vertex, std::uint32_t subtask) {
  const proto::Vertex& chain = graph.vertices(static_cast<int>(vertex));
  const Subtask now{subtask, chain.parallelism(), graph.max_parallelism()};
  const auto& operators = snapshot.metadata.operators();

  proto::TaskRestore restore;
  restore.set_vertex(vertex);
  restore.set_subtask(subtask);
  for (const std::uint32_t index : chain.operators()) {
    const proto::OperatorNode& node = graph.operators(static_cast<int>(index));
    const auto stored = std::ranges::find(operators, node.id(), &proto::OperatorState::id);
    if (stored == operators.end()) continue;
    proto::OperatorState& assigned = *restore.add_operators();
    assigned.set_id(stored->id());
    assigned.set_parallelism(stored->parallelism());
    *assigned.mutable_states() = stored->states();
    *assigned.mutable_inputs() = stored->inputs();
    for (const proto::SubtaskState& state : stored->subtasks()) {
      const Subtask old{state.index(), stored->parallelism(), snapshot.metadata.max_parallelism()};
      *assigned.add_subtasks() =
          WithAbsolutePaths(snapshot, Select(*stored, state, node, old, now));
    }
  }
  return restore;
}

}  // namespace weir::state
