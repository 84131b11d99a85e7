#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jobmanager/rest/http_server.h"

/// What only a browser needs of the server.
namespace weir::rest {

/// The web UI's page, for `/`, or another of its files, for `/ui/NAME`.
std::optional<Response> ServeWebFile(const Request& request);

/// Whether a page from somewhere else made a browser send this. Other clients say nothing of where
/// they come from, and so pass.
bool IsCrossOrigin(const Request& request);

/// The names by which the JobManager may be addressed. A page whose own name has been made to
/// resolve to this machine passes for the same origin, and only its Host header gives it away.
class KnownHosts {
 public:
  /// Such a page has no token and gets past no certificate. So with a guard of that kind, every
  /// name is allowed unless the configuration lists some.
  KnownHosts(const config::Configuration& configuration, bool has_other_guard);

  /// `header` is a Host header, or empty.
  bool Allows(const std::string& header) const;

 private:
  std::vector<std::string> patterns_;
};

}  // namespace weir::rest
