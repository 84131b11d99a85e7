#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "client/commands/cluster_config.h"
#include "client/commands/commands.h"
#include "client/rest/http_client.h"
#include "common/config/options/daemon_options.h"

namespace weir::client {

void ProbeHealth(const Arguments& arguments) {
  const std::int64_t port = LoadSettings(arguments).Get(config::kHealthPort);
  if (port == 0) throw UsageError("health.port is not set, so the daemon answers no probes");
  const HttpRoute route{.address = fmt::format("127.0.0.1:{}", port),
                        .patience = std::chrono::seconds(8),
                        .give_up = [] { return false; }};
  HttpAnswer answer = Exchange(route, {.method = "GET", .target = "/" + arguments.probe});
  absl::StripAsciiWhitespace(&answer.body);
  if (answer.status != 200) throw Error(fmt::format("not {}: {}", arguments.probe, answer.body));
  fmt::print("{}\n", arguments.probe);
}

}  // namespace weir::client
