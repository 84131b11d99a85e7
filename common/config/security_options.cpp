#include "common/config/security_options.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include "api/error.h"
#include "common/config/declaration.h"
#include "common/config/keys.h"
#include "common/config/options.h"
#include "common/config/reporters.h"

namespace weir::config {
namespace {

Section access_section{"Access"};

}  // namespace

const Option<bool> kAllowUnauthenticated = {access_section.Add(
    {.key = "security.allow-unauthenticated",
     .type = ValueType::kBool,
     .default_value = "false",
     .scope = Scope::kDaemon,
     .description = "Lets a daemon listen beyond loopback without authentication. Whoever can "
                    "reach it can then run code on the cluster."})};

bool IsLoopback(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::string text(host);
  if (in_addr v4{}; inet_pton(AF_INET, text.c_str(), &v4) == 1) {
    return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (in6_addr v6{}; inet_pton(AF_INET6, text.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return host == "localhost";
}

void RequireGuardedPorts(const Configuration& configuration, DaemonKind daemon) {
  if (configuration.Get(kAllowUnauthenticated)) return;
  std::vector<std::string> open;
  const auto check = [&](std::string_view key, const std::string& host) {
    if (!IsLoopback(host)) open.push_back(fmt::format("{} is '{}'", key, host));
  };
  const auto check_option = [&](const Option<std::string>& option) {
    check(option.declaration.key, configuration.Get(option));
  };
  if (daemon == DaemonKind::kJobManager) check_option(kRestBindAddress);
  check_option(daemon == DaemonKind::kJobManager ? kJobManagerBindHost : kTaskManagerBindHost);
  for (const Reporter& reporter : Reporters(configuration)) {
    if (!reporter.is_prometheus()) continue;
    check(fmt::format("metrics.reporter.{}.bind-address", reporter.name), reporter.bind_address);
  }
  if (open.empty()) return;
  throw UsageError(fmt::format(
      "it would listen beyond loopback without authentication: {}. On a network that you trust, "
      "set {}: true",
      fmt::join(open, "; "), kAllowUnauthenticated.declaration.key));
}

Sections SecuritySections() { return {&access_section}; }

Section UnsupportedSecurity() {
  using enum ValueType;
  using enum Scope;
  using enum Status;
  return {"TLS",
          {
              {.key = "security.ssl.enabled",
               .type = kBool,
               .default_value = "false",
               .scope = kDaemon,
               .status = kRefused},
              {.key = "security.ssl.internal.enabled",
               .type = kBool,
               .default_value = "false",
               .scope = kDaemon,
               .status = kRefused},
              {.key = "security.ssl.rest.enabled",
               .type = kBool,
               .default_value = "false",
               .scope = kDaemon,
               .status = kRefused},
              {.key = "security.ssl.rest.authentication-enabled",
               .type = kBool,
               .default_value = "false",
               .scope = kDaemon,
               .status = kRefused},
              Dormant("security.ssl.*", kText),
              Dormant("web.ssl.enabled", kBool, "jobmanager.web.ssl.enabled"),
              Dormant("taskmanager.data.ssl.enabled", kBool),
              {.key = "rest.server.max-content-length", .type = kInt, .status = kWarns},
              {.key = "web.access-control-allow-origin",
               .old_keys = "jobmanager.web.access-control-allow-origin",
               .status = kWarns},
          }};
}

void RequireSecurityUsable(const Configuration& /*configuration*/) {}

}  // namespace weir::config
