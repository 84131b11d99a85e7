#pragma once

#include "common/config/configuration.h"
#include "common/executor.h"
#include "jobmanager/job_manager.h"
#include "jobmanager/rest/http_server.h"

namespace weir::rest {

/// What the REST API serves. All of it outlives the requests.
struct Backend {
  jobmanager::JobManager& manager;
  /// The manager's event loop.
  Executor& loop;
  Clock& clock;
  const config::Configuration& configuration;
  LibraryStore* libraries = nullptr;
};

/// Answers one request (docs/rest.md), failures included. Waits for the event loop, so it is called
/// from any thread but that one.
Response Handle(const Backend& backend, const Request& request);
/// The answer of a JobManager that does not lead. `leader` is `host:port`, or empty if none is
/// known.
Response HandleAsStandby(const std::string& leader);

}  // namespace weir::rest
