#pragma once

#include <string>

#include "api/time.h"
#include "common/config/configuration.h"

/// The options of high availability and failover.
namespace weir::config {

extern const Option<std::string> kHaType;        ///< none, filesystem or zookeeper.
extern const Option<std::string> kHaStorageDir;  ///< Optional.
extern const Option<std::string> kHaClusterId;
extern const Option<std::string> kHaJobManagerPort;  ///< Optional.
extern const Option<std::string> kZooKeeperQuorum;   ///< Optional.
extern const Option<std::string> kZooKeeperRoot;
extern const Option<Duration> kZooKeeperSessionTimeout;
extern const Option<std::string> kZooKeeperAcl;            ///< open or creator.
extern const Option<std::string> kZooKeeperAuthorization;  ///< Optional.
extern const Option<std::string> kFailoverStrategy;        ///< region or full.

/// The value of kHaClusterId or kZooKeeperRoot as `/a/b`, or empty for the root. Throws UsageError,
/// naming the key, if it could lead out of the directory that it is appended to.
std::string ReadNodePath(const Configuration& configuration, const Option<std::string>& option);

}  // namespace weir::config
