#include "jobmanager/rest/call.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "common/call_on.h"
#include "common/ids.h"

namespace weir::rest {

Json Call::OnLoop(const std::function<Json()>& work) const {
  const auto guarded = [&] {
    backend.manager.RequireRecovered();
    return work();
  };
  return CallOn(backend.loop, guarded).get();
}

void Call::Await(const std::function<void(jobmanager::Journal::Waiter)>& start) const {
  std::future<void> result;
  OnLoop([&] {
    // Held only by the JobManager, so that the wait ends with its term.
    auto promise = std::make_shared<std::promise<void>>();
    result = promise->get_future();
    start([promise](auto error) { error ? promise->set_exception(error) : promise->set_value(); });
    return Json();
  });
  result.get();
}

Job& Call::job() const {
  if (Job* found = backend.manager.FindJob(ParseId("the job id", arguments[0]))) return *found;
  throw NotFound(fmt::format("Job {} not found", arguments[0]));
}

std::string Call::Query(const std::string& name) const {
  const auto found = request.query.find(name);
  return found == request.query.end() ? "" : found->second;
}

std::string ParseId(std::string_view what, const std::string& text) {
  if (std::string id = absl::AsciiStrToLower(text); IsHexId(id)) return id;
  throw UsageError(fmt::format("{} is '{}', which is not 32 hex digits", what, text));
}

}  // namespace weir::rest
