#pragma once

#include <cstdint>
#include <string>

#include "api/time.h"
#include "common/config/configuration.h"

/// How a job's rows travel, how wide it runs and how it restarts.
namespace weir::config {

// In-flight data.
extern const Option<std::int64_t> kSegmentSize;
extern const Option<std::int64_t> kMinSegmentSize;
extern const Option<std::int64_t> kStartingSegmentSize;
extern const Option<std::int64_t> kBuffersPerChannel;
extern const Option<std::int64_t> kFloatingBuffersPerGate;
extern const Option<bool> kDebloatEnabled;
extern const Option<Duration> kDebloatTarget;
extern const Option<Duration> kDebloatPeriod;
extern const Option<std::int64_t> kDebloatSamples;
extern const Option<std::int64_t> kDebloatThresholdPercent;
extern const Option<Duration> kBufferTimeout;
extern const Option<bool> kBufferTimeoutEnabled;

// Jobs.
extern const Option<std::int64_t> kDefaultParallelism;
extern const Option<std::int64_t> kMaxParallelism;
extern const Option<std::string> kPipelineName;  ///< Optional.
extern const Option<bool> kOperatorChaining;
extern const Option<Duration> kSlotRequestTimeout;
extern const Option<std::int64_t> kCheckpointHistorySize;
extern const Option<std::int64_t> kExceptionHistorySize;

// Restarts.
/// Optional: none, fixed-delay, exponential-delay or failure-rate.
extern const Option<std::string> kRestartStrategy;
extern const Option<std::int64_t> kFixedDelayAttempts;
extern const Option<Duration> kFixedDelayDelay;
extern const Option<Duration> kExponentialInitialBackoff;
extern const Option<Duration> kExponentialMaxBackoff;
extern const Option<double> kExponentialMultiplier;
extern const Option<double> kExponentialJitter;
extern const Option<Duration> kExponentialResetThreshold;
extern const Option<std::int64_t> kExponentialAttempts;
extern const Option<std::int64_t> kFailureRateMaxFailures;
extern const Option<Duration> kFailureRateInterval;
extern const Option<Duration> kFailureRateDelay;

}  // namespace weir::config
