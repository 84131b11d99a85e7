#pragma once

#include <string>

#include "common/metrics/scrape.h"
#include "taskmanager/task/task.h"

namespace weir::taskmanager {

/// A task's totals at one moment.
struct TaskSample {
  Instant at;
  proto::TaskReport report;
  std::uint64_t frames_in = 0;
  std::uint64_t frames_out = 0;
  std::uint64_t remote_frames_in = 0;
  std::uint64_t remote_bytes_in = 0;
  std::uint64_t held_by_log_ns = 0;
};

/// Rates are measured between the two.
struct Samples {
  const TaskSample& now;
  const TaskSample& before;
};

/// Those of one task and of its operators.
void AddSubtaskMetrics(metrics::Scrape& scrape, const std::string& taskmanager_id,
                       const Task& subtask, Samples samples, Timestamp wall_time);
/// Their part of docs/metrics.md.
std::string DescribeSubtaskMetrics();

}  // namespace weir::taskmanager
