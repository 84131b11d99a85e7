#pragma once

#include <string>

#include "common/metrics/scrape.h"
#include "taskmanager/task_manager.h"

namespace weir::taskmanager {

/// The uploads of each job that has a changelog here. Threading: the TaskManager's loop.
void AddChangelogMetrics(metrics::Scrape& scrape, const TaskManager& manager);
/// Their part of docs/metrics.md.
std::string DescribeChangelogMetrics();

}  // namespace weir::taskmanager
