#include "jobmanager/checkpoint/pending_checkpoint.h"

#include <fmt/core.h>
#include "common/job_graph.h"

namespace weir::jobmanager {

PendingCheckpoint::PendingCheckpoint(const std::string& job_id, const proto::JobGraph& graph,
                                     const proto::Trigger& trigger, bool drained)
    : graph_(graph),
      snapshot_(std::make_shared<state::StoredSnapshot>(
          state::StoredSnapshot{trigger.directory(), state::DescribeJob(graph)})) {
  proto::Metadata& metadata = snapshot_->metadata;
  metadata.set_job_id(job_id);
  metadata.set_checkpoint_id(trigger.checkpoint_id());
  metadata.set_kind(trigger.kind());
  metadata.set_trigger_time(trigger.trigger_time());
  metadata.set_drained(drained);
  for (int vertex = 0; vertex < graph.vertices_size(); ++vertex) {
    for (std::uint32_t subtask = 0; subtask < graph.vertices(vertex).parallelism(); ++subtask) {
      awaited_.emplace(vertex, subtask);
    }
  }
}

PendingCheckpoint::Receipt PendingCheckpoint::Add(const proto::Acknowledge& acknowledge) {
  const auto vertex = static_cast<int>(acknowledge.task().vertex());
  const auto subtask = static_cast<int>(acknowledge.task().subtask());
  if (!awaited_.contains({vertex, subtask})) return Receipt::kRepeated;
  const auto& chain = graph_.vertices(vertex).operators();
  if (acknowledge.operators_size() != chain.size()) return Receipt::kMalformed;
  awaited_.erase({vertex, subtask});
  for (int position = 0; position < chain.size(); ++position) {
    auto& state = *snapshot_->metadata.mutable_operators(static_cast<int>(chain[position]));
    *state.mutable_subtasks(subtask) = acknowledge.operators(position);
    state.mutable_subtasks(subtask)->set_index(subtask);
  }
  return Receipt::kAccepted;
}

std::string PendingCheckpoint::DescribeAwaited() const {
  const auto [index, subtask] = *awaited_.begin();
  const proto::Vertex& vertex = graph_.vertices(index);
  const std::string first = TaskName(vertex, subtask);
  return awaited_.size() == 1 ? first
                              : fmt::format("{} tasks, among them {}", awaited_.size(), first);
}

}  // namespace weir::jobmanager
