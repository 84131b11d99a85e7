#include "state/operator_store.h"

#include <algorithm>
#include <iterator>

#include "api/error.h"
#include "state/snapshot/consistency.h"

namespace weir::state {
namespace {

Records ReadOwned(const RestoreSource& source, const proto::Extent& extent, Subtask subtask,
                  bool by_lane) {
  Records all;
  ReadRecords(source.files, extent, all);
  if (!by_lane) return all;

  // Under another max-parallelism a key group means nothing, but equal ones must stay together.
  const auto current = [&](Lane lane) {
    if (IsSplit(lane)) return lane;
    return KeyGroupLane(LaneNumber(lane) * subtask.key_groups / source.key_groups);
  };
  Records owned;
  for (StateItem& item : all.items) {
    item.lane = current(item.lane);
    if (subtask.Owns(item.lane)) owned.items.push_back(std::move(item));
  }
  for (const auto& [rows, resume] : all.rows) {
    std::vector<std::uint32_t> kept;
    BufferBuilder lanes;
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
      const Lane lane = current(rows.lanes()[i]);
      if (!subtask.Owns(lane)) continue;
      kept.push_back(i);
      lanes.AppendValue(lane);
    }
    if (kept.empty()) continue;
    const Batch taken = kept.size() == rows.size() ? rows : rows.Take(kept);
    owned.rows.push_back(
        {Batch(taken.columns(), lanes.Finish(), taken.times_buffer()), kept[0] == 0 ? resume : 0});
  }
  return owned;
}

bool IsSplitState(const proto::OperatorState& state, const std::string& name) {
  return std::ranges::any_of(state.states(), [&](const proto::StateSpec& spec) {
    return spec.name() == name && spec.kind() == static_cast<std::uint32_t>(StateKind::kSplit);
  });
}

}  // namespace

void OperatorSnapshot::Put(std::string_view name, OperatorState state) {
  Records& records = operator_states_[std::string(name)];
  records = {std::move(state.items)};
  for (Batch& rows : state.rows) records.rows.push_back({std::move(rows)});
}

void OperatorSnapshot::RunDeferred() {
  for (const auto& work : std::exchange(deferred_, {})) work();
}

proto::SubtaskState OperatorSnapshot::Write(SnapshotWriter& writer) {
  if (keyed_) std::exchange(keyed_, nullptr)->Write(writer, state_);
  for (const auto& [name, records] : std::exchange(operator_states_, {})) {
    if (records.items.empty() && records.rows.empty()) continue;
    proto::OperatorSection& section = *state_.add_operator_states();
    section.set_name(name);
    *section.mutable_extent() = WriteRecords(writer, records);
  }
  return std::move(state_);
}

void OperatorStore::Restore(const RestoreSource& source, bool reset_watermarks) {
  is_restored_ = true;
  if (!reset_watermarks) watermark_.Restore(source.state, source.key_groups);
  keyed_->Restore(source);
  for (const proto::SubtaskState& old : source.state.subtasks()) {
    for (const proto::OperatorSection& section : old.operator_states()) {
      const bool by_lane = IsSplitState(source.state, section.name());
      Records records = ReadOwned(source, section.extent(), subtask_, by_lane);
      OperatorState& state = restored_[section.name()];
      std::ranges::move(records.items, std::back_inserter(state.items));
      for (QueuedRows& queued : records.rows) state.rows.push_back(std::move(queued.rows));
    }
    for (const proto::InFlightSection& section : old.in_flight()) {
      const proto::InputShape& input = source.state.inputs(static_cast<int>(section.input()));
      Records records = ReadOwned(source, section.extent(), subtask_, !input.broadcast());
      RequireShape(records, input, source.state.id());
      std::ranges::move(records.rows, std::back_inserter(in_flight_[section.input()]));
    }
  }
}

OperatorState OperatorStore::TakeRestored(std::string_view name) {
  return std::exchange(restored_[std::string(name)], {});
}

std::vector<QueuedRows> OperatorStore::TakeInFlight(std::size_t input) {
  return std::exchange(in_flight_[input], {});
}

std::unique_ptr<OperatorSnapshot> OperatorStore::BeginSnapshot(
    Epoch epoch, const std::optional<FreezeRequest>& request) {
  proto::SubtaskState state;
  state.set_index(subtask_.index);
  watermark_.Save(state);
  return std::make_unique<OperatorSnapshot>(epoch, std::move(state),
                                            request ? keyed_->Freeze(*request) : nullptr);
}

}  // namespace weir::state
