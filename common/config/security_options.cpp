#include "common/config/configuration.h"
#include "common/config/declaration.h"
#include "common/config/keys.h"

namespace weir::config {

Sections SecuritySections() { return {}; }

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
