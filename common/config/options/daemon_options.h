#pragma once

#include <cstdint>
#include <string>

#include "api/time.h"
#include "common/config/configuration.h"

/// What a daemon reads when it starts: addresses, logs and memory.
namespace weir::config {

// Addresses. Read a port range with ParsePortRange.
extern const Option<std::string> kRestAddress;
extern const Option<std::string> kRestBindAddress;
extern const Option<std::int64_t> kRestPort;
extern const Option<std::string> kRestBindPort;  ///< A port range.
extern const Option<std::string> kJobManagerAddress;
extern const Option<std::int64_t> kJobManagerPort;
extern const Option<std::string> kJobManagerBindHost;
extern const Option<std::int64_t> kJobManagerBindPort;
extern const Option<std::string> kTaskManagerHost;
extern const Option<std::string> kTaskManagerBindHost;
extern const Option<std::int64_t> kTaskManagerDataPort;     ///< 0: announce the bound port.
extern const Option<std::string> kTaskManagerDataBindPort;  ///< A port range.

// Daemons.
extern const Option<std::string> kTaskManagerResourceId;  ///< Optional.
extern const Option<std::int64_t> kTaskSlots;
extern const Option<std::string> kTmpDirs;  ///< Read with ParseDirectories.
extern const Option<Duration> kHeartbeatInterval;
extern const Option<Duration> kHeartbeatTimeout;
extern const Option<Duration> kTaskCancellationTimeout;  ///< 0: no limit.
extern const Option<std::int64_t> kHealthPort;           ///< 0: none.

// Logs.
extern const Option<std::string> kLogLevel;
extern const Option<std::string> kLogFormat;
extern const Option<std::string> kLogFile;  ///< Optional.
extern const Option<std::int64_t> kLogMaxSize;
extern const Option<std::int64_t> kLogMaxFiles;

// A TaskManager's memory. Read these through memory.h.
extern const Option<std::int64_t> kProcessMemory;
extern const Option<std::int64_t> kFlinkMemory;     ///< Optional.
extern const Option<std::int64_t> kTaskHeapMemory;  ///< Optional.
extern const Option<std::int64_t> kManagedMemory;   ///< Optional.
extern const Option<double> kManagedFraction;
extern const Option<double> kNetworkFraction;
extern const Option<std::int64_t> kNetworkMin;
extern const Option<std::int64_t> kNetworkMax;  ///< Optional.

}  // namespace weir::config
