#pragma once

#include <cstdint>
#include <string>

#include "api/time.h"
#include "common/config/configuration.h"

/// How a job takes checkpoints, and what it restores from.
namespace weir::config {

// Checkpoints.
extern const Option<Duration> kCheckpointInterval;  ///< Optional.
extern const Option<Duration> kCheckpointMinPause;
extern const Option<Duration> kCheckpointTimeout;
extern const Option<std::string> kCheckpointMode;  ///< EXACTLY_ONCE or AT_LEAST_ONCE.
extern const Option<std::int64_t> kMaxConcurrentCheckpoints;
extern const Option<std::int64_t> kTolerableFailedCheckpoints;
extern const Option<std::int64_t> kRetainedCheckpoints;
/// NO_EXTERNALIZED_CHECKPOINTS, DELETE_ON_CANCELLATION or RETAIN_ON_CANCELLATION.
extern const Option<std::string> kCheckpointRetention;
extern const Option<std::string> kCheckpointDir;      ///< Optional.
extern const Option<std::string> kSavepointDir;       ///< Optional.
extern const Option<std::string> kCheckpointStorage;  ///< Optional: filesystem or jobmanager.
extern const Option<bool> kIncrementalCheckpoints;
extern const Option<std::int64_t> kInlineThreshold;
extern const Option<std::int64_t> kWriteBufferSize;
extern const Option<bool> kUnalignedCheckpoints;
extern const Option<Duration> kAlignedCheckpointTimeout;

// Recovery and state.
extern const Option<std::string> kRecoveryPath;  ///< Optional.
extern const Option<bool> kIgnoreUnclaimedState;
extern const Option<std::string> kClaimMode;                    ///< CLAIM or NO_CLAIM.
extern const Option<std::int64_t> kRecoverWithoutChannelState;  ///< A checkpoint id, or -1.
extern const Option<bool> kResetWatermarks;
extern const Option<bool> kRecoverFromLocal;
extern const Option<std::string> kStateBackend;  ///< hashmap, rocksdb or forst.

}  // namespace weir::config
