#include "common/config/configuration.h"
#include "common/config/declaration.h"
#include "common/config/keys.h"

namespace weir::config {

Sections HighAvailabilitySections() { return {}; }

Section UnsupportedHighAvailability() {
  using enum ValueType;
  using enum Scope;
  using enum Status;
  return {
      "High availability",
      {
          {.key = "high-availability.type",
           .type = kChoice,
           .default_value = "none",
           .choices = "none zookeeper kubernetes",
           .aliases = "org.apache.flink.kubernetes.highavailability.KubernetesHaServicesFactory="
                      "kubernetes",
           .old_keys = "recovery.mode high-availability",
           .scope = kDaemon,
           .status = kRefused},
          Dormant("high-availability.kubernetes.*", kDuration),
          Dormant("high-availability.cluster-id", kText,
                  "high-availability.zookeeper.path.namespace recovery.zookeeper.path.namespace"),
          Dormant("high-availability.job.delay", kText, "recovery.job.delay"),
          Dormant("high-availability.jobmanager.port", kText, "recovery.jobmanager.port"),
          Dormant("high-availability.storageDir", kText,
                  "high-availability.zookeeper.storageDir recovery.zookeeper.storageDir"),
          Dormant("high-availability.zookeeper.client.acl", kText),
          Dormant("high-availability.zookeeper.client.authorization", kText),
          Dormant("high-availability.zookeeper.client.connection-timeout", kDuration,
                  "recovery.zookeeper.client.connection-timeout"),
          Dormant("high-availability.zookeeper.client.ensemble-tracker", kBool),
          Dormant("high-availability.zookeeper.client.max-close-wait", kDuration),
          Dormant("high-availability.zookeeper.client.max-retry-attempts", kInt,
                  "recovery.zookeeper.client.max-retry-attempts"),
          Dormant("high-availability.zookeeper.client.max-retry-wait", kDuration),
          Dormant("high-availability.zookeeper.client.retry-wait", kDuration,
                  "recovery.zookeeper.client.retry-wait"),
          Dormant("high-availability.zookeeper.client.session-timeout", kDuration,
                  "recovery.zookeeper.client.session-timeout"),
          Dormant("high-availability.zookeeper.client.simulated-session-expiration-percent", kInt),
          Dormant("high-availability.zookeeper.client.tolerate-suspended-connections", kBool),
          Dormant("high-availability.zookeeper.path.execution-plans", kText,
                  "recovery.zookeeper.path.jobgraphs high-availability.zookeeper.path.jobgraphs"),
          Dormant("high-availability.zookeeper.path.root", kText, "recovery.zookeeper.path.root"),
          Dormant("high-availability.zookeeper.path.running-registry", kText),
          Dormant("high-availability.zookeeper.quorum", kText, "recovery.zookeeper.quorum"),
          Dormant("job-result-store.delete-on-commit", kBool),
          Dormant("job-result-store.storage-path", kText),
      }};
}

void RequireHighAvailabilityUsable(const Configuration& /*configuration*/) {}

}  // namespace weir::config
