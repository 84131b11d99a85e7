#include "taskmanager/daemon/metrics/memory_metrics.h"

#include <cmath>

#include "common/config/options/job_options.h"

namespace weir::taskmanager {
namespace {

using M = const TaskManager&;

double PoolBytes(M m) { return static_cast<double>(m.network_memory().size_bytes()); }
double FreeBytes(M m) { return static_cast<double>(m.network_memory().available_bytes()); }
double UsedBytes(M m) { return PoolBytes(m) - FreeBytes(m); }
auto InSegments(double (*bytes)(M)) {
  return [bytes](M m) {
    return std::floor(bytes(m) / static_cast<double>(m.configuration().Get(config::kSegmentSize)));
  };
}

const metrics::Table<TaskManager>& MemoryTable() {
  static const metrics::Table<TaskManager> kTable = {
      "TaskManager",
      "flink_taskmanager_Status_",
      {"tm_id"},
      {{"Flink_Memory_Managed_Total", "bytes", "Memory for state backends that cache.",
        [](M m) { return m.registration().managed_memory_bytes(); }},
       {"Shuffle_Netty_TotalMemory", "bytes", "Network memory.", PoolBytes},
       {"Shuffle_Netty_UsedMemory", "bytes", "Network memory reserved by tasks.", UsedBytes},
       {"Shuffle_Netty_AvailableMemory", "bytes", "Network memory not reserved.", FreeBytes},
       {"Shuffle_Netty_TotalMemorySegments", "segments", "Network memory.", InSegments(PoolBytes)},
       {"Shuffle_Netty_UsedMemorySegments", "segments", "Network memory reserved by tasks.",
        InSegments(UsedBytes)},
       {"Shuffle_Netty_AvailableMemorySegments", "segments", "Network memory not reserved.",
        InSegments(FreeBytes)},
       {"Shuffle_Netty_RequestedMemoryUsage", "%", "The share of network memory that is reserved.",
        [](M m) { return 100 * UsedBytes(m) / std::max(PoolBytes(m), 1.0); }}}};
  return kTable;
}

}  // namespace

void AddMemoryMetrics(metrics::Scrape& scrape, const TaskManager& manager) {
  scrape.Add(MemoryTable(), {manager.registration().taskmanager_id()}, manager);
}

std::string DescribeMemoryMetrics() { return Describe(MemoryTable()); }

}  // namespace weir::taskmanager
