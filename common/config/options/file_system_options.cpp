#include "common/config/options/file_system_options.h"

#include "common/config/declaration.h"

namespace weir::config {
namespace {

using enum ValueType;
using enum Scope;

Section file_systems{"File systems"};

}  // namespace

const Section& FileSystemSection() { return file_systems; }

// S3.
const Option<std::string> kS3Endpoint = {file_systems.Add(
    {.key = "s3.endpoint",
     .old_keys = "fs.s3a.endpoint presto.s3.endpoint",
     .scope = kDaemon,
     .description = "The server, as `[http[s]://]HOST[:PORT]`. Without it `AWS_ENDPOINT_URL_S3`, "
                    "`AWS_ENDPOINT_URL`, or else Amazon's."})};
const Option<std::string> kS3Region = {
    file_systems.Add({.key = "s3.region",
                      .old_keys = "s3.endpoint.region fs.s3a.endpoint.region",
                      .scope = kDaemon,
                      .description = "The region to try first. Without it `AWS_REGION`, "
                                     "`AWS_DEFAULT_REGION`, or else `us-east-1`."})};
const Option<std::string> kS3AccessKey = {file_systems.Add(
    {.key = "s3.access-key",
     .old_keys = "s3.access.key fs.s3a.access.key presto.s3.access-key",
     .scope = kDaemon,
     .description = "See [credentials](file-systems.md#credentials) for the other ways."})};
const Option<std::string> kS3SecretKey = {
    file_systems.Add({.key = "s3.secret-key",
                      .old_keys = "s3.secret.key fs.s3a.secret.key presto.s3.secret-key",
                      .scope = kDaemon,
                      .description = "Goes with the access key."})};
const Option<std::string> kS3SessionToken = {
    file_systems.Add({.key = "s3.session.token",
                      .old_keys = "fs.s3a.session.token",
                      .scope = kDaemon,
                      .description = "Goes with temporary keys."})};
const Option<std::string> kS3StsEndpoint = {file_systems.Add(
    {.key = "s3.sts.endpoint",
     .old_keys = "fs.s3a.assumed.role.sts.endpoint",
     .scope = kDaemon,
     .description = "Where a web identity token is exchanged. Without it `AWS_ENDPOINT_URL_STS`, "
                    "`AWS_ENDPOINT_URL`, or else Amazon's."})};
const Option<bool> kS3PathStyle = {file_systems.Add(
    {.key = "s3.path.style.access",
     .type = kBool,
     .default_value = "false",
     .old_keys = "s3.path-style-access fs.s3a.path.style.access presto.s3.path-style-access",
     .scope = kDaemon,
     .description = "Name the bucket in a request's path, not in its host."})};
const Option<bool> kS3Ssl = {
    file_systems.Add({.key = "s3.connection.ssl.enabled",
                      .type = kBool,
                      .default_value = "true",
                      .old_keys = "s3.ssl.enabled fs.s3a.connection.ssl.enabled",
                      .scope = kDaemon,
                      .description = "Whether an endpoint without a scheme means HTTPS."})};
const Option<bool> kS3ConditionalCreate = {
    file_systems.Add({.key = "s3.create.conditional.enabled",
                      .type = kBool,
                      .default_value = "true",
                      .old_keys = "fs.s3a.create.conditional.enabled",
                      .scope = kDaemon,
                      .description = "Send `If-None-Match`, so that no object is ever replaced. "
                                     "Turn it off for a server that refuses it."})};
const Option<std::int64_t> kS3PartSize = {file_systems.Add(
    {.key = "s3.upload.min.part.size",
     .type = kSize,
     .default_value = "8 mb",
     .min = "5 mb",
     .max = "5 gb",
     .old_keys = "s3.multipart.size fs.s3a.multipart.size",
     .scope = kDaemon,
     .description = "A larger file goes up in parts of this size, which are held in memory."})};
const Option<std::int64_t> kS3ConcurrentParts = {
    file_systems.Add({.key = "s3.upload.max.concurrent.uploads",
                      .type = kInt,
                      .default_value = "4",
                      .min = "1",
                      .max = "256",
                      .scope = kDaemon,
                      .description = "How many of one file's parts go up at once."})};
const Option<Duration> kS3ConnectTimeout = {
    file_systems.Add({.key = "s3.connection.establish.timeout",
                      .type = kDuration,
                      .default_value = "5 s",
                      .min = "1 ms",
                      .max = "1 d",
                      .old_keys = "fs.s3a.connection.establish.timeout",
                      .scope = kDaemon,
                      .description = "How long connecting may take."})};
const Option<Duration> kS3StallTimeout = {
    file_systems.Add({.key = "s3.connection.timeout",
                      .type = kDuration,
                      .default_value = "20 s",
                      .min = "1 s",
                      .max = "1 d",
                      .old_keys = "fs.s3a.connection.timeout",
                      .scope = kDaemon,
                      .description = "A request fails if no byte moves for this long."})};
const Option<std::int64_t> kS3RetryLimit = {file_systems.Add(
    {.key = "s3.retry.limit",
     .type = kInt,
     .default_value = "7",
     .min = "0",
     .old_keys = "fs.s3a.retry.limit",
     .scope = kDaemon,
     .description =
         "How often a failed request is repeated. One that timed out counts three times."})};
const Option<Duration> kS3RetryInterval = {
    file_systems.Add({.key = "s3.retry.interval",
                      .type = kDuration,
                      .default_value = "100 ms",
                      .max = "1 h",
                      .old_keys = "fs.s3a.retry.interval",
                      .scope = kDaemon,
                      .description = "The first pause between tries. It doubles, up to 5 s."})};

// HDFS.
namespace {

[[maybe_unused]] const Declaration& kHdfsAddress = file_systems.Add(
    {.key = "hdfs.http-address",
     .scope = kDaemon,
     .description = "The NameNode's HTTP address, as `[http[s]://]HOST:PORT`, or those of an HA "
                    "pair separated by `,`. Without it, port 9870 of the host in the path."});
[[maybe_unused]] const Declaration& kHdfsAddressOfHost =
    file_systems.Add({.key = "hdfs.http-address.*",
                      .scope = kDaemon,
                      .description = "The same, only for paths with this host or name service."});

}  // namespace

const Option<std::string> kHdfsUser = {file_systems.Add(
    {.key = "hdfs.user",
     .scope = kDaemon,
     .description =
         "Who Weir says it is. Without it `HADOOP_USER_NAME`, or else the process's user."})};
const Option<Duration> kHdfsConnectTimeout = {
    file_systems.Add({.key = "hdfs.connection.establish.timeout",
                      .type = kDuration,
                      .default_value = "5 s",
                      .min = "1 ms",
                      .max = "1 d",
                      .scope = kDaemon,
                      .description = "How long connecting may take."})};
const Option<Duration> kHdfsStallTimeout = {
    file_systems.Add({.key = "hdfs.connection.timeout",
                      .type = kDuration,
                      .default_value = "20 s",
                      .min = "1 s",
                      .max = "1 d",
                      .scope = kDaemon,
                      .description = "A request fails if no byte moves for this long."})};
const Option<std::int64_t> kHdfsRetryLimit = {file_systems.Add(
    {.key = "hdfs.retry.limit",
     .type = kInt,
     .default_value = "7",
     .min = "0",
     .scope = kDaemon,
     .description =
         "How often a failed request is repeated. One that timed out counts three times."})};
const Option<Duration> kHdfsRetryInterval = {
    file_systems.Add({.key = "hdfs.retry.interval",
                      .type = kDuration,
                      .default_value = "100 ms",
                      .max = "1 h",
                      .scope = kDaemon,
                      .description = "The first pause between tries. It doubles, up to 5 s."})};

}  // namespace weir::config
