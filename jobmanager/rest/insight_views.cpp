// Replies that Flink has no shape for.
#include <array>

#include "jobmanager/diagnosis/diagnosis.h"
#include "jobmanager/rest/views.h"

namespace weir::rest {
namespace {

using jobmanager::CheckpointRecord;
using jobmanager::Diagnosis;
using jobmanager::Timeline;

Json PhaseView(std::optional<Timeline::Phase> phase) {
  constexpr std::array kNames = {"travel", "alignment", "synchronous", "upload"};
  return phase ? Json(kNames.at(*phase)) : Json();
}

Json SubtaskView(const CheckpointRecord& record, jobmanager::SubtaskIndex index) {
  return {{"vertex", record.vertices[index.vertex].id}, {"index", index.subtask}};
}

Json TimelineView(const Timeline& timeline,
                  const std::optional<jobmanager::SubtaskRecord>& acknowledged) {
  return {{"pending", PhaseView(timeline.pending)},
          {"travel", timeline.travel_ms},
          {"alignment", timeline.alignment_ms},
          {"chain", timeline.chain_ms},
          {"synchronous", timeline.sync_ms},
          {"upload", timeline.upload_ms},
          {"checkpointed_size", acknowledged ? acknowledged->stats.checkpointed_bytes() : 0}};
}

Json TimelinesView(const CheckpointRecord& record, const Diagnosis& diagnosis) {
  Json vertices = Json::array();
  for (const jobmanager::VertexRecord& vertex : record.vertices) {
    const std::size_t index = vertices.size();
    Json view = {{"id", vertex.id}, {"name", diagnosis.vertex_names[index]}};
    for (std::size_t i = 0; const Timeline& timeline : diagnosis.path.timelines[index]) {
      view["subtasks"].push_back(TimelineView(timeline, vertex.subtasks[i++]));
    }
    vertices.push_back(std::move(view));
  }
  return vertices;
}

Json VerdictView(const CheckpointRecord& record, const Diagnosis& diagnosis) {
  const jobmanager::CriticalPath& path = diagnosis.path;
  Json view = {{"id", Number(record.id())},
               {"duration", diagnosis.duration_ms},
               {"slow", diagnosis.slow},
               {"summary", diagnosis.summary},
               {"findings", diagnosis.findings},
               {"suggestions", Json::array()},
               {"phase", PhaseView(path.phase)},
               {"subtask", path.subtask ? SubtaskView(record, *path.subtask) : Json()},
               {"bottleneck", nullptr},
               {"skew", nullptr}};
  for (const auto& [setting, value, reason] : diagnosis.suggestions) {
    view["suggestions"].push_back({{"setting", setting}, {"value", value}, {"reason", reason}});
  }
  if (path.bottleneck) {
    view["bottleneck"] = SubtaskView(record, path.bottleneck->at);
    view["bottleneck"].update(
        {{"operator", diagnosis.bottleneck}, {"busy", path.bottleneck->busy}});
  }
  if (path.skew) {
    view["skew"] = SubtaskView(record, path.skew->at);
    view["skew"].update({{"share", path.skew->share}, {"keyed", path.skew->keyed}});
  }
  return view;
}

std::shared_ptr<const Diagnosis> DiagnosisOf(const Job& job, const CheckpointRecord& record,
                                             Clock& clock) {
  if (record.diagnosis) return record.diagnosis;
  return std::make_shared<Diagnosis>(
      Diagnose(record, job.attempt(), job.settings().checkpoints, clock));
}

/// Rates are between the task's last two reports. What a source reads counts as its input.
Json SubtaskLoadView(const jobmanager::Attempt& attempt, const jobmanager::Task& task) {
  const double seconds = std::chrono::duration<double>(task.latest.at - task.previous.at).count();
  const auto rate = [&](auto total) {
    const std::uint64_t before = total(task.previous.report);
    const std::uint64_t growth = std::max(total(task.latest.report), before) - before;
    return seconds > 0 && !task.stopped() ? static_cast<double>(growth) / seconds : 0;
  };
  const proto::JobGraph& graph = attempt.graph();
  const bool source =
      graph.operators()[graph.vertices()[task.vertex].operators(0)].inputs().empty();
  const auto rows_in = [source](const proto::TaskReport& report) -> std::uint64_t {
    if (report.operators().empty()) return 0;
    return source ? report.operators(0).records_out() : report.operators(0).records_in();
  };
  const Load load = task.stopped() ? Load() : LoadOf(task);
  const proto::Slot* slot = attempt.SlotOf(task);
  const Timestamp watermark = slot != nullptr ? task.latest.report.watermark() : kMinTimestamp;
  return {{"taskmanager", slot != nullptr ? slot->taskmanager_id() : ""},
          {"busy", load.busy},
          {"backpressured", load.backpressured},
          {"rows", rows_in(task.latest.report)},
          {"rate_in", rate(rows_in)},
          {"rate_out", rate([](const proto::TaskReport& report) { return report.records_out(); })},
          {"watermark", watermark == kMinTimestamp ? Json() : Json(watermark)}};
}

}  // namespace

Json DiagnosisView(const Job& job, const CheckpointRecord& record, Clock& clock) {
  const auto diagnosis = DiagnosisOf(job, record, clock);
  Json view = VerdictView(record, *diagnosis);
  view["vertices"] = TimelinesView(record, *diagnosis);
  return view;
}

Json BriefDiagnosisView(const Job& job, const CheckpointRecord& record, Clock& clock) {
  const auto diagnosis = DiagnosisOf(job, record, clock);
  const bool fine = record.status == CheckpointRecord::Status::kCompleted && !diagnosis->slow;
  return fine ? Json() : VerdictView(record, *diagnosis);
}

Json LoadView(const Job& job) {
  Json view;
  for (const jobmanager::Task& task : job.attempt().tasks()) {
    const std::string& vertex = job.attempt().graph().vertices()[task.vertex].id();
    view[vertex].push_back(SubtaskLoadView(job.attempt(), task));
  }
  return view;
}

}  // namespace weir::rest
