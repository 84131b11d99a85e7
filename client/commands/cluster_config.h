#pragma once

#include "client/commands/arguments.h"
#include "client/rest/jobmanager_link.h"
#include "common/config/configuration.h"

namespace weir::client {

/// The configuration that `--conf` gives, and `-D` too unless the command has a job.
config::Configuration LoadSettings(const Arguments& arguments);

/// What this machine knows of the jobs' settings in the cluster that a command addresses. That is
/// nothing if only `-m` names it, since the files here describe some other cluster.
config::Configuration ClusterConfiguration(const Arguments& arguments);

/// The JobManagers of `-m`, or else the configured ones. TLS and the token are as configured even
/// with `-m`.
Cluster ClusterOf(const Arguments& arguments);

}  // namespace weir::client
