#pragma once

#include <cstdint>
#include <optional>

#include "jobmanager/checkpoint/statistics.h"

namespace weir::jobmanager {

/// Where one subtask's time went during one checkpoint: spans that follow each other from the
/// trigger on. Until the subtask acknowledges, they end at its last report.
struct Timeline {
  using Phase = proto::CheckpointProgress::Phase;

  /// Of a subtask that has acknowledged.
  static Timeline Of(const SubtaskRecord& subtask, Timestamp triggered);
  /// Of one that has not, from a report that came `reported_ms` after the trigger.
  static Timeline Of(const proto::TaskReport& report, CheckpointId id, std::int64_t reported_ms);

  std::int64_t travel_ms = 0;
  std::int64_t alignment_ms = 0;
  /// The barrier's way from the head of the chain to its end, which counts as travel.
  std::int64_t chain_ms = 0;
  std::int64_t sync_ms = 0;
  std::int64_t upload_ms = 0;
  /// The phase that it is in. Empty once it has acknowledged.
  std::optional<Phase> pending;

  /// Until it passed the barrier on.
  std::int64_t waiting_ms() const { return travel_ms + alignment_ms + chain_ms; }
  std::int64_t total_ms() const { return waiting_ms() + sync_ms + upload_ms; }
  std::int64_t Spent(Phase phase) const;
  Phase Longest() const;
};

}  // namespace weir::jobmanager
