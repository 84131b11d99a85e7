#include "common/config/options/security_options.h"

#include <fmt/format.h>

#include "api/error.h"
#include "common/address.h"
#include "common/config/declaration.h"
#include "common/config/keys.h"
#include "common/config/options/daemon_options.h"
#include "common/config/reporters.h"

namespace weir::config {
namespace {

Section access_section{"Access"};
Section tls_section{"TLS"};

Option<std::string> DaemonText(Section& into, std::string_view key, std::string_view description,
                               std::string_view fallback_key = {}) {
  return {into.Add({.key = key,
                    .fallback_key = fallback_key,
                    .scope = Scope::kDaemon,
                    .description = description})};
}

Option<bool> DaemonFlag(Section& into, std::string_view key, bool initial,
                        std::string_view description, std::string_view fallback_key = {}) {
  return {into.Add({.key = key,
                    .type = ValueType::kBool,
                    .default_value = initial ? "true" : "false",
                    .fallback_key = fallback_key,
                    .scope = Scope::kDaemon,
                    .description = description})};
}

Declaration StoreType(std::string_view key) {
  return {.key = key,
          .type = ValueType::kChoice,
          .choices = "PKCS12 PEM JKS JCEKS",
          .scope = Scope::kDaemon,
          .status = Status::kDormant};
}

bool HasToken(const Configuration& configuration, const TokenOptions& options) {
  return configuration.IsSet(options.token) || configuration.IsSet(options.file);
}

}  // namespace

const Option<bool> kAllowUnauthenticated =
    DaemonFlag(access_section, "security.allow-unauthenticated", false,
               "Lets a daemon listen beyond loopback without [authentication](security.md). "
               "Whoever can reach it can then run code on the cluster.");
const TokenOptions kRestToken = {
    DaemonText(access_section, "security.rest.token", "The bearer token that REST asks for."),
    DaemonText(access_section, "security.rest.token-file", "A file that holds it instead.")};
const TokenOptions kMetricsToken = {
    DaemonText(access_section, "security.metrics.token",
               "The bearer token that the Prometheus endpoints ask for."),
    DaemonText(access_section, "security.metrics.token-file", "A file that holds it instead.")};
const Option<std::string> kRestAllowedHosts =
    DaemonText(access_section, "rest.allowed-hosts",
               "More names under which REST may be addressed, such as a proxy's, separated by `,`. "
               "A `*` stands for any text.");
const Option<bool> kJobLibrariesEnabled = DaemonFlag(
    access_section, "security.job-libraries.enabled", true, "Whether jobs may bring native code.");

const TlsOptions kInternalTls = {
    DaemonFlag(tls_section, "security.ssl.internal.enabled", false,
               "Mutual TLS on the control and data ports.", "security.ssl.enabled"),
    DaemonText(tls_section, "security.ssl.internal.keystore",
               "A daemon's key and certificates, as PKCS#12 or PEM.", "security.ssl.keystore"),
    DaemonText(tls_section, "security.ssl.internal.keystore-password", "Its password.",
               "security.ssl.keystore-password"),
    DaemonText(tls_section, "security.ssl.internal.key-password",
               "The password of a PEM key, if that is another.", "security.ssl.key-password"),
    DaemonText(tls_section, "security.ssl.internal.truststore",
               "The certificates that make a peer one of the cluster's daemons.",
               "security.ssl.truststore"),
    DaemonText(tls_section, "security.ssl.internal.truststore-password", "Its password.",
               "security.ssl.truststore-password"),
    DaemonText(tls_section, "security.ssl.internal.cert.fingerprint",
               "A peer's certificate must also have one of these SHA-1 or SHA-256 digests.")};
const TlsOptions kRestTls = {
    DaemonFlag(tls_section, "security.ssl.rest.enabled", false, "TLS on REST.",
               "security.ssl.enabled"),
    DaemonText(tls_section, "security.ssl.rest.keystore",
               "The JobManager's key and certificates, or with mutual TLS a client's.",
               "security.ssl.keystore"),
    DaemonText(tls_section, "security.ssl.rest.keystore-password", "Its password.",
               "security.ssl.keystore-password"),
    DaemonText(tls_section, "security.ssl.rest.key-password",
               "The password of a PEM key, if that is another.", "security.ssl.key-password"),
    DaemonText(tls_section, "security.ssl.rest.truststore",
               "The certificates by which the other end is trusted. Without it a client trusts the "
               "system's.",
               "security.ssl.truststore"),
    DaemonText(tls_section, "security.ssl.rest.truststore-password", "Its password.",
               "security.ssl.truststore-password"),
    DaemonText(tls_section, "security.ssl.rest.cert.fingerprint",
               "The other end's certificate must also have one of these digests.")};
const Option<bool> kRestMutualTls =
    DaemonFlag(tls_section, "security.ssl.rest.authentication-enabled", false,
               "A client of REST must present a trusted certificate.");
const Option<bool> kVerifyHostname =
    DaemonFlag(tls_section, "security.ssl.verify-hostname", true,
               "A client of REST checks that the certificate is for the host that it asked for.");
const Option<std::string> kTlsProtocol = {tls_section.Add(
    {.key = "security.ssl.protocol",
     .default_value = "TLSv1.2",
     .scope = Scope::kDaemon,
     .description = "The oldest version on the REST and data ports: `TLSv1.2` or `TLSv1.3`."})};
const Option<std::string> kTlsAlgorithms =
    DaemonText(tls_section, "security.ssl.algorithms",
               "Their cipher suites, by standard name, separated by `,`. By default those of TLS "
               "1.3, and ECDHE with AES-GCM or ChaCha20.");

namespace {

constexpr std::string_view kForBoth = "For both of the above, where their own key is not set.";
const Option<bool> kBothEnabled = DaemonFlag(tls_section, "security.ssl.enabled", false, kForBoth);
const Option<std::string> kForBothStores[] = {
    DaemonText(tls_section, "security.ssl.keystore", kForBoth),
    DaemonText(tls_section, "security.ssl.keystore-password", kForBoth),
    DaemonText(tls_section, "security.ssl.key-password", kForBoth),
    DaemonText(tls_section, "security.ssl.truststore", kForBoth),
    DaemonText(tls_section, "security.ssl.truststore-password", kForBoth)};

}  // namespace

void RequireGuardedPorts(const Configuration& configuration, DaemonKind daemon) {
  if (configuration.Get(kAllowUnauthenticated)) return;
  std::vector<std::string> open;
  const auto check = [&](std::string_view key, const std::string& host, const auto& remedy) {
    if (IsLoopback(host)) return;
    open.push_back(fmt::format("{} is '{}', without {}", key, host, remedy.declaration.key));
  };
  const bool jobmanager = daemon == DaemonKind::kJobManager;
  if (jobmanager && !HasToken(configuration, kRestToken) && !configuration.Get(kRestMutualTls)) {
    check(kRestBindAddress.declaration.key, configuration.Get(kRestBindAddress), kRestToken.file);
  }
  if (!configuration.Get(kInternalTls.enabled)) {
    const Option<std::string>& host = jobmanager ? kJobManagerBindHost : kTaskManagerBindHost;
    check(host.declaration.key, configuration.Get(host), kInternalTls.enabled);
  }
  for (const Reporter& reporter : Reporters(configuration)) {
    if (!reporter.is_prometheus() || HasToken(configuration, kMetricsToken)) continue;
    check(fmt::format("metrics.reporter.{}.bind-address", reporter.name), reporter.bind_address,
          kMetricsToken.file);
  }
  if (open.empty()) return;
  throw UsageError(fmt::format(
      "it would listen beyond loopback without authentication: {}. 'weir certificates' makes what "
      "those need. On a network that you trust, set {}: true instead",
      fmt::join(open, "; "), kAllowUnauthenticated.declaration.key));
}

void RequireJobLibrariesEnabled(const Configuration& configuration) {
  if (configuration.Get(kJobLibrariesEnabled)) return;
  throw UsageError(fmt::format("this cluster runs no job libraries: {} is false",
                               kJobLibrariesEnabled.declaration.key));
}

Sections SecuritySections() { return {&access_section, &tls_section}; }

// Each is named, so that a misspelt key of TLS is reported as unknown.
Section UnsupportedSecurity() {
  using enum ValueType;
  using enum Status;
  return {"Tuning of TLS and REST",
          {
              StoreType("security.ssl.*.keystore-type"),
              StoreType("security.ssl.*.truststore-type"),
              Dormant("security.ssl.provider", kText),
              {.key = "security.ssl.*session-cache-size", .type = kInt, .status = kWarns},
              {.key = "security.ssl.*-timeout", .type = kInt, .status = kWarns},
              // In Flink these could exempt a port from TLS.
              {.key = "web.ssl.enabled",
               .type = kBool,
               .old_keys = "jobmanager.web.ssl.enabled",
               .status = kWarns},
              {.key = "taskmanager.data.ssl.enabled", .type = kBool, .status = kWarns},
              {.key = "rest.server.max-content-length", .type = kInt, .status = kWarns},
              {.key = "web.access-control-allow-origin",
               .old_keys = "jobmanager.web.access-control-allow-origin",
               .status = kWarns},
          }};
}

void RequireSecurityUsable(const Configuration& configuration) {
  const auto needs = [&](const Option<bool>& feature, const auto& needed, bool is_there) {
    if (!configuration.Get(feature) || is_there) return;
    throw UsageError(fmt::format("{} needs {}", feature.declaration.key, needed.declaration.key));
  };
  const auto needs_file = [&](const Option<bool>& feature, const Option<std::string>& file) {
    needs(feature, file, configuration.Find(file).has_value());
  };
  needs_file(kInternalTls.enabled, kInternalTls.keystore);
  needs_file(kInternalTls.enabled, kInternalTls.truststore);
  needs_file(kRestTls.enabled, kRestTls.keystore);
  needs(kRestMutualTls, kRestTls.enabled, configuration.Get(kRestTls.enabled));
  needs_file(kRestMutualTls, kRestTls.truststore);
}

}  // namespace weir::config
