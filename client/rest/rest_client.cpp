#include "client/rest/rest_client.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/rest/poller.h"
#include "common/ids.h"
#include "common/library/library_store.h"

namespace weir::client {
namespace {

using Json = nlohmann::json;

/// How long a JobManager may be away.
constexpr std::chrono::seconds kAwayPatience{30};
/// The same while a job is at stake and another may take over, which waits out the leader's
/// session.
constexpr std::chrono::minutes kFailoverPatience{5};

/// Is answered with 404.
class Missing : public Error {
 public:
  using Error::Error;
};

/// A field that may be absent or null.
template <typename T>
T FieldOr(const Json& object, const char* name, T otherwise) {
  const auto field = object.find(name);
  return field == object.end() || field->is_null() ? otherwise : field->get<T>();
}

/// Such a job would refuse a snapshot, but not for long.
bool IsStarting(const Json& job) {
  return !HasEnded(job.at("state").get<std::string>()) &&
         std::ranges::any_of(job.at("vertices"), [](const Json& vertex) {
           return vertex.at("status") != "RUNNING" && vertex.at("status") != "FINISHED";
         });
}

Json NullIfEmpty(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

bool HasEnded(std::string_view state) {
  return state == "FINISHED" || state == "FAILED" || state == "CANCELED";
}

class RestClient::Connection {
 public:
  explicit Connection(Cluster cluster)
      : waits_(cluster.naming != Cluster::Naming::kOwn), link_(std::move(cluster)) {}

  void WhileAway(std::function<void(bool)> hook) { while_away_ = std::move(hook); }

  Json Get(const std::string& path) { return Send({"GET", path}); }

  Json Send(const char* method, const std::string& path, const std::string& body) {
    return Send(
        {method,
         path,
         {{"content-type", "application/json"}},
         body.size(),
         [&](std::uint64_t offset, std::size_t size) { return body.substr(offset, size); }});
  }

  /// Returns whether the JobManager lacked it.
  bool Upload(const LibraryFile& library) {
    const std::string path = "/libraries/" + library.sha256();
    try {
      Get(path);
      return false;
    } catch (const Missing&) {
      Send({"PUT",
            path,
            {{"content-type", "application/octet-stream"}},
            library.size_bytes(),
            [&](std::uint64_t offset, std::size_t size) { return library.Read(offset, size); }});
      return true;
    }
  }

  /// Starts an operation on a job, then polls `results` until it has one.
  Json Trigger(const std::string& job, const char* action, Json body, const char* results) {
    const std::string trigger = IdGenerator().NextHex();
    body["triggerId"] = trigger;
    const auto start = [&] { Send("POST", fmt::format("/jobs/{}/{}", job, action), body.dump()); };
    start();
    for (const Poller poller;; poller.Pause()) {
      try {
        const Json answer = Get(fmt::format("/jobs/{}/{}/{}", job, results, trigger));
        if (answer.at("status").at("id") != "COMPLETED") continue;
        const Json& operation = answer.at("operation");
        if (!operation.contains("failure-cause")) return operation;
        throw Error(operation.at("failure-cause").at("stack-trace").get<std::string>());
      } catch (const Missing&) {
        // Another JobManager has taken over, and has not heard of it.
        if (!IsStarting(Get("/jobs/" + job))) start();
      }
    }
  }

 private:
  Json Send(const HttpCall& call) {
    const HttpAnswer response = Deliver(call);
    answered_ = true;
    Json answer =
        response.body.empty() ? Json::object() : Json::parse(response.body, nullptr, false);
    if (!answer.is_structured()) {
      throw Error(fmt::format("{} is not a JobManager: {} {} gave HTTP {} and no JSON",
                              link_.name(), call.method, call.target, response.status));
    }
    if (response.status / 100 == 2) return answer;
    const std::vector<std::string> status = {
        fmt::format("HTTP {} from {}", response.status, link_.name())};
    const std::string message =
        fmt::format("{}", fmt::join(FieldOr(answer, "errors", status), "\n"));
    if (response.status == 400 || response.status == 413) throw UsageError(message);
    if (response.status == 404) throw Missing(message);
    throw Error(message);
  }

  HttpAnswer Deliver(const HttpCall& call) {
    std::optional<Poller> away;
    while (true) {
      try {
        return link_.Send(call);
      } catch (const Unreachable&) {
        const bool first = !away;
        if (first) away.emplace();
        if (away->Elapsed() >= Patience()) throw;
        if (while_away_) while_away_(first);
        away->Pause();
      }
    }
  }

  Duration Patience() const {
    if (!waits_ && !while_away_) return Duration::zero();
    if (answered_ && link_.highly_available()) return kFailoverPatience;
    return answered_ || link_.highly_available() ? kAwayPatience : Duration::zero();
  }

  /// Whoever has started a JobManager has a better way to know whether it lives.
  bool waits_;
  JobManagerLink link_;
  std::function<void(bool)> while_away_;
  bool answered_ = false;
};

RestClient::RestClient(Cluster cluster)
    : connection_(std::make_unique<Connection>(std::move(cluster))) {}

RestClient::~RestClient() = default;

void RestClient::WhileAway(std::function<void(bool first)> hook) {
  connection_->WhileAway(std::move(hook));
}

ClusterOverview RestClient::Overview() {
  const Json answer = connection_->Get("/overview");
  return {answer.at("taskmanagers"), answer.at("slots-total"), answer.at("slots-available"),
          answer.at("jobs-running")};
}

std::vector<JobSummary> RestClient::Jobs() {
  const Json answer = connection_->Get("/jobs/overview");
  std::vector<JobSummary> jobs;
  for (const Json& job : answer.at("jobs")) {
    jobs.push_back({job.at("jid"), job.at("name"), job.at("state"), job.at("start-time")});
  }
  return jobs;
}

JobStatus RestClient::Status(const std::string& job) {
  const Json answer = connection_->Get("/jobs/" + job);
  JobStatus status{.state = answer.at("state"),
                   .waiting = FieldOr<std::string>(answer, "waiting", ""),
                   .rescaling = FieldOr(answer, "rescaling", false),
                   .age = Millis(answer.at("duration").get<std::int64_t>()),
                   .parallelism = FieldOr(answer, "parallelism", 0U),
                   .all_tasks_started = true};
  for (const Json& vertex : answer.at("vertices")) {
    status.all_tasks_started &=
        vertex.at("status") == "RUNNING" || vertex.at("status") == "FINISHED";
    status.vertices.push_back(vertex.at("id"));
  }
  return status;
}

std::vector<Failure> RestClient::Failures(const std::string& job) {
  const Json answer = connection_->Get("/jobs/" + job + "/exceptions");
  std::vector<Failure> failures;
  for (const Json& entry : answer.at("exceptionHistory").at("entries")) {
    failures.push_back({entry.at("timestamp"), entry.at("stacktrace")});
  }
  return failures;
}

std::uint64_t RestClient::Sum(const std::string& job, const std::string& vertex,
                              std::span<const std::string> operators, const std::string& metric) {
  const Json found =
      connection_->Get(fmt::format("/jobs/{}/vertices/{}/subtasks/metrics?get={}.{}", job, vertex,
                                   fmt::join(operators, "." + metric + ","), metric));
  std::uint64_t sum = 0;
  for (const Json& entry : found) sum += entry.at("sum").get<std::uint64_t>();
  return sum;
}

int RestClient::CompletedCheckpoints(const std::string& job) {
  return connection_->Get("/jobs/" + job + "/checkpoints").at("counts").at("completed");
}

std::string RestClient::JobsAsJson(bool ended_too) {
  Json answer = connection_->Get("/jobs/overview");
  std::erase_if(answer.at("jobs").get_ref<Json::array_t&>(), [&](const Json& job) {
    return !ended_too && HasEnded(job.at("state").get<std::string>());
  });
  return answer.dump(2);
}

std::string RestClient::CheckpointsAsJson(const std::string& job) {
  return connection_->Get("/jobs/" + job + "/checkpoints").dump(2);
}

Output RestClient::ReadOutput(const std::string& job, std::uint64_t from) {
  const Json answer = connection_->Get(fmt::format("/jobs/{}/output?from={}", job, from));
  return {answer.at("lines"), answer.at("next")};
}

std::string RestClient::Submit(const std::string& descriptor,
                               std::span<const std::shared_ptr<const LibraryFile>> libraries,
                               bool attach) {
  // With a JobManager known to be there, and an id chosen here, a lost answer is harmless.
  Overview();
  const std::string path =
      fmt::format("/jobs?jobid={}{}", IdGenerator().NextHex(), attach ? "&attach=true" : "");
  const auto upload = [&] {
    return std::ranges::count_if(libraries,
                                 [&](const auto& it) { return connection_->Upload(*it); });
  };
  upload();
  for (int tries_left = 2;; --tries_left) {
    try {
      return connection_->Send("POST", path, descriptor).at("jobid");
    } catch (const UsageError&) {
      // If a library is missing, another JobManager has taken over since the upload.
      if (tries_left == 0 || upload() == 0) throw;
    }
  }
}

void RestClient::Cancel(const std::string& job) {
  connection_->Send("PATCH", "/jobs/" + job + "?mode=cancel", "{}");
}

void RestClient::Rescale(const std::string& job, std::uint32_t parallelism) {
  connection_->Send("PUT", "/jobs/" + job + "/parallelism",
                    Json{{"parallelism", parallelism}}.dump());
}

std::int64_t RestClient::Checkpoint(const std::string& job, bool full) {
  const Json body = {{"checkpointType", full ? "FULL" : "CONFIGURED"}};
  return connection_->Trigger(job, "checkpoints", body, "checkpoints").at("checkpointId");
}

std::string RestClient::Savepoint(const std::string& job, const std::string& directory,
                                  const std::string& format) {
  const Json body = {
      {"target-directory", NullIfEmpty(directory)}, {"cancel-job", false}, {"formatType", format}};
  return connection_->Trigger(job, "savepoints", body, "savepoints").at("location");
}

std::string RestClient::Stop(const std::string& job, const std::string& directory,
                             const std::string& format, bool drain) {
  const Json body = {
      {"targetDirectory", NullIfEmpty(directory)}, {"drain", drain}, {"formatType", format}};
  return connection_->Trigger(job, "stop", body, "savepoints").at("location");
}

}  // namespace weir::client
