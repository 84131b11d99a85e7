#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "common/config/keys.h"
#include "jobmanager/rest/call.h"
#include "plan/plan.h"

namespace weir::rest {
namespace {

using jobmanager::CheckpointRequest;
using Purpose = CheckpointRequest::Purpose;
using Waiter = jobmanager::Journal::Waiter;
using Names = std::initializer_list<std::string_view>;

Json ParseObject(const std::string& text) {
  // Far above any real request, and low enough that a tree of it is small.
  constexpr std::size_t kMaxBytes = std::size_t{1} << 20;
  if (text.size() > kMaxBytes)
    throw UsageError(fmt::format("the body exceeds {} bytes", kMaxBytes));
  Json body = text.empty() ? Json::object() : Json::parse(text, nullptr, false);
  if (!body.is_object()) throw UsageError("the request's body is not a JSON object");
  return body;
}

/// A request's JSON object. A null field counts as absent. Accessors throw UsageError.
class Body {
 public:
  /// Refuses other fields, since a misspelt `drain` or directory must not pass in silence.
  Body(const Call& call, Names known) : fields_(ParseObject(call.request.body)) {
    for (const auto& field : fields_.items()) {
      if (std::ranges::count(known, field.key()) > 0) continue;
      throw UsageError(fmt::format("the body has the field '{}', but takes only {}", field.key(),
                                   fmt::join(known, ", ")));
    }
  }

  const Json& operator[](const char* name) const {
    static const Json kAbsent;
    return fields_.contains(name) ? fields_.at(name) : kAbsent;
  }

  std::string Text(const char* name) const {
    const Json& value = (*this)[name];
    if (value.is_null()) return "";
    if (!value.is_string()) throw UsageError(fmt::format("{} must be a string", name));
    return value.get<std::string>();
  }

  bool Flag(const char* name) const {
    const Json& value = (*this)[name];
    if (value.is_null()) return false;
    if (!value.is_boolean()) throw UsageError(fmt::format("{} must be true or false", name));
    return value.get<bool>();
  }

  /// One of `choices`, or empty.
  std::string Choice(const char* name, Names choices) const {
    std::string choice = absl::AsciiStrToUpper(Text(name));
    if (choice.empty() || std::ranges::count(choices, choice) > 0) return choice;
    throw UsageError(fmt::format("{} must be one of {}", name, fmt::join(choices, ", ")));
  }

  proto::SnapshotKind Format() const {
    return Choice("formatType", {"CANONICAL", "NATIVE"}) == "NATIVE" ? proto::NATIVE_SAVEPOINT
                                                                     : proto::CANONICAL_SAVEPOINT;
  }

 private:
  Json fields_;
};

std::uint32_t ReadParallelism(const std::string& what, const Json& value, std::uint32_t max) {
  if (value.is_number_unsigned() && value >= 1 && value <= max) return value.get<std::uint32_t>();
  throw UsageError(
      fmt::format("{} must be a whole number from 1 to the job's max-parallelism, {}", what, max));
}

Json Snapshot(const Call& call, const Body& body, const CheckpointRequest& request) {
  std::string trigger = body.Text("triggerId");
  if (!trigger.empty()) trigger = ParseId("triggerId", trigger);
  return call.OnLoop([&] {
    const auto key = call.backend.manager.Snapshot(call.job(), request, trigger);
    return Json{{"request-id", key.trigger_id}};
  });
}

/// A forward edge needs the same parallelism at both ends. A rescale edge keeps the same order.
void RescaleUnequalEdges(proto::JobGraph& graph) {
  const auto parallelism = [&](const proto::OperatorNode& node) {
    return graph.vertices(static_cast<int>(node.vertex())).parallelism();
  };
  for (proto::OperatorNode& node : *graph.mutable_operators()) {
    for (proto::Input& input : *node.mutable_inputs()) {
      for (proto::Upstream& edge : *input.mutable_upstreams()) {
        const auto& from = graph.operators(static_cast<int>(edge.operator_index()));
        if (edge.exchange() == proto::FORWARD && parallelism(from) != parallelism(node)) {
          edge.set_exchange(proto::RESCALE);
        }
      }
    }
  }
}

}  // namespace

Json SubmitJob(const Call& call) {
  const std::string id = call.Query("jobid");
  const std::string attach = call.Query("attach");
  if (!attach.empty() && attach != "true" && attach != "false") {
    throw UsageError("attach must be true or false");
  }
  const plan::Descriptor descriptor = plan::Descriptor::Load(call.request.body);
  jobmanager::Submission submission{
      .graph = plan::Plan(descriptor, call.backend.configuration, call.backend.libraries),
      .job_id = id.empty() ? id : ParseId("jobid", id),
      .attached = attach == "true",
      .descriptor = call.request.body};
  std::vector<std::string> warnings = plan::DefeatedSettings(submission.graph);
  warnings.insert(warnings.begin(), descriptor.warnings().begin(), descriptor.warnings().end());
  std::string job_id;
  call.Await([&](const Waiter& done) {
    call.backend.manager.Submit(std::move(submission),
                                [&job_id, done](const auto& given, auto error) {
                                  job_id = given;
                                  done(error);
                                });
  });
  return {{"jobid", job_id}, {"warnings", warnings}};
}

Json CancelJob(const Call& call) {
  const std::string mode = absl::AsciiStrToLower(call.Query("mode"));
  if (!mode.empty() && mode != "cancel") {
    throw UsageError("mode must be cancel; to stop with a savepoint, POST to /jobs/ID/stop");
  }
  call.Await([&](const Waiter& done) {
    Job& job = call.job();
    job.Cancel();
    if (job.ending() == Job::Status::kCanceled) return job.WhenDurable(done);
    throw Error(fmt::format("job {} has already ended as {}", job.id(), NameOf(*job.ending())));
  });
  return Json::object();
}

Json TriggerCheckpoint(const Call& call) {
  const Body body(call, {"checkpointType", "triggerId"});
  return Snapshot(call, body,
                  {.full = body.Choice("checkpointType", {"CONFIGURED", "FULL"}) == "FULL"});
}

Json TriggerSavepoint(const Call& call) {
  const Body body(call, {"target-directory", "cancel-job", "formatType", "triggerId"});
  return Snapshot(call, body,
                  {.purpose = body.Flag("cancel-job") ? Purpose::kCancel : Purpose::kRoutine,
                   .kind = body.Format(),
                   .target_directory = body.Text("target-directory")});
}

Json StopJob(const Call& call) {
  const Body body(call, {"targetDirectory", "drain", "formatType", "triggerId"});
  return Snapshot(call, body,
                  {.purpose = Purpose::kStop,
                   .kind = body.Format(),
                   .drain = body.Flag("drain"),
                   .target_directory = body.Text("targetDirectory")});
}

Json DisposeSavepoint(const Call& call) {
  const std::string path = Body(call, {"savepoint-path"}).Text("savepoint-path");
  if (path.empty()) throw UsageError("savepoint-path is missing");
  return call.OnLoop([&] {
    return Json{{"request-id", call.backend.manager.DisposeSavepoint(path).trigger_id}};
  });
}

Json SetParallelism(const Call& call) {
  const Body body(call, {"parallelism"});
  std::string text;
  std::uint32_t max = 0;
  config::Configuration settings;  // The job's own: the cluster's defaults may have changed.
  call.OnLoop([&] {
    if (call.job().ending())
      throw Error(fmt::format("job {} is stopping or has ended", call.job().id()));
    text = call.job().descriptor();
    settings = config::FromEntries(call.job().attempt().graph().config());
    max = call.job().attempt().graph().max_parallelism();
    return Json();
  });
  plan::Descriptor descriptor = plan::Descriptor::Load(text);
  descriptor.SetParallelism(ReadParallelism("parallelism", body["parallelism"], max));
  proto::JobGraph graph = plan::Plan(descriptor, settings, call.backend.libraries);
  call.Await([&](const Waiter& done) {
    call.job().Rescale(std::move(graph));
    call.job().WhenDurable(done);
  });
  return Json::object();
}

Json SetResourceRequirements(const Call& call) {
  const Json body = ParseObject(call.request.body);
  call.Await([&](const Waiter& done) {
    proto::JobGraph graph = call.job().attempt().graph();
    auto& vertices = *graph.mutable_vertices();
    bool changed = false;
    for (const auto& entry : body.items()) {
      const auto vertex = std::ranges::find(vertices, entry.key(), &proto::Vertex::id);
      const Json::json_pointer bound("/parallelism/upperBound");
      if (vertex == vertices.end() || !entry.value().contains(bound)) {
        throw UsageError(fmt::format(
            "'{}' must be a vertex of the job, and have a parallelism.upperBound", entry.key()));
      }
      const std::uint32_t wanted = ReadParallelism(
          "the upperBound of " + entry.key(), entry.value().at(bound), graph.max_parallelism());
      changed |= wanted != vertex->parallelism();
      vertex->set_parallelism(wanted);
    }
    RescaleUnequalEdges(graph);
    if (changed) call.job().Rescale(std::move(graph));
    call.job().WhenDurable(done);
  });
  return Json::object();
}

}  // namespace weir::rest
