#pragma once

#include "common/config/configuration.h"

namespace weir::jobmanager {

/// Runs the daemon until it is told to stop. With high availability it stands by until it is
/// elected, and again whenever its term ends.
void Serve(const config::Configuration& configuration);

}  // namespace weir::jobmanager
