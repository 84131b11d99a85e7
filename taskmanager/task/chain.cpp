#include "taskmanager/task/chain.h"

#include <algorithm>

#include "api/error.h"

namespace weir::taskmanager {

Chain::Chain(const TaskEnvironment& environment, InputGate& gate, JobLink& job,
             TaskChangelog& changelog, TaskMetrics& metrics)
    : job_(job),
      changelog_(changelog),
      buffer_timeout_(environment.deployment->network.buffer_timeout) {
  for (const std::uint32_t index : environment.vertex().operators()) {
    stages_.emplace_back(environment, environment.graph().operators(static_cast<int>(index)),
                         stages_.empty() ? &gate : nullptr, job, changelog,
                         metrics.operators[stages_.size()]);
  }
  Wire(environment, metrics);
  for (Stage& stage : stages_) stage.Open();
}

void Chain::Wire(const TaskEnvironment& environment, TaskMetrics& metrics) {
  const auto& members = environment.vertex().operators();
  const auto stage_of = [&](std::uint32_t index) -> Stage& {
    return stages_.at(
        static_cast<std::size_t>(std::ranges::find(members, index) - members.begin()));
  };
  for (int i = 1; i < members.size(); ++i) {
    const auto& node = environment.graph().operators(static_cast<int>(members[i]));
    const proto::Upstream& upstream = node.inputs(0).upstreams(0);
    stage_of(upstream.operator_index()).Feed(stage_of(members[i]), upstream.side_output());
  }
  const Deployment& deployment = *environment.deployment;
  for (const Edge& edge : deployment.edges) {
    if (edge.from_vertex != environment.address.vertex) continue;
    writers_.emplace_back(
        edge, deployment.attempt, environment.subtask(), deployment.links, deployment.network,
        EdgeWriter::Totals{metrics.records_out, metrics.bytes_out, metrics.frames_out});
    stage_of(edge.from_operator).Feed(writers_.back(), edge.side_output);
  }
}

void Chain::OnCredit(const Envelope& envelope) {
  const auto writer = std::ranges::find(writers_, envelope.edge, &EdgeWriter::edge);
  if (writer == writers_.end()) throw Error("credit arrived for an edge that the task lacks");
  writer->OnCredit(envelope.from_subtask, envelope.credit_bytes);
}

bool Chain::Settle(Instant now) {
  bool changed = false;
  for (Stage& stage : stages_) changed |= stage.Settle(now);
  return changed;
}

Activity Chain::RunSlice(bool draining) {
  Activity activity = Activity::kIdle;
  awaits_state_ = false;
  for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
    const bool state_has_room = stage->MakeRoomForState();
    if (!stage->HasWork(draining)) continue;
    activity = Activity::kBackpressured;
    awaits_state_ |= !state_has_room;
    const std::size_t room_bytes = state_has_room && job_.HasRoom() ? stage->RoomBytes() : 0;
    if (room_bytes == 0) continue;
    stage->RunSlice(room_bytes);
    return Activity::kBusy;
  }
  return awaits_state_ && changelog_.IsFull() ? Activity::kHeldByLog : activity;
}

Instant Chain::WakeAt(Activity activity) {
  Instant wake_at = kNever;
  for (Stage& stage : stages_) {
    if (activity == Activity::kIdle || (job_.HasRoom() && stage.RoomBytes() > 0)) {
      wake_at = std::min(wake_at, stage.WakeAt());
    }
  }
  return wake_at;
}

bool Chain::IsDrained() const { return std::ranges::all_of(stages_, &Stage::IsDrained); }

bool Chain::HasEnded() const { return std::ranges::all_of(stages_, &Stage::has_ended); }

void Chain::Flush() {
  for (EdgeWriter& writer : writers_) writer.Flush();
  pending_since_.reset();
}

void Chain::FlushIfDue(Instant now) {
  if (!buffer_timeout_ || std::ranges::none_of(writers_, &EdgeWriter::has_pending)) {
    return pending_since_.reset();
  }
  pending_since_ = pending_since_.value_or(now);
  if (now - *pending_since_ >= *buffer_timeout_) Flush();
}

void Chain::Send(const Barrier& barrier) {
  for (EdgeWriter& writer : writers_) writer.Write(barrier);
}

}  // namespace weir::taskmanager
