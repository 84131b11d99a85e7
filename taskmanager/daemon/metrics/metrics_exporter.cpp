#include "taskmanager/daemon/metrics/metrics_exporter.h"

#include "taskmanager/daemon/metrics/changelog_metrics.h"
#include "taskmanager/daemon/metrics/memory_metrics.h"
#include "taskmanager/daemon/metrics/subtask_metrics.h"
#include "taskmanager/task/task.h"

namespace weir::taskmanager {
namespace {

/// Rates cover this many seconds.
constexpr std::size_t kSamples = 5;

TaskSample Sample(const Task& task, Instant now) {
  const TaskMetrics& metrics = task.metrics();
  return {now,
          metrics.Report(now),
          metrics.frames_in.value(),
          metrics.frames_out.value(),
          metrics.remote_frames_in.value(),
          metrics.remote_bytes_in.value(),
          metrics.HeldByLogNs(now)};
}

}  // namespace

void MetricsExporter::KeepSampling() {
  const auto& tasks = manager_.tasks();
  std::erase_if(history_, [&](const auto& entry) { return !tasks.contains(entry.first); });
  for (const auto& [address, task] : tasks) {
    std::deque<TaskSample>& samples = history_[address];
    samples.push_back(Sample(*task, clock_.Now()));
    if (samples.size() > kSamples) samples.pop_front();
  }
  loop_.PostAfter(std::chrono::seconds(1), [this] { KeepSampling(); });
}

metrics::Scrape MetricsExporter::Collect() const {
  metrics::Scrape scrape;
  AddMemoryMetrics(scrape, manager_);
  for (const auto& [address, task] : manager_.tasks()) {
    const TaskSample now = Sample(*task, clock_.Now());
    const auto earlier = history_.find(address);
    const TaskSample& before = earlier == history_.end() ? now : earlier->second.front();
    AddSubtaskMetrics(scrape, manager_.registration().taskmanager_id(), *task, {now, before},
                      clock_.WallTime());
  }
  AddChangelogMetrics(scrape, manager_);
  return scrape;
}

std::string DescribeMetrics() {
  return DescribeMemoryMetrics() + DescribeSubtaskMetrics() + DescribeChangelogMetrics();
}

}  // namespace weir::taskmanager
