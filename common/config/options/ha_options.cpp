#include "common/config/options/ha_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "api/error.h"
#include "common/config/declaration.h"
#include "common/config/keys.h"

namespace weir::config {
namespace {

using enum ValueType;
using enum Scope;

Section high_availability{"High availability"};

Declaration WithoutEffect(std::string_view key, ValueType type, std::string_view old_keys = {}) {
  return {
      .key = key, .type = type, .old_keys = old_keys, .scope = kDaemon, .status = Status::kWarns};
}

}  // namespace

Sections HighAvailabilitySections() { return {&high_availability}; }

const Option<std::string> kHaType = {high_availability.Add(
    {.key = "high-availability.type",
     .type = kChoice,
     .default_value = "none",
     .choices = "none filesystem zookeeper kubernetes",
     .aliases = "org.apache.flink.kubernetes.highavailability.KubernetesHaServicesFactory="
                "kubernetes",
     .old_keys = "recovery.mode high-availability",
     .scope = kDaemon,
     .description =
         "What elects the JobManager and remembers its jobs. `kubernetes` is refused."})};
const Option<std::string> kHaStorageDir = {high_availability.Add(
    {.key = "high-availability.storageDir",
     .old_keys = "high-availability.zookeeper.storageDir recovery.zookeeper.storageDir",
     .scope = kDaemon,
     .description = "Where jobs are kept for the next JobManager, with their secrets."})};
const Option<std::string> kHaClusterId = {high_availability.Add(
    {.key = "high-availability.cluster-id",
     .default_value = "/default",
     .old_keys = "high-availability.zookeeper.path.namespace recovery.zookeeper.path.namespace",
     .scope = kDaemon,
     .description = "Keeps clusters apart that share that directory or a ZooKeeper."})};
const Option<std::string> kHaJobManagerPort = {high_availability.Add(
    {.key = "high-availability.jobmanager.port",
     .type = kPortRange,
     .old_keys = "recovery.jobmanager.port",
     .scope = kDaemon,
     .description = "With `zookeeper`, the first free one of these ports replaces "
                    "`jobmanager.rpc.port`; 0 is any port."})};
const Option<std::string> kZooKeeperQuorum = {
    high_availability.Add({.key = "high-availability.zookeeper.quorum",
                           .old_keys = "recovery.zookeeper.quorum",
                           .scope = kDaemon,
                           .description = "ZooKeeper's servers, as `host:port,host:port`."})};
const Option<std::string> kZooKeeperRoot = {
    high_availability.Add({.key = "high-availability.zookeeper.path.root",
                           .default_value = "/flink",
                           .old_keys = "recovery.zookeeper.path.root",
                           .scope = kDaemon,
                           .description = "The node that holds one for each cluster id."})};
const Option<Duration> kZooKeeperSessionTimeout = {high_availability.Add(
    {.key = "high-availability.zookeeper.client.session-timeout",
     .type = kDuration,
     .default_value = "1 min",
     .min = "100 ms",
     .max = "1 d",
     .old_keys = "recovery.zookeeper.client.session-timeout",
     .scope = kDaemon,
     .description = "How long a leader may be silent before a standby takes over. ZooKeeper "
                    "keeps it within its own bounds."})};
const Option<std::string> kZooKeeperAcl = {high_availability.Add(
    {.key = "high-availability.zookeeper.client.acl",
     .type = kChoice,
     .default_value = "open",
     .choices = "open creator",
     .scope = kDaemon,
     .description =
         "With `creator`, only clients with the same authorization can use the nodes."})};
const Option<std::string> kZooKeeperAuthorization = {high_availability.Add(
    {.key = "high-availability.zookeeper.client.authorization",
     .scope = kDaemon,
     .description = "One scheme and its credentials, such as `digest:USER:PASSWORD`."})};
const Option<std::string> kFailoverStrategy = {high_availability.Add(
    {.key = "jobmanager.execution.failover-strategy",
     .type = kChoice,
     .default_value = "region",
     .choices = "region full",
     .description = "Whether a failure restarts the tasks that are connected to the failed one, "
                    "or all."})};

Section UnsupportedHighAvailability() {
  return {
      "Other settings of high availability",
      {
          Dormant("high-availability.kubernetes.*", kDuration),
          WithoutEffect("high-availability.job.delay", kText, "recovery.job.delay"),
          WithoutEffect("high-availability.zookeeper.client.connection-timeout", kDuration,
                        "recovery.zookeeper.client.connection-timeout"),
          WithoutEffect("high-availability.zookeeper.client.ensemble-tracker", kBool),
          WithoutEffect("high-availability.zookeeper.client.max-close-wait", kDuration),
          WithoutEffect("high-availability.zookeeper.client.max-retry-attempts", kInt,
                        "recovery.zookeeper.client.max-retry-attempts"),
          WithoutEffect("high-availability.zookeeper.client.max-retry-wait", kDuration),
          WithoutEffect("high-availability.zookeeper.client.retry-wait", kDuration,
                        "recovery.zookeeper.client.retry-wait"),
          WithoutEffect("high-availability.zookeeper.client.simulated-session-expiration-percent",
                        kInt),
          WithoutEffect("high-availability.zookeeper.client.tolerate-suspended-connections", kBool),
          WithoutEffect(
              "high-availability.zookeeper.path.execution-plans", kText,
              "recovery.zookeeper.path.jobgraphs high-availability.zookeeper.path.jobgraphs"),
          WithoutEffect("high-availability.zookeeper.path.running-registry", kText),
          WithoutEffect("job-result-store.delete-on-commit", kBool),
          WithoutEffect("job-result-store.storage-path", kText),
      }};
}

std::string ReadNodePath(const Configuration& configuration, const Option<std::string>& option) {
  const std::string text = configuration.Get(option);
  const std::vector<std::string> names = absl::StrSplit(text, '/', absl::SkipEmpty());
  std::string path;
  for (const std::string& name : names) {
    if (name == "." || name == ".." || !std::ranges::all_of(name, absl::ascii_isgraph)) {
      throw UsageError(
          fmt::format("{}: expected names of visible ASCII characters other than . and "
                      ".., separated by /",
                      option.declaration.key));
    }
    path.append("/").append(name);
  }
  return path;
}

void RequireHighAvailabilityUsable(const Configuration& configuration) {
  const std::string type = configuration.Get(kHaType);
  if (type == "none") return;
  if (type == "kubernetes") {
    throw UsageError(
        "high-availability.type: 'kubernetes' is not supported yet; use filesystem, on a "
        "persistent volume, or zookeeper");
  }
  const auto require = [&](const Option<std::string>& option, std::string_view because) {
    std::string value = configuration.Find(option).value_or("");
    if (!value.empty()) return value;
    throw UsageError(fmt::format("{}, so {} must be set", because, option.declaration.key));
  };
  const std::string chosen = "high-availability.type is " + type;
  const std::string directory = require(kHaStorageDir, chosen);
  ReadNodePath(configuration, kHaClusterId);
  if (type == "filesystem") {
    if (directory.find("://") == std::string::npos || directory.starts_with("file:")) return;
    throw UsageError(chosen +
                     ", which locks a file, so high-availability.storageDir must be a local or "
                     "mounted directory");
  }
  require(kZooKeeperQuorum, chosen);
  ReadNodePath(configuration, kZooKeeperRoot);
  if (configuration.Get(kZooKeeperAcl) == "creator") {
    require(kZooKeeperAuthorization, "high-availability.zookeeper.client.acl is creator");
  }
  if (configuration.Find(kZooKeeperAuthorization).value_or(":").find(':') == std::string::npos) {
    throw UsageError(
        "high-availability.zookeeper.client.authorization: expected SCHEME:CREDENTIALS");
  }
}

}  // namespace weir::config
