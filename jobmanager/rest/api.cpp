#include "jobmanager/rest/api.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <future>

#include "common/log.h"
#include "jobmanager/rest/call.h"

namespace weir::rest {
namespace {

using jobmanager::CheckpointRecord;
using jobmanager::OperationKey;
using jobmanager::Task;
using Words = std::vector<std::string>;

Words Split(const std::string& text, char separator) {
  return absl::StrSplit(text, separator, absl::SkipEmpty());
}

std::uint64_t ParseNumber(std::string_view what, const std::string& text) {
  std::uint64_t number = 0;
  if (absl::SimpleAtoi(text, &number)) return number;
  throw UsageError(fmt::format("{} is '{}', which is not a number from 0 up", what, text));
}

std::uint32_t VertexOf(const Call& call) {
  const auto& vertices = call.job().attempt().graph().vertices();
  const auto found = std::ranges::find(vertices, call.arguments[1], &proto::Vertex::id);
  if (found == vertices.end()) {
    throw NotFound(fmt::format("No vertex with ID '{}' exists", call.arguments[1]));
  }
  return static_cast<std::uint32_t>(found - vertices.begin());
}

const CheckpointRecord& CheckpointOf(const Call& call) {
  const std::uint64_t id = ParseNumber("the checkpoint id", call.arguments[1]);
  if (const auto* record = call.job().statistics().Find(CheckpointId{id})) return *record;
  throw NotFound(fmt::format("Could not find checkpointing statistics for checkpoint {}", id));
}

Json CheckpointSubtasks(const Call& call) {
  const CheckpointRecord& record = CheckpointOf(call);
  for (const jobmanager::VertexRecord& vertex : record.vertices) {
    if (vertex.id == call.arguments[2]) return CheckpointSubtasksView(record, vertex);
  }
  throw NotFound(fmt::format("No vertex with ID '{}' exists", call.arguments[2]));
}

template <OperationKey::Kind kKind>
Json Operation(const Call& call) {
  const OperationKey key{kKind,
                         call.arguments.size() > 1 ? ParseId("the job id", call.arguments[0]) : "",
                         ParseId("the trigger id", call.arguments.back())};
  if (const auto* result = call.backend.manager.operations().Find(key)) {
    return OperationView(kKind, *result);
  }
  throw NotFound(fmt::format("There is no such operation with triggerId={}", key.trigger_id));
}

std::vector<Metrics> SubtaskMetrics(const Call& call) {
  const jobmanager::Attempt& attempt = call.job().attempt();
  std::vector<Metrics> subtasks;
  for (const Task& task : attempt.TasksOf(VertexOf(call))) {
    subtasks.push_back(TaskMetrics(attempt.graph(), task));
  }
  return subtasks;
}

/// With the subtask's index before each name.
Metrics VertexMetrics(const Call& call) {
  Metrics all;
  for (int index = 0; const Metrics& metrics : SubtaskMetrics(call)) {
    for (const auto& [name, value] : metrics) all[fmt::format("{}.{}", index, name)] = value;
    ++index;
  }
  return all;
}

Json Watermarks(const Call& call) {
  Words wanted;
  for (const Task& task : call.job().attempt().TasksOf(VertexOf(call))) {
    wanted.push_back(fmt::format("{}.currentInputWatermark", task.subtask));
  }
  return MetricsView(VertexMetrics(call), wanted);
}

Words Wanted(const Call& call) { return Split(call.Query("get"), ','); }

Json ListJobs(const Call& call, Json (*view)(const Job&, Timestamp)) {
  Json jobs = Json::array();
  for (const auto& job : call.backend.manager.jobs()) jobs.push_back(view(*job, call.now()));
  return {{"jobs", std::move(jobs)}};
}

Json JobStatus(const Job& job, Timestamp /*now*/) {
  return {{"id", job.id()}, {"status", NameOf(job.status())}};
}

Json Output(const Call& call) {
  const std::string from = call.Query("from");
  auto page = call.job().ReadOutput(from.empty() ? 0 : ParseNumber("from", from));
  return {{"lines", std::move(page.lines)}, {"next", page.next}};
}

struct Route {
  std::string_view method;
  const char* pattern;
  Json (*handler)(const Call&);
  int status = 200;
};

using enum OperationKey::Kind;
using C = const Call&;

// The first match wins. The handlers of GET run on the event loop.
constexpr Route kRoutes[] = {
    {"GET", "/overview", [](C c) { return OverviewView(c.backend.manager); }},
    {"GET", "/config", [](C) { return DashboardView(); }},
    {"GET", "/taskmanagers", [](C c) { return TaskManagersView(c.backend.manager); }},
    {"GET", "/jobmanager/config", [](C c) { return ConfigurationView(c.backend.configuration); }},
    {"GET", "/jobs", [](C c) { return ListJobs(c, JobStatus); }},
    {"GET", "/jobs/overview", [](C c) { return ListJobs(c, JobOverviewView); }},
    {"GET", "/jobs/*", [](C c) { return JobView(c.job(), c.now()); }},
    {"GET", "/jobs/*/plan",
     [](C c) {
       return Json{{"plan", PlanView(c.job())}};
     }},
    {"GET", "/jobs/*/status",
     [](C c) {
       return Json{{"status", NameOf(c.job().status())}};
     }},
    {"GET", "/jobs/*/config", [](C c) { return JobConfigView(c.job()); }},
    {"GET", "/jobs/*/load", [](C c) { return LoadView(c.job()); }},
    {"GET", "/jobs/*/exceptions", [](C c) { return ExceptionsView(c.job()); }},
    {"GET", "/jobs/*/accumulators", [](C c) { return AccumulatorsView(c.job()); }},
    {"GET", "/jobs/*/metrics",
     [](C c) { return MetricsView(JobMetrics(c.job(), c.now()), Wanted(c)); }},
    {"GET", "/jobs/*/output", Output},
    {"GET", "/jobs/*/resource-requirements", [](C c) { return ResourceRequirementsView(c.job()); }},
    {"GET", "/jobs/*/checkpoints", [](C c) { return CheckpointsView(c.job(), c.backend.clock); }},
    {"GET", "/jobs/*/checkpoints/config", [](C c) { return CheckpointConfigView(c.job()); }},
    {"GET", "/jobs/*/checkpoints/details/*",
     [](C c) { return CheckpointDetailsView(c.job(), CheckpointOf(c)); }},
    {"GET", "/jobs/*/checkpoints/details/*/subtasks/*", CheckpointSubtasks},
    {"GET", "/jobs/*/checkpoints/details/*/diagnosis",
     [](C c) { return DiagnosisView(c.job(), CheckpointOf(c), c.backend.clock); }},
    {"GET", "/jobs/*/checkpoints/*", Operation<kCheckpoint>},
    {"GET", "/jobs/*/savepoints/*", Operation<kSavepoint>},
    {"GET", "/savepoint-disposal/*", Operation<kDisposal>},
    {"GET", "/jobs/*/vertices/*", [](C c) { return VertexView(c.job(), VertexOf(c), c.now()); }},
    {"GET", "/jobs/*/vertices/*/backpressure",
     [](C c) { return BackpressureView(c.job(), VertexOf(c), c.now()); }},
    {"GET", "/jobs/*/vertices/*/watermarks", Watermarks},
    {"GET", "/jobs/*/vertices/*/metrics",
     [](C c) { return MetricsView(VertexMetrics(c), Wanted(c)); }},
    {"GET", "/jobs/*/vertices/*/subtasks/metrics",
     [](C c) { return AggregatedMetricsView(SubtaskMetrics(c), Wanted(c)); }},
    {"GET", "/libraries/*", DescribeLibrary},
    {"PUT", "/libraries/*", UploadLibrary},
    {"POST", "/jobs", SubmitJob, 202},
    {"PATCH", "/jobs/*", CancelJob, 202},
    {"POST", "/jobs/*/checkpoints", TriggerCheckpoint, 202},
    {"POST", "/jobs/*/savepoints", TriggerSavepoint, 202},
    {"POST", "/jobs/*/stop", StopJob, 202},
    {"POST", "/savepoint-disposal", DisposeSavepoint},
    {"PUT", "/jobs/*/parallelism", SetParallelism, 202},
    {"PUT", "/jobs/*/resource-requirements", SetResourceRequirements},
};

/// What the `*`s stand for, if `path` fits.
std::optional<Words> Match(const Words& pattern, const Words& path) {
  if (pattern.size() != path.size()) return std::nullopt;
  Words arguments;
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (pattern[i] == "*") {
      arguments.push_back(path[i]);
    } else if (pattern[i] != path[i]) {
      return std::nullopt;
    }
  }
  return arguments;
}

Response Reply(int status, const Json& body) {
  // Users' text need not be UTF-8, but JSON must be.
  return {status, body.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

Response Refuse(int status, const std::string& reason) {
  return Reply(status, {{"errors", Json::array({reason})}});
}

Response Dispatch(const Backend& backend, const Request& request) {
  Words path = Split(request.path, '/');
  if (!path.empty() && path.front() == "v1") path.erase(path.begin());
  for (const Route& route : kRoutes) {
    if (route.method != request.method) continue;
    auto arguments = Match(Split(route.pattern, '/'), path);
    if (!arguments) continue;
    const Call call{backend, request, std::move(*arguments)};
    const auto handle = [&] { return route.handler(call); };
    return Reply(route.status, route.method == "GET" ? call.OnLoop(handle) : handle());
  }
  throw NotFound(fmt::format("Not found: {} {}", request.method, request.path));
}

}  // namespace

Response HandleAsStandby(const std::string& leader) {
  if (leader.empty()) return Refuse(503, "this JobManager is a standby, and knows of no leader");
  return Reply(503, {{"errors", Json::array({"this JobManager is a standby; ask " + leader})},
                     {"leader", leader}});
}

Response Handle(const Backend& backend, const Request& request) {
  try {
    return Dispatch(backend, request);
  } catch (const NotFound& error) {
    return Refuse(404, error.what());
  } catch (const jobmanager::Unavailable& error) {
    return Refuse(503, error.what());
  } catch (const std::future_error&) {
    return Refuse(503, "this JobManager no longer leads; the request may have taken effect");
  } catch (const UsageError& error) {
    return Refuse(400, error.what());
  } catch (const Error& error) {
    return Refuse(409, error.what());
  } catch (const std::exception& error) {
    log::Error("A REST request failed: {}", error.what());
    return Refuse(500, error.what());
  }
}

}  // namespace weir::rest
