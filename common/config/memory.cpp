#include "common/config/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "api/error.h"
#include "common/config/options/daemon_options.h"

namespace weir::config {
namespace {

constexpr std::int64_t kMib = 1 << 20;
// What Flink sets aside for the JVM and for itself. Here it is headroom.
constexpr std::int64_t kMetaspace = 256 * kMib;
constexpr std::int64_t kFramework = 256 * kMib;
constexpr double kOverheadFraction = 0.1F;

std::int64_t Scale(std::int64_t bytes, double factor) {
  return static_cast<std::int64_t>(static_cast<double>(bytes) * factor);
}

std::int64_t ClampOverhead(std::int64_t bytes) {
  return std::clamp(bytes, 192 * kMib, 1024 * kMib);
}

/// The size of a part that is `fraction` of a whole, given the rest of that whole.
std::int64_t PartBeside(std::int64_t rest, double fraction) {
  return Scale(rest, fraction / (1 - fraction));
}

class Derivation {
 public:
  explicit Derivation(const Configuration& configuration) : configuration_(configuration) {}

  TaskManagerMemory Run() const {
    const auto heap = configuration_.Find(kTaskHeapMemory);
    const auto managed = configuration_.Find(kManagedMemory);
    auto flink = configuration_.Find(kFlinkMemory);
    std::int64_t process = configuration_.Get(kProcessMemory);
    const bool process_set = configuration_.IsSet(kProcessMemory);

    std::optional<std::int64_t> network;
    if (!flink && heap && managed) {
      const std::int64_t rest = *heap + *managed + kFramework;
      network = ClampNetwork(PartBeside(rest, std::min(Fraction(kNetworkFraction), 0.99)));
      flink = rest + *network;
    }
    if (!flink) {
      flink = process - kMetaspace - ClampOverhead(Scale(process, kOverheadFraction));
    } else if (!process_set) {
      const std::int64_t rest = *flink + kMetaspace;
      process = rest + ClampOverhead(PartBeside(rest, kOverheadFraction));
    }

    TaskManagerMemory memory{process, managed.value_or(Scale(*flink, Fraction(kManagedFraction)))};
    // With the heap fixed, in-flight data gets what remains.
    memory.network_bytes =
        network.value_or(ClampNetwork(heap ? *flink - *heap - memory.managed_bytes - kFramework
                                           : Scale(*flink, Fraction(kNetworkFraction))));
    RequireFit(memory, std::min(*flink, process));
    return memory;
  }

 private:
  /// Flink's fractions are floats.
  double Fraction(const Option<double>& option) const {
    return static_cast<float>(configuration_.Get(option));
  }

  /// A maximum below the default minimum lowers it.
  std::int64_t ClampNetwork(std::int64_t bytes) const {
    const std::int64_t min = configuration_.Get(kNetworkMin);
    const std::int64_t max = configuration_.Find(kNetworkMax).value_or(INT64_MAX);
    if (min > max && configuration_.IsSet(kNetworkMin)) {
      throw UsageError("taskmanager.memory.network.min is above taskmanager.memory.network.max");
    }
    return std::min(std::max({bytes, min, kMib}), max);
  }

  static void RequireFit(const TaskManagerMemory& memory, std::int64_t available) {
    if (available > 0 && memory.network_bytes <= available - memory.managed_bytes) return;
    throw UsageError(fmt::format(
        "taskmanager.memory.process.size: {} mb leaves {} mb, which cannot hold {} mb of managed "
        "and {} mb of network memory",
        memory.process_bytes / kMib, std::max<std::int64_t>(available, 0) / kMib,
        std::max<std::int64_t>(memory.managed_bytes, 0) / kMib, memory.network_bytes / kMib));
  }

  const Configuration& configuration_;
};

}  // namespace

TaskManagerMemory DeriveMemory(const Configuration& configuration) {
  return Derivation(configuration).Run();
}

}  // namespace weir::config
