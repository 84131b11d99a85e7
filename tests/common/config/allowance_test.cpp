#include "common/config/allowance.h"

#include <catch2/catch.hpp>
#include <fstream>
#include <map>

#include "common/config/memory.h"
#include "tests/support/temporary_directory.h"

namespace weir::config {
namespace {

Allowance AllowanceWith(const std::map<std::string, std::string>& files) {
  const testing::TemporaryDirectory directory;
  const std::filesystem::path root = directory.path();
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  return ReadAllowance(root);
}

TEST_CASE("the tightest limit of a control group and its parents counts") {
  const Allowance machine = AllowanceWith({});
  const Allowance second = AllowanceWith({{"proc/self/cgroup", "0::/pods/one"},
                                          {"sys/fs/cgroup/pods/memory.max", "1000000"},
                                          {"sys/fs/cgroup/pods/cpu.max", "max 100000"},
                                          {"sys/fs/cgroup/pods/one/memory.max", "2000000"},
                                          {"sys/fs/cgroup/pods/one/cpu.max", "50000 100000"}});
  CHECK(second.memory_bytes == 1'000'000);
  CHECK(second.cores == 1);

  const Allowance first =
      AllowanceWith({{"proc/self/cgroup", "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a"},
                     {"sys/fs/cgroup/memory/memory.limit_in_bytes", "3000000"},
                     {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000"},
                     {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}});
  CHECK(first.memory_bytes == 3'000'000);
  CHECK(first.cores == 1);

  const Allowance unlimited = AllowanceWith({{"proc/self/cgroup", "1:cpu:/\n0::/"},
                                             {"sys/fs/cgroup/memory.max", "max"},
                                             {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                                             {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}});
  CHECK(unlimited.memory_bytes == machine.memory_bytes);
  CHECK(unlimited.cores == machine.cores);
}

TEST_CASE("default memory shrinks to the allowance, and configured memory draws a warning") {
  const Allowance small{.memory_bytes = 256 << 20};
  Configuration defaults;
  CHECK(FitMemory(defaults, {.memory_bytes = std::int64_t{4} << 30}) == "");
  CHECK(defaults.entries().empty());
  CHECK(FitMemory(defaults, small) == "");
  const TaskManagerMemory fitted = DeriveMemory(defaults);
  CHECK(fitted.process_bytes == small.memory_bytes);
  CHECK(fitted.managed_bytes >> 20 == 76);

  Configuration given;
  given.Set("taskmanager.memory.process.size", "2 gb");
  CHECK_THAT(FitMemory(given, small), Catch::Contains("2048 mb") && Catch::Contains("256 mb"));
  CHECK(DeriveMemory(given).process_bytes >> 20 == 2048);
}

}  // namespace
}  // namespace weir::config
