#include "common/daemon/health_port.h"

#include <fmt/core.h>

#include <array>

#include "common/call_on.h"
#include "common/config/options/daemon_options.h"
#include "common/net/http_service.h"
#include "common/secrets.h"

namespace weir {
namespace {

constexpr std::size_t kMaxProbes = 8;
constexpr std::chrono::seconds kLoopPatience{5};

net::HttpResponse Verdict(const std::string& obstacle) {
  return {obstacle.empty() ? 200 : 503,
          {{"content-type", "text/plain; charset=utf-8"}, {"x-content-type-options", "nosniff"}},
          (obstacle.empty() ? "ok" : HideSecrets(obstacle)) + "\n"};
}

net::HttpResponse Probe(const std::string& path, Executor& loop,
                        const HealthPort::Obstacle& obstacle) {
  if (path != "/live" && path != "/ready") return net::HttpRefusal(404, "Not found");
  std::future<std::string> answer = CallOn(loop, obstacle);
  if (answer.wait_for(kLoopPatience) != std::future_status::ready) {
    return Verdict(fmt::format("its event loop has stood still for {} s", kLoopPatience.count()));
  }
  return Verdict(path == "/ready" ? answer.get() : "");
}

}  // namespace

HealthPort::HealthPort(const config::Configuration& configuration, Executor& loop,
                       Obstacle obstacle) {
  const auto port = static_cast<std::uint16_t>(configuration.Get(config::kHealthPort));
  if (port == 0) return;
  const auto handle = [&loop, obstacle = std::move(obstacle)](const net::HttpRequest& it) {
    return Probe(it.path, loop, obstacle);
  };
  try {
    service_ = std::make_unique<net::HttpService>(
        "127.0.0.1", std::array{port},
        net::HttpService::Rules{"health", nullptr, kMaxProbes, handle});
  } catch (const Error& error) {
    throw Error(fmt::format("listen on health.port {}: {}", port, error.what()));
  }
}

HealthPort::~HealthPort() = default;

}  // namespace weir
