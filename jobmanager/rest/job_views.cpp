#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/config/keys.h"
#include "common/config/options/job_options.h"
#include "common/secrets.h"
#include "jobmanager/rest/views.h"

namespace weir::rest {
namespace {

using jobmanager::Attempt;
using jobmanager::Distribution;
using jobmanager::Task;
using Tasks = std::span<const Task>;

/// A vertex is in the first of these that one of its tasks is in.
constexpr std::array<std::string_view, 10> kTaskStatuses = {
    "FAILED",    "CANCELING",    "CANCELED", "CREATED",  "SCHEDULED",
    "DEPLOYING", "INITIALIZING", "RUNNING",  "FINISHED", "RECONCILING"};

std::string_view StatusOf(const Job& job, const Task& task) {
  if (job.ending() == Job::Status::kFinished) return "FINISHED";
  if (task.phase == Task::Phase::kFailed) return "FAILED";
  if (job.attempt().IsCancelled(task)) return task.stopped() ? "CANCELED" : "CANCELING";
  if (task.phase == Task::Phase::kScheduled) return "SCHEDULED";
  if (task.phase == Task::Phase::kEnded) return "FINISHED";
  return task.phase == Task::Phase::kRunning ? "RUNNING" : "INITIALIZING";
}

std::size_t Count(const Job& job, Tasks tasks, std::string_view status) {
  return std::ranges::count(tasks, status, [&](const Task& task) { return StatusOf(job, task); });
}

std::string_view StatusOf(const Job& job, Tasks tasks) {
  return *std::ranges::find_if(kTaskStatuses, [&](auto s) { return Count(job, tasks, s) > 0; });
}

/// `start` and `end` are -1 until they have come.
void AddTimes(Json& view, Timestamp start, Timestamp end, Timestamp now) {
  view["start-time"] = start;
  view["end-time"] = end;
  view["duration"] = start < 0 ? -1 : (end < 0 ? now : end) - start;
}

Timestamp EndOf(Tasks tasks) {
  if (!std::ranges::all_of(tasks, &Task::stopped)) return -1;
  return std::ranges::max_element(tasks, {}, &Task::stopped_at)->stopped_at;
}

Metrics SumTraffic(Tasks tasks) {
  Metrics sums;
  for (const Task& task : tasks) {
    const proto::TaskReport& report = task.latest.report;
    sums["read-bytes"] += static_cast<std::int64_t>(report.bytes_in());
    sums["write-bytes"] += static_cast<std::int64_t>(report.bytes_out());
    sums["read-records"] += static_cast<std::int64_t>(report.records_in());
    sums["write-records"] += static_cast<std::int64_t>(report.records_out());
    sums["accumulated-backpressured-time"] += ToMillis(report.backpressured_ns());
    sums["accumulated-idle-time"] += ToMillis(report.idle_ns());
    sums["accumulated-busy-time"] += ToMillis(report.busy_ns());
  }
  return sums;
}

Json TrafficView(Tasks tasks) {
  Json view;
  for (const auto& [name, value] : SumTraffic(tasks)) {
    view[name] = value;
    if (!name.starts_with("accumulated")) view[name + "-complete"] = true;
  }
  return view;
}

Metrics StatusDurations(const Attempt& attempt, const Task& task, Timestamp now) {
  const Timestamp end = task.stopped() ? task.stopped_at : now;
  const Timestamp deployed = attempt.RegionOf(task).deployed_at;
  const Timestamp started = attempt.RegionOf(task).started_at;
  return {{"CREATED", 0},
          {"SCHEDULED", 0},
          {"DEPLOYING", 0},
          {"INITIALIZING", deployed < 0 ? -1 : (started < 0 ? end : started) - deployed},
          {"RUNNING", started < 0 ? -1 : end - started}};
}

Json SummariesView(const std::vector<Metrics>& subtasks) {
  std::map<std::string, Distribution> series;
  for (const Metrics& metrics : subtasks) {
    for (const auto& [name, value] : metrics) series[name].Add(value);
  }
  Json view;
  for (const auto& [name, values] : series) {
    const std::vector<double> p = values.Percentiles({0.25, 0.5, 0.75, 0.95});
    view[name] = Metrics{{"min", values.min()},       {"max", values.max()},
                         {"avg", values.mean()},      {"sum", values.sum()},
                         {"p25", std::llround(p[0])}, {"median", std::llround(p[1])},
                         {"p75", std::llround(p[2])}, {"p95", std::llround(p[3])}};
  }
  return view;
}

void AddPlace(Json& view, const char* id_field, const proto::Slot* slot) {
  view[id_field] = slot != nullptr ? slot->taskmanager_id() : "(unassigned)";
  view["endpoint"] =
      slot != nullptr ? fmt::format("{}:{}", slot->data_host(), slot->data_port()) : "(unassigned)";
}

Json VertexHeader(const proto::JobGraph& graph, std::uint32_t index) {
  const proto::Vertex& vertex = graph.vertices(static_cast<int>(index));
  return {{"id", vertex.id()},
          {"name", vertex.name()},
          {"parallelism", vertex.parallelism()},
          {"maxParallelism", graph.max_parallelism()}};
}

Json JobHeader(const Job& job, Timestamp now) {
  Json view = {{"jid", job.id()},
               {"name", job.attempt().graph().name()},
               {"state", NameOf(job.status())},
               {"pending-operators", 0}};
  const bool ended = job.has_ended();
  AddTimes(view, job.submitted_at(), ended ? job.status_times().at(job.status()) : -1, now);
  return view;
}

Json TimestampsView(const Job& job) {
  Json view = {{"INITIALIZING", job.submitted_at()}, {"SUSPENDED", 0}, {"RECONCILING", 0}};
  for (int i = 0; i <= static_cast<int>(Job::Status::kFailed); ++i) {
    const auto entered = job.status_times().find(static_cast<Job::Status>(i));
    view[std::string(NameOf(static_cast<Job::Status>(i)))] =
        entered == job.status_times().end() ? 0 : entered->second;
  }
  return view;
}

Json PlanNode(const proto::JobGraph& graph, const proto::Vertex& vertex) {
  // Flink's UI renders this as HTML. An operator's id and type hold no markup.
  std::string description;
  for (const std::uint32_t index : vertex.operators()) {
    const proto::OperatorNode& node = graph.operators(static_cast<int>(index));
    description +=
        fmt::format("{}{} ({})<br/>", description.empty() ? "" : "+- ", node.id(), node.type());
  }
  Json view = {{"id", vertex.id()},          {"parallelism", vertex.parallelism()},
               {"description", description}, {"operator", ""},
               {"operator_strategy", ""},    {"optimizer_properties", Json::object()}};
  for (const proto::Input& input :
       graph.operators(static_cast<int>(vertex.operators(0))).inputs()) {
    for (const proto::Upstream& upstream : input.upstreams()) {
      const auto from = graph.operators(static_cast<int>(upstream.operator_index())).vertex();
      Json& edges = view["inputs"];
      edges.push_back({{"num", edges.size()},
                       {"id", graph.vertices(static_cast<int>(from)).id()},
                       {"exchange", "pipelined_bounded"},
                       {"ship_strategy", proto::Exchange_Name(upstream.exchange())}});
    }
  }
  return view;
}

void AddBackpressureLevel(Json& view, double ratio) {
  view["backpressureLevel"] = ratio <= 0.1 ? "ok" : ratio <= 0.5 ? "low" : "high";
  view["backpressure-level"] = Json(view["backpressureLevel"]);
}

}  // namespace

Json JobOverviewView(const Job& job, Timestamp now) {
  Json view = JobHeader(job, now);
  view["last-modification"] = job.status_times().at(job.status());
  Json& counts = view["tasks"];
  counts["total"] = job.attempt().tasks().size();
  for (const std::string_view status : kTaskStatuses) {
    counts[absl::AsciiStrToLower(std::string(status))] = Count(job, job.attempt().tasks(), status);
  }
  return view;
}

Json JobView(const Job& job, Timestamp now) {
  const proto::JobGraph& graph = job.attempt().graph();
  Json view = JobHeader(job, now);
  view.update(
      {{"isStoppable", false},
       {"job-type", "STREAMING"},
       {"maxParallelism", graph.max_parallelism()},
       {"parallelism", config::FromEntries(graph.config()).Get(config::kDefaultParallelism)},
       {"waiting", job.waiting()},
       {"rescaling", job.is_rescaling()},
       {"now", now},
       {"timestamps", TimestampsView(job)},
       {"plan", PlanView(job)}});
  std::map<std::string, int> vertex_counts;
  for (std::uint32_t index = 0; std::cmp_less(index, graph.vertices_size()); ++index) {
    const Tasks tasks = job.attempt().TasksOf(index);
    Json vertex = VertexHeader(graph, index);
    vertex["slotSharingGroupId"] = job.id();
    vertex["status"] = StatusOf(job, tasks);
    vertex["metrics"] = TrafficView(tasks);
    AddTimes(vertex, job.attempt().RegionOf(tasks.front()).deployed_at, EndOf(tasks), now);
    for (const std::string_view status : kTaskStatuses) {
      vertex["tasks"][std::string(status)] = Count(job, tasks, status);
      vertex_counts[std::string(status)] += status == StatusOf(job, tasks) ? 1 : 0;
    }
    view["vertices"].push_back(std::move(vertex));
  }
  view["status-counts"] = vertex_counts;
  return view;
}

Json JobConfigView(const Job& job) {
  const proto::JobGraph& graph = job.attempt().graph();
  Json settings = Json::object();
  for (const auto& [key, value] : graph.config()) {
    settings[key] = config::Masked(key, value);
  }
  Json view = {{"jid", job.id()}, {"name", graph.name()}};
  view["execution-config"]["user-config"] = std::move(settings);
  return view;
}

Json PlanView(const Job& job) {
  const proto::JobGraph& graph = job.attempt().graph();
  Json view = {{"jid", job.id()}, {"name", graph.name()}, {"type", "STREAMING"}};
  for (const auto& vertex : graph.vertices()) view["nodes"].push_back(PlanNode(graph, vertex));
  return view;
}

Json ExceptionsView(const Job& job) {
  constexpr std::array kNames = {"Error", "TaskManagerLost", "PermanentError"};
  Json entries = Json::array();
  for (const jobmanager::Failure& failure : job.failures()) {
    Json entry = {{"exceptionName", kNames.at(static_cast<std::size_t>(failure.kind))},
                  {"stacktrace", HideSecrets(failure.message)},
                  {"timestamp", failure.at},
                  {"failureLabels", Json::object()},
                  {"concurrentExceptions", Json::array()}};
    if (!failure.task_name.empty()) {
      entry["taskName"] = failure.task_name;
      AddPlace(entry, "taskManagerId", &failure.slot);
    }
    entries.push_back(std::move(entry));
  }
  Json view;
  view["exceptionHistory"] = {{"entries", std::move(entries)},
                              {"truncated", job.failure_count() > job.failures().size()}};
  return view;
}

Json AccumulatorsView(const Job& job) {
  Json entries = Json::array();
  for (const auto& [name, sum] : job.attempt().Accumulators()) {
    entries.push_back({{"name", name},
                       {"type", "LongCounter"},
                       {"value", std::to_string(static_cast<std::int64_t>(sum))}});
  }
  return {{"job-accumulators", Json::array()},
          {"user-task-accumulators", std::move(entries)},
          {"serialized-user-task-accumulators", Json::object()}};
}

Json ResourceRequirementsView(const Job& job) {
  Json view;
  for (const proto::Vertex& vertex : job.attempt().graph().vertices()) {
    view[vertex.id()]["parallelism"] = {{"lowerBound", vertex.parallelism()},
                                        {"upperBound", vertex.parallelism()}};
  }
  return view;
}

Json VertexView(const Job& job, std::uint32_t vertex, Timestamp now) {
  const Attempt& attempt = job.attempt();
  Json view = VertexHeader(attempt.graph(), vertex);
  view["now"] = now;
  std::vector<Metrics> traffic;
  std::vector<Metrics> durations;
  for (const Task& task : attempt.TasksOf(vertex)) {
    traffic.push_back(SumTraffic({&task, 1}));
    durations.push_back(StatusDurations(attempt, task, now));
    Json subtask = {{"subtask", task.subtask},
                    {"status", StatusOf(job, task)},
                    {"attempt", attempt.RegionOf(task).number},
                    {"start_time", attempt.RegionOf(task).deployed_at},
                    {"metrics", TrafficView({&task, 1})},
                    {"status-duration", durations.back()}};
    AddTimes(subtask, attempt.RegionOf(task).deployed_at, task.stopped_at, now);
    AddPlace(subtask, "taskmanager-id", attempt.SlotOf(task));
    view["subtasks"].push_back(std::move(subtask));
  }
  view["aggregated"] = {{"metrics", SummariesView(traffic)},
                        {"status-duration", SummariesView(durations)}};
  return view;
}

Json BackpressureView(const Job& job, std::uint32_t vertex, Timestamp now) {
  Json view = {{"status", "ok"}, {"end-timestamp", now}};
  double worst = 0;
  for (const Task& task : job.attempt().TasksOf(vertex)) {
    const Load load = LoadOf(task);
    worst = std::max(worst, load.backpressured);
    Json subtask = {{"subtask", task.subtask},
                    {"ratio", load.backpressured},
                    {"idleRatio", load.idle},
                    {"busyRatio", load.busy}};
    AddBackpressureLevel(subtask, load.backpressured);
    view["subtasks"].push_back(std::move(subtask));
  }
  AddBackpressureLevel(view, worst);
  return view;
}

}  // namespace weir::rest
