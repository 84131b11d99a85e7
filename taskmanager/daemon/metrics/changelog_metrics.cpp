#include "taskmanager/daemon/metrics/changelog_metrics.h"

#include <fmt/core.h>

#include <algorithm>

#include "taskmanager/task/task.h"

namespace weir::taskmanager {
namespace {

using state::UploadStatistics;
using LogUpload = UploadStatistics::Upload;

constexpr std::string_view kStoragePrefix = "flink_taskmanager_job_ChangelogStorage_";

struct JobUploads {
  UploadStatistics totals;
  std::vector<LogUpload> recent;
};

struct UploadQuantile {
  const std::vector<LogUpload>& uploads;
  double quantile;
};

auto QuantileOf(std::uint64_t LogUpload::*field) {
  return [field](const UploadQuantile& of) -> metrics::Reading {
    if (of.uploads.empty()) return 0;
    std::vector<std::uint64_t> values;
    values.reserve(of.uploads.size());
    for (const LogUpload& upload : of.uploads) values.push_back(upload.*field);
    const auto nth = values.begin() +
                     static_cast<std::ptrdiff_t>(of.quantile * static_cast<double>(values.size()));
    std::ranges::nth_element(values, nth);
    return static_cast<double>(*nth);
  };
}

const metrics::Table<UploadStatistics>& UploadTotalsTable() {
  using U = const UploadStatistics&;
  constexpr std::string_view kCount = "Uploads that succeeded.";
  const auto succeeded = [](U u) { return u.succeeded.load(); };
  static const metrics::Table<UploadStatistics> kTable = {
      "Changelog uploads",
      kStoragePrefix,
      {"tm_id", "job_id", "job_name"},
      {{"numberOfUploadRequests", "attempts", "Since the job last started.",
        [](U u) { return u.requests.load(); }},
       {"numberOfUploadFailures", "attempts", "Those that failed.",
        [](U u) { return u.failures.load(); }},
       {"uploadQueueSize", "files", "Waiting for their upload, or in it.",
        [](U u) { return u.queued.load(); }},
       {"attemptsPerUpload_count", "files", kCount, succeeded},
       {"totalAttemptsPerUpload_count", "files", kCount, succeeded},
       {"uploadBatchSizes_count", "files", kCount, succeeded},
       {"uploadLatenciesNanos_count", "files", kCount, succeeded},
       {"uploadSizes_count", "files", kCount, succeeded}}};
  return kTable;
}

const metrics::Table<UploadQuantile>& UploadQuantilesTable() {
  static const metrics::Table<UploadQuantile> kTable = {
      "Each task's last 1,000 changelog uploads",
      kStoragePrefix,
      {"tm_id", "job_id", "job_name", "quantile"},
      {{"attemptsPerUpload", "attempts", "In the round of retries that succeeded.",
        QuantileOf(&LogUpload::attempts)},
       {"totalAttemptsPerUpload", "attempts", "In all rounds.",
        QuantileOf(&LogUpload::total_attempts)},
       {"uploadBatchSizes", "states", "Those that had changes in the file.",
        QuantileOf(&LogUpload::batch_size)},
       {"uploadLatenciesNanos", "ns", "How long the last attempt took.",
        QuantileOf(&LogUpload::latency_ns)},
       {"uploadSizes", "bytes", "The file's size.", QuantileOf(&LogUpload::size_bytes)}}};
  return kTable;
}

}  // namespace

void AddChangelogMetrics(metrics::Scrape& scrape, const TaskManager& manager) {
  std::map<std::vector<std::string>, JobUploads> by_job;
  for (const auto& [address, task] : manager.tasks()) {
    const UploadStatistics* uploads = task->changelog().uploads();
    if (uploads == nullptr) continue;
    const proto::Deploy& deploy = task->environment().deployment->message;
    JobUploads& job =
        by_job[{manager.registration().taskmanager_id(), deploy.job_id(), deploy.graph().name()}];
    job.totals.requests += uploads->requests;
    job.totals.failures += uploads->failures;
    job.totals.succeeded += uploads->succeeded;
    job.totals.queued += uploads->queued;
    std::ranges::copy(uploads->Recent(), std::back_inserter(job.recent));
  }
  for (const auto& [job_labels, job] : by_job) {
    scrape.Add(UploadTotalsTable(), job_labels, job.totals);
    std::vector<std::string> labels = job_labels;
    labels.emplace_back();
    for (const double quantile : {0.5, 0.75, 0.95, 0.98, 0.99, 0.999}) {
      labels.back() = fmt::format("{}", quantile);
      scrape.Add(UploadQuantilesTable(), labels, {job.recent, quantile});
    }
  }
}

std::string DescribeChangelogMetrics() {
  return Describe(UploadTotalsTable()) + Describe(UploadQuantilesTable());
}

}  // namespace weir::taskmanager
