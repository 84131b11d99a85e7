#include "common/config/allowance.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "common/config/memory.h"
#include "common/config/options/daemon_options.h"

namespace weir::config {
namespace {

/// The file's first or second number, or 0 if it is missing or says `max`.
std::int64_t NumberIn(const std::filesystem::path& path, int position = 1) {
  std::ifstream file(path);
  std::int64_t number = 0;
  while (position-- > 0) file >> number;
  return file ? number : 0;
}

void ApplyGroup(const std::filesystem::path& group, Allowance& allowance) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    const std::int64_t limit = NumberIn(group / name);
    if (limit > 0) allowance.memory_bytes = std::min(allowance.memory_bytes, limit);
  }
  for (const auto& [quota, period] :
       {std::pair{NumberIn(group / "cpu.max"), NumberIn(group / "cpu.max", 2)},
        std::pair{NumberIn(group / "cpu.cfs_quota_us"), NumberIn(group / "cpu.cfs_period_us")}}) {
    if (quota <= 0 || period <= 0) continue;
    allowance.cores = std::min<std::int64_t>(allowance.cores, (quota + period - 1) / period);
  }
}

}  // namespace

Allowance ReadAllowance(const std::filesystem::path& root) {
  Allowance allowance{std::max(std::thread::hardware_concurrency(), 1U),
                      sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // ID:CONTROLLERS:PATH, where version 2 names no controllers.
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3) continue;
    // A container may see its own group at the top, under the path that it has on the host.
    std::filesystem::path group = root / "sys/fs/cgroup" / parts[1];
    ApplyGroup(group, allowance);
    for (const auto& name : std::filesystem::path(parts[2]).relative_path()) {
      ApplyGroup(group /= name, allowance);
    }
  }
  return allowance;
}

std::string FitMemory(Configuration& configuration, const Allowance& allowance) {
  const std::int64_t wanted_bytes = DeriveMemory(configuration).process_bytes;
  if (wanted_bytes <= allowance.memory_bytes) return "";
  if (configuration.IsSet(kProcessMemory) || configuration.IsSet(kFlinkMemory) ||
      configuration.IsSet(kManagedMemory) || configuration.IsSet(kTaskHeapMemory)) {
    return fmt::format(
        "the taskmanager.memory settings come to {} mb, but the machine or its control group "
        "allows {} mb, so the kernel may kill this process",
        wanted_bytes >> 20, allowance.memory_bytes >> 20);
  }
  // What Flink sets aside for the JVM would leave a small container nothing.
  configuration.Set("taskmanager.memory.process.size", std::to_string(allowance.memory_bytes));
  configuration.Set("taskmanager.memory.flink.size",
                    std::to_string(allowance.memory_bytes / 4 * 3));
  return "";
}

}  // namespace weir::config
