#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/rest/rest_client.h"

namespace weir::client {

struct Attachment {
  std::string job;
  /// The operators whose rows measure its progress.
  std::vector<std::string> sources;
  /// Whether it has a print-sink, whose lines go to standard output.
  bool prints = false;
  /// Otherwise an interrupted client leaves the job running, as Flink's does.
  bool cancel_on_interrupt = false;
  /// Called between polls; throws if there is no point in going on.
  std::function<void()> check_cluster = [] {};
};

/// Shows the job's progress and restarts on standard error, and returns once it has finished.
/// Throws Error if it fails, with the cause, or is cancelled, or if this process is interrupted.
void Follow(RestClient& rest, const Attachment& attachment);

}  // namespace weir::client
