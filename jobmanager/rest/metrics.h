#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "jobmanager/job/job.h"

namespace weir::rest {

/// Values by Flink's metric names.
using Metrics = std::map<std::string, std::int64_t>;

Metrics JobMetrics(const jobmanager::Job& job, Timestamp now);
/// An operator's metrics are called `ID.name`. Rates are between the task's last two reports.
Metrics TaskMetrics(const proto::JobGraph& graph, const jobmanager::Task& task);

/// How a task spent the time between its last two reports, in fractions.
struct Load {
  double busy = 0;
  double idle = 0;
  double backpressured = 0;
};
Load LoadOf(const jobmanager::Task& task);

constexpr std::int64_t ToMillis(std::uint64_t nanoseconds) {
  return static_cast<std::int64_t>(nanoseconds / 1'000'000);
}

}  // namespace weir::rest
