#pragma once

#include <string>
#include <vector>

#include "jobmanager/diagnosis/critical_path.h"
#include "jobmanager/job/attempt.h"
#include "jobmanager/job/job_settings.h"

namespace weir::jobmanager {

/// Why a checkpoint took as long as it did, in words (docs/diagnosis.md). It outlives the attempt.
struct Diagnosis {
  struct Suggestion {
    /// A key of the configuration or of an operator, and perhaps a value for it.
    std::string setting;
    std::string value;
    std::string reason;
  };

  CriticalPath path;
  std::int64_t duration_ms = 0;
  bool slow = false;
  std::vector<std::string> vertex_names;
  /// The id of the path's bottleneck, or empty.
  std::string bottleneck;
  std::string summary;
  /// Empty unless it is slow or in progress.
  std::vector<std::string> findings;
  /// Empty unless it is slow. The likeliest remedy is first.
  std::vector<Suggestion> suggestions;
};

/// A pure function. It never suggests unaligned checkpoints while storage may be the cause.
Diagnosis Diagnose(const Evidence& evidence, const CheckpointSettings& settings);

/// The same for a checkpoint of `attempt` that is in progress or is just ending.
Diagnosis Diagnose(const CheckpointRecord& record, const Attempt& attempt,
                   const CheckpointSettings& settings, Clock& clock);

}  // namespace weir::jobmanager
