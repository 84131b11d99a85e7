#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "common/config/keys.h"
#include "common/fs/path.h"
#include "common/version.h"
#include "jobmanager/rest/views.h"

namespace weir::rest {
namespace {

using jobmanager::OperationKey;

/// The release whose REST API this is. Tools choose their calls by it.
constexpr const char* kFlinkVersion = "2.2.0";

std::string Revision() { return fmt::format("weir-{}", Version()); }

Json Resources(const proto::Register& taskmanager, double share) {
  const auto mebibytes = [&](std::uint64_t bytes) {
    return std::llround(static_cast<double>(bytes >> 20) * share);
  };
  return {{"cpuCores", taskmanager.slots() * share},
          {"taskHeapMemory", 0},
          {"taskOffHeapMemory", 0},
          {"managedMemory", mebibytes(taskmanager.managed_memory_bytes())},
          {"networkMemory", mebibytes(taskmanager.network_memory_bytes())},
          {"extendedResources", Json::object()}};
}

Json TaskManagerView(const jobmanager::Worker& worker) {
  const proto::Register& its = worker.registration;
  Json memory = {{"networkMemory", its.network_memory_bytes()},
                 {"managedMemory", its.managed_memory_bytes()},
                 {"totalFlinkMemory", its.process_memory_bytes()},
                 {"totalProcessMemory", its.process_memory_bytes()}};
  for (const char* of_the_jvm : {"frameworkHeap", "taskHeap", "frameworkOffHeap", "taskOffHeap",
                                 "jvmMetaspace", "jvmOverhead"}) {
    memory[of_the_jvm] = 0;
  }
  return {{"id", its.taskmanager_id()},
          {"path", fmt::format("{}:{}", its.data_host(), its.data_port())},
          {"dataPort", its.data_port()},
          {"jmxPort", -1},
          {"timeSinceLastHeartbeat", worker.last_heartbeat},
          {"slotsNumber", its.slots()},
          {"freeSlots", worker.free_slots()},
          {"totalResource", Resources(its, 1)},
          {"freeResource", Resources(its, static_cast<double>(worker.free_slots()) / its.slots())},
          {"hardware",
           {{"cpuCores", its.cpu_cores()},
            {"physicalMemory", its.physical_memory_bytes()},
            {"freeMemory", 0},
            {"managedMemory", its.managed_memory_bytes()}}},
          {"memoryConfiguration", std::move(memory)}};
}

/// A serialised Java SerializedThrowable with this message. Without one, Flink's client cannot
/// parse a failure, and polls for ever.
std::string SerializeThrowable(std::string message) {
  std::string bytes = absl::HexStringToBytes(
      "aced0005737200296f72672e6170616368652e666c696e6b2e7574696c2e53657269616c697a65645468726f7761"
      "626c6565169df51fa713f3020000787200136a6176612e6c616e672e457863657074696f6ed0fd1f3e1a3b1cc402"
      "0000787200136a6176612e6c616e672e5468726f7761626c65d5c635273977b8cb0200014c000d64657461696c4d"
      "6573736167657400124c6a6176612f6c616e672f537472696e673b787074");
  message.resize(std::min<std::size_t>(message.size(), 0xffff));
  std::ranges::replace_if(
      message, [](unsigned char c) { return c == 0 || c > 0x7f; }, '?');
  bytes += static_cast<char>(message.size() >> 8);
  bytes += static_cast<char>(message.size() & 0xff);
  return absl::Base64Escape(bytes + message);
}

Json Aggregate(const std::string& name, const std::vector<double>& values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  const double mean = sum / static_cast<double>(values.size());
  double deviation = 0;
  for (const double value : values) deviation += std::abs(value - mean);
  const auto [min, max] = std::ranges::minmax(values);
  return {{"id", name},  {"min", min}, {"max", max},
          {"avg", mean}, {"sum", sum}, {"skew", sum == 0 ? 0 : 100 * deviation / sum}};
}

}  // namespace

Json OverviewView(const JobManager& manager) {
  const auto count = [&](Job::Status status) {
    return std::ranges::count(manager.jobs(), status, &Job::status);
  };
  const auto finished = count(Job::Status::kFinished);
  const auto cancelled = count(Job::Status::kCanceled);
  const auto failed = count(Job::Status::kFailed);
  return {{"taskmanagers", manager.slots().workers().size()},
          {"slots-total", manager.slots().total_slots()},
          {"slots-available", manager.slots().free_slots()},
          {"jobs-running", std::ssize(manager.jobs()) - finished - cancelled - failed},
          {"jobs-finished", finished},
          {"jobs-cancelled", cancelled},
          {"jobs-failed", failed},
          {"flink-version", kFlinkVersion},
          {"flink-commit", Revision()},
          {"weir-version", Version()}};
}

Json DashboardView() {
  return {{"refresh-interval", 3000},
          {"timezone-name", "Coordinated Universal Time"},
          {"timezone-offset", 0},
          {"flink-version", kFlinkVersion},
          {"flink-revision", Revision()},
          {"features",
           {{"web-submit", false},
            {"web-cancel", true},
            {"web-rescale", true},
            {"web-history", false}}}};
}

Json TaskManagersView(const JobManager& manager) {
  Json all = Json::array();
  for (const auto& [stream, worker] : manager.slots().workers()) {
    all.push_back(TaskManagerView(worker));
  }
  return {{"taskmanagers", std::move(all)}};
}

Json ConfigurationView(const config::Configuration& configuration) {
  Json entries = Json::array();
  for (const auto& [key, value] : configuration.entries()) {
    entries.push_back({{"key", key}, {"value", config::Masked(key, value)}});
  }
  return entries;
}

Json OperationView(OperationKey::Kind kind,
                   const std::optional<jobmanager::OperationResult>& result) {
  Json view;
  view["status"]["id"] = result ? "COMPLETED" : "IN_PROGRESS";
  Json& operation = view["operation"];
  if (!result) return view;
  operation = Json::object();
  if (result->error) {
    const Json cause = {{"class", "java.lang.Exception"},
                        {"stack-trace", *result->error},
                        {"serialized-throwable", SerializeThrowable(*result->error)}};
    operation["failure-cause"] = cause;
    // Flink's client reads a checkpoint's failure under this name.
    if (kind == OperationKey::Kind::kCheckpoint) operation["failureCause"] = cause;
  } else if (kind == OperationKey::Kind::kCheckpoint) {
    operation["checkpointId"] = Number(result->checkpoint);
  } else if (kind == OperationKey::Kind::kSavepoint) {
    operation["location"] = fs::ToUri(result->directory);
  }
  return view;
}

Json MetricsView(const Metrics& metrics, const std::vector<std::string>& wanted) {
  Json entries = Json::array();
  for (const auto& [name, value] : metrics) {
    if (wanted.empty()) {
      entries.push_back({{"id", name}});
    } else if (std::ranges::count(wanted, name) > 0) {
      entries.push_back({{"id", name}, {"value", std::to_string(value)}});
    }
  }
  return entries;
}

Json AggregatedMetricsView(const std::vector<Metrics>& subtasks,
                           const std::vector<std::string>& wanted) {
  std::map<std::string, std::vector<double>> series;
  for (const Metrics& metrics : subtasks) {
    for (const auto& [name, value] : metrics) series[name].push_back(static_cast<double>(value));
  }
  Json entries = Json::array();
  for (const auto& [name, values] : series) {
    if (wanted.empty()) {
      entries.push_back({{"id", name}});
    } else if (std::ranges::count(wanted, name) > 0) {
      entries.push_back(Aggregate(name, values));
    }
  }
  return entries;
}

}  // namespace weir::rest
