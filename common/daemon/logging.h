#pragma once

#include "common/config/configuration.h"

namespace weir {

/// Applies the `log.` options, and keeps the configuration's secrets out of the log. Call it before
/// any thread starts. Throws UsageError if the file cannot be opened.
void SetUpLogging(const config::Configuration& configuration);

}  // namespace weir
