#pragma once

#include <vector>

#include "common/config/conf_file.h"

namespace weir::config {

/// The settings that Flink's container images take from the environment: JOB_MANAGER_RPC_ADDRESS,
/// TASK_MANAGER_NUMBER_OF_TASK_SLOTS, and last the lines of FLINK_PROPERTIES, with their variables
/// expanded. Throws UsageError, naming the line but never quoting it.
std::vector<Entry> ReadEnvironment();

}  // namespace weir::config
