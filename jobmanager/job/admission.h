#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <span>

#include "jobmanager/job/job.h"

namespace weir::jobmanager {

/// A submission, while all is checked that can be checked before its job exists.
struct Admission {
  /// Fills in the rest, and makes the job's directories. Blocks, and throws if the job cannot run.
  void Prepare(FileSystem& files);
  /// Afterwards, on the event loop: why it cannot start beside `jobs`, or null.
  std::exception_ptr FindConflict(std::span<const std::unique_ptr<Job>> jobs) const;

  Submission submission;
  config::Configuration configuration;
  std::optional<CompletedCheckpoint> start_from;
};

}  // namespace weir::jobmanager
