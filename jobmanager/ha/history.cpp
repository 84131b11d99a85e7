#include "jobmanager/ha/history.h"

#include <map>

#include "jobmanager/diagnosis/diagnosis.h"

namespace weir::jobmanager {
namespace {

proto::PastCheckpoint DescribeCheckpoint(const CheckpointRecord& record,
                                         const proto::JobGraph& graph) {
  proto::PastCheckpoint past;
  *past.mutable_trigger() = record.trigger;
  past.set_status(static_cast<proto::PastCheckpoint::Status>(record.status));
  past.set_ended_at(record.ended_at);
  past.set_failure(record.failure);
  const Diagnosis* diagnosis = record.diagnosis.get();
  if (diagnosis != nullptr) {
    past.set_diagnosis(diagnosis->summary);
    past.set_slow(diagnosis->slow);
    for (const std::string& finding : diagnosis->findings) past.add_findings(finding);
  }
  for (int index = 0; const VertexRecord& vertex : record.vertices) {
    proto::PastCheckpoint::Vertex& stored = *past.add_vertices();
    stored.set_id(vertex.id);
    stored.set_name(diagnosis != nullptr ? diagnosis->vertex_names.at(index)
                                         : graph.vertices(index).name());
    ++index;
    for (const auto& subtask : vertex.subtasks) {
      proto::PastCheckpoint::Subtask& measured = *stored.add_subtasks();
      if (!subtask) continue;
      measured.set_acknowledged_at(subtask->acknowledged_at);
      *measured.mutable_stats() = subtask->stats;
    }
  }
  return past;
}

/// The tasks' reports are gone, so the diagnosis has its words and timelines, and no more.
CheckpointStatistics::Record RecallCheckpoint(const proto::PastCheckpoint& past, Timestamp end) {
  auto record = std::make_shared<CheckpointRecord>();
  record->trigger = past.trigger();
  Diagnosis diagnosis;
  diagnosis.duration_ms = std::max<Timestamp>(end - past.trigger().trigger_time(), 0);
  diagnosis.slow = past.slow();
  diagnosis.summary = past.diagnosis().empty() ? "It was in progress when the JobManager changed."
                                               : past.diagnosis();
  diagnosis.findings.assign(past.findings().begin(), past.findings().end());
  for (const proto::PastCheckpoint::Vertex& stored : past.vertices()) {
    VertexRecord& vertex = record->vertices.emplace_back(VertexRecord{.id = stored.id()});
    diagnosis.vertex_names.push_back(stored.name());
    auto& timelines = diagnosis.path.timelines.emplace_back();
    for (const proto::PastCheckpoint::Subtask& measured : stored.subtasks()) {
      auto& subtask = vertex.subtasks.emplace_back();
      if (measured.has_stats()) subtask = {measured.acknowledged_at(), measured.stats()};
      timelines.push_back(subtask ? Timeline::Of(*subtask, past.trigger().trigger_time())
                                  : Timeline{.pending = proto::CheckpointProgress::TRAVEL});
    }
  }
  record->diagnosis = std::make_shared<const Diagnosis>(std::move(diagnosis));
  return record;
}

}  // namespace

proto::CheckpointHistory DescribeHistory(const CheckpointStatistics& statistics,
                                         const proto::JobGraph& graph) {
  const CheckpointStatistics::Figures& figures = statistics.figures();
  std::map<CheckpointId, const CheckpointRecord*> records;
  for (const auto& record : figures.history) records[record->id()] = record.get();
  for (const auto& record :
       {figures.latest_completed, figures.latest_savepoint, figures.latest_failed}) {
    if (record) records[record->id()] = record.get();
  }
  proto::CheckpointHistory history;
  history.set_completed(figures.completed);
  history.set_failed(figures.failed);
  history.set_restored(figures.restored);
  for (const auto& [id, record] : records)
    *history.add_latest() = DescribeCheckpoint(*record, graph);
  return history;
}

void RecallHistory(const proto::JobRecord& record, Timestamp now,
                   CheckpointStatistics& statistics) {
  const proto::CheckpointHistory& history = record.history();
  std::uint64_t completed = history.completed();
  std::uint64_t failed = history.failed();
  for (const proto::PastCheckpoint& past : history.latest()) {
    const bool was_pending = past.status() == proto::PastCheckpoint::IN_PROGRESS;
    const bool is_kept =
        std::ranges::count(record.recovery_points(), past.trigger().checkpoint_id(),
                           &proto::RecoveryPoint::checkpoint_id) > 0;
    const Timestamp end = !was_pending ? past.ended_at() : is_kept ? record.written_at() : now;
    const auto recalled = RecallCheckpoint(past, end);
    statistics.Add(recalled);
    if (was_pending) ++(is_kept ? completed : failed);
    if (is_kept || past.status() == proto::PastCheckpoint::COMPLETED) {
      statistics.Complete(recalled, end);
    } else {
      statistics.Fail(recalled, end, was_pending ? "the JobManager changed" : past.failure());
    }
  }
  statistics.SetCounts(completed, failed, history.restored());
}

}  // namespace weir::jobmanager
