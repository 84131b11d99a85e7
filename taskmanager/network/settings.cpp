#include "taskmanager/network/settings.h"

#include <algorithm>

#include "common/config/options/job_options.h"

namespace weir::taskmanager {
namespace {

// More channels share these channels' buffers, so memory does not grow with parallelism squared.
constexpr std::size_t kMaxChannelsWithBuffers = 32;

std::size_t Size(const config::Configuration& configuration,
                 const config::Option<std::int64_t>& option) {
  return static_cast<std::size_t>(configuration.Get(option));
}

}  // namespace

NetworkSettings::NetworkSettings(const config::Configuration& configuration)
    : segment_bytes(Size(configuration, config::kSegmentSize)),
      buffers_per_channel(Size(configuration, config::kBuffersPerChannel)),
      floating_buffers(Size(configuration, config::kFloatingBuffersPerGate)),
      bounded_by_hand(configuration.IsSet(config::kSegmentSize) ||
                      configuration.IsSet(config::kBuffersPerChannel) ||
                      configuration.IsSet(config::kFloatingBuffersPerGate)) {
  if (configuration.Get(config::kDebloatEnabled)) {
    debloat = {
        .target = configuration.Get(config::kDebloatTarget),
        .period = configuration.Get(config::kDebloatPeriod),
        .smoothing = 2.0 / static_cast<double>(configuration.Get(config::kDebloatSamples) + 1),
        .threshold = static_cast<double>(configuration.Get(config::kDebloatThresholdPercent)) / 100,
        .min_channel_bytes = Size(configuration, config::kMinSegmentSize),
        .starting_channel_bytes = Size(configuration, config::kStartingSegmentSize)};
  }
  if (configuration.Get(config::kBufferTimeoutEnabled)) {
    buffer_timeout = configuration.Get(config::kBufferTimeout);
  }
}

std::size_t NetworkSettings::BaseBudget(std::size_t channels) const {
  const std::size_t buffers =
      std::min(channels, kMaxChannelsWithBuffers) * buffers_per_channel + floating_buffers;
  return std::max<std::size_t>(buffers, 1) * segment_bytes;
}

}  // namespace weir::taskmanager
