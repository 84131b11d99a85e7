#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/error.h"
#include "jobmanager/rest/api.h"
#include "jobmanager/rest/views.h"

namespace weir::rest {

/// Is answered with 404, a UsageError with 400, Unavailable with 503, and any other Error with 409.
class NotFound : public Error {
 public:
  using Error::Error;
};

/// A request that has matched a route.
struct Call {
  const Backend& backend;
  const Request& request;
  /// The parts of the path that stand for the route's `*`s. The job's id is the first.
  std::vector<std::string> arguments;

  /// Runs `work` on the event loop, and returns or throws what it did.
  Json OnLoop(const std::function<Json()>& work) const;
  /// Runs `start` there, and waits until it has called its argument. Throws what that gets.
  void Await(const std::function<void(jobmanager::Journal::Waiter)>& start) const;
  /// On the event loop only. Throws NotFound.
  Job& job() const;
  /// Empty if it is absent.
  std::string Query(const std::string& name) const;
  Timestamp now() const { return backend.clock.WallTime(); }
};

/// Returns it in lower case. Throws UsageError, which calls it `what`, unless it is 32 hex digits.
std::string ParseId(std::string_view what, const std::string& text);

Json DescribeLibrary(const Call& call);

// The routes that change something. They start on the request's own thread.
Json UploadLibrary(const Call& call);
Json SubmitJob(const Call& call);
Json CancelJob(const Call& call);
Json TriggerCheckpoint(const Call& call);
Json TriggerSavepoint(const Call& call);
Json StopJob(const Call& call);
Json DisposeSavepoint(const Call& call);
Json SetParallelism(const Call& call);
Json SetResourceRequirements(const Call& call);

}  // namespace weir::rest
