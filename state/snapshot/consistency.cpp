#include "state/snapshot/consistency.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "api/error.h"
#include "api/lane.h"

namespace weir::state {
namespace {

std::string_view FaultOf(const proto::SubtaskState& subtask, const proto::OperatorState& owner,
                         std::uint32_t key_groups) {
  for (const proto::InFlightSection& section : subtask.in_flight()) {
    if (std::cmp_greater_equal(section.input(), owner.inputs_size())) {
      return "in-flight rows for an input that it lacks";
    }
  }
  for (const proto::LaneWatermarks& earlier : subtask.earlier_watermarks()) {
    if (std::cmp_greater(earlier.by_subtask_size(), kMaxKeyGroups)) return "too many watermarks";
  }
  for (const proto::NativeFile& file : subtask.native_files()) {
    if (file.first_key_group() > file.end_key_group() || file.end_key_group() > key_groups) {
      return "a file for key groups that do not exist";
    }
  }
  return "";
}

std::string_view FaultOf(const proto::OperatorState& state, std::uint32_t key_groups) {
  if (state.parallelism() == 0 || state.parallelism() > key_groups) {
    return "an impossible parallelism";
  }
  if (std::cmp_not_equal(state.subtasks_size(), state.parallelism())) {
    return "more or fewer subtasks than its parallelism";
  }
  std::set<std::string_view> names;
  for (const proto::StateSpec& spec : state.states()) {
    if (!names.insert(spec.name()).second) return "two states of one name";
  }
  for (int index = 0; index < state.subtasks_size(); ++index) {
    const proto::SubtaskState& subtask = state.subtasks(index);
    if (std::cmp_not_equal(subtask.index(), index)) return "its subtasks out of order";
    if (const auto fault = FaultOf(subtask, state, key_groups); !fault.empty()) return fault;
  }
  return "";
}

}  // namespace

void RequireConsistent(const proto::Metadata& metadata, std::string_view path) {
  const auto refuse = [&](std::string_view problem) {
    throw PermanentError(fmt::format("cannot read {}: it is malformed: {}", path, problem));
  };
  if (metadata.max_parallelism() > kMaxKeyGroups) refuse("its max-parallelism is impossible");
  std::set<std::string_view> ids;
  for (const proto::OperatorState& state : metadata.operators()) {
    if (!ids.insert(state.id()).second) {
      refuse(fmt::format("operator '{}' occurs twice", state.id()));
    }
    const std::string_view fault = FaultOf(state, metadata.max_parallelism());
    if (!fault.empty()) refuse(fmt::format("operator '{}' has {}", state.id(), fault));
  }
}

void RequireShape(const Records& records, const proto::InputShape& shape, std::string_view id) {
  const auto type_of = [](const Column& column) {
    return static_cast<std::uint32_t>(column.type());
  };
  for (const QueuedRows& queued : records.rows) {
    const Batch& rows = queued.rows;
    if (!std::ranges::equal(rows.columns(), shape.schema(), {}, type_of, &proto::Field::type) ||
        (shape.has_event_time() && rows.times().size() != rows.size())) {
      throw PermanentError(fmt::format(
          "the stored rows of operator '{}' lack the fields that the snapshot declares", id));
    }
  }
}

}  // namespace weir::state
