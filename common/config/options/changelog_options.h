#pragma once

#include <cstdint>
#include <string>

#include "api/time.h"
#include "common/config/configuration.h"

/// The changelog's options.
namespace weir::config {

extern const Option<bool> kChangelogEnabled;
extern const Option<std::string> kChangelogStorage;   ///< Optional: filesystem or memory.
extern const Option<std::string> kChangelogBasePath;  ///< Optional.
extern const Option<bool> kMaterializePeriodically;
extern const Option<Duration> kMaterializeInterval;
extern const Option<std::int64_t> kMaterializeMaxFailures;
extern const Option<std::int64_t> kChangelogPersistThreshold;
extern const Option<std::int64_t> kChangelogUploadThreads;
extern const Option<std::int64_t> kChangelogUploadBuffer;
extern const Option<std::int64_t> kChangelogMaxInFlight;
extern const Option<std::string> kChangelogRetryPolicy;  ///< none or fixed.
extern const Option<std::int64_t> kChangelogMaxAttempts;
extern const Option<Duration> kChangelogNextAttemptDelay;

}  // namespace weir::config
