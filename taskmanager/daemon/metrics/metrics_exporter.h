#pragma once

#include <deque>
#include <map>
#include <string>

#include "common/metrics/scrape.h"
#include "taskmanager/daemon/metrics/subtask_metrics.h"
#include "taskmanager/task_manager.h"

namespace weir::taskmanager {

/// Reads a TaskManager's metrics from the counters that its tasks keep anyway.
///
/// Ownership: outlives the work on `loop`. Threading: `loop`.
class MetricsExporter {
 public:
  MetricsExporter(const TaskManager& manager, const Clock& clock, Executor& loop)
      : manager_(manager), clock_(clock), loop_(loop) {}

  /// Samples the tasks now and every second, so that rates do not depend on who scrapes how often.
  void KeepSampling();
  metrics::Scrape Collect() const;

 private:
  const TaskManager& manager_;
  const Clock& clock_;
  Executor& loop_;
  std::map<TaskAddress, std::deque<TaskSample>> history_;  // Oldest first.
};

/// The TaskManager's part of docs/metrics.md.
std::string DescribeMetrics();

}  // namespace weir::taskmanager
