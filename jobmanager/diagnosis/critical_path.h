#pragma once

#include <optional>
#include <vector>

#include "jobmanager/diagnosis/timeline.h"

namespace weir::jobmanager {

/// What a task has reported around one checkpoint.
struct TaskReports {
  /// From before the trigger.
  const proto::TaskReport& before;
  const proto::TaskReport& latest;
  /// When `latest` came, after the trigger.
  std::int64_t reported_ms;
};

/// All that is known of one checkpoint. It borrows.
struct Evidence {
  const CheckpointRecord& record;
  const proto::JobGraph& graph;
  /// By vertex, then subtask.
  std::vector<std::vector<TaskReports>> reports;
  /// From the trigger to its end, or to now.
  std::int64_t duration_ms;
};

struct SubtaskIndex {
  std::uint32_t vertex = 0;
  std::uint32_t subtask = 0;

  bool operator==(const SubtaskIndex&) const = default;
};

/// What a checkpoint's duration comes from.
struct CriticalPath {
  /// The busiest operator of the busiest task.
  struct Bottleneck {
    SubtaskIndex at;
    std::uint32_t operator_index;  ///< In the graph.
    double busy;                   ///< The operator's share of the task's time.
  };
  /// One subtask has at least twice the average of its vertex's others.
  struct Skew {
    SubtaskIndex at;
    double share;  ///< Of the vertex's rows or, if the phase is about state, its bytes.
    bool keyed;
  };

  /// By vertex, then subtask.
  std::vector<std::vector<Timeline>> timelines;
  /// The subtask that it waited for. Empty if that was the JobManager, writing the metadata.
  std::optional<SubtaskIndex> subtask;
  /// Where most of that time went. Empty if the subtask's reports cover too little of it.
  std::optional<Timeline::Phase> phase;
  /// Storage took much of some subtask's time, or has not finished and still may.
  bool storage_is_suspect = false;
  /// These two only if it waited for barriers: the furthest upstream that held one for long.
  std::optional<SubtaskIndex> held_at;
  std::optional<Bottleneck> bottleneck;
  std::optional<Skew> skew;
  /// The bottleneck has peers, and received enough rows for skew to show.
  bool skew_would_show = false;

  const Timeline& at(SubtaskIndex index) const { return timelines[index.vertex][index.subtask]; }
  bool waited_for_barriers() const {
    return phase && phase <= proto::CheckpointProgress::ALIGNMENT;
  }
};

CriticalPath FindCriticalPath(const Evidence& evidence);

}  // namespace weir::jobmanager
