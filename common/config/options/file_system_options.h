#pragma once

#include <cstdint>
#include <string>

#include "api/time.h"
#include "common/config/configuration.h"

/// The options of S3 and HDFS.
namespace weir::config {

struct Section;

extern const Option<std::string> kS3Endpoint;      ///< Optional.
extern const Option<std::string> kS3Region;        ///< Optional.
extern const Option<std::string> kS3AccessKey;     ///< Optional.
extern const Option<std::string> kS3SecretKey;     ///< Optional.
extern const Option<std::string> kS3SessionToken;  ///< Optional.
extern const Option<std::string> kS3StsEndpoint;   ///< Optional.
extern const Option<bool> kS3PathStyle;
extern const Option<bool> kS3Ssl;
extern const Option<bool> kS3ConditionalCreate;
extern const Option<std::int64_t> kS3PartSize;
extern const Option<std::int64_t> kS3ConcurrentParts;
extern const Option<Duration> kS3ConnectTimeout;
extern const Option<Duration> kS3StallTimeout;
extern const Option<std::int64_t> kS3RetryLimit;
extern const Option<Duration> kS3RetryInterval;

// Look for `hdfs.http-address` and its pattern among the entries.
extern const Option<std::string> kHdfsUser;  ///< Optional.
extern const Option<Duration> kHdfsConnectTimeout;
extern const Option<Duration> kHdfsStallTimeout;
extern const Option<std::int64_t> kHdfsRetryLimit;
extern const Option<Duration> kHdfsRetryInterval;

const Section& FileSystemSection();

}  // namespace weir::config
