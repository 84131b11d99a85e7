#pragma once

#include <string>

#include "common/metrics/scrape.h"
#include "taskmanager/task_manager.h"

namespace weir::taskmanager {

/// Managed and network memory. Threading: the TaskManager's loop.
void AddMemoryMetrics(metrics::Scrape& scrape, const TaskManager& manager);
/// Their part of docs/metrics.md.
std::string DescribeMemoryMetrics();

}  // namespace weir::taskmanager
