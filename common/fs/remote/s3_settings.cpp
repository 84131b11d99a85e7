#include "common/fs/remote/s3_settings.h"

#include <fmt/core.h>

#include "common/config/options/file_system_options.h"
#include "common/url.h"
#include "common/variable.h"

namespace weir::fs {
namespace {

std::string Or(const std::string& text, const std::string& otherwise) {
  return text.empty() ? otherwise : text;
}

std::string FindEndpoint(const config::Configuration& configuration,
                         const config::Option<std::string>& option, const char* key,
                         const char* variable, std::string_view scheme) {
  if (const auto text = configuration.Find(option)) return ParseEndpoint(key, *text, scheme);
  for (const char* name : {variable, "AWS_ENDPOINT_URL"}) {
    const std::string text = FromEnvironment({name});
    if (!text.empty()) return ParseEndpoint(name, text, scheme);
  }
  return {};
}

Credentials FindKeys(const config::Configuration& configuration) {
  Credentials keys{configuration.Find(config::kS3AccessKey).value_or(""),
                   configuration.Find(config::kS3SecretKey).value_or(""),
                   configuration.Find(config::kS3SessionToken).value_or("")};
  if (keys.access_key.empty() != keys.secret_key.empty()) {
    throw UsageError("s3.access-key and s3.secret-key must be set together");
  }
  if (!keys.access_key.empty()) return keys;
  return {FromEnvironment({"AWS_ACCESS_KEY_ID"}), FromEnvironment({"AWS_SECRET_ACCESS_KEY"}),
          FromEnvironment({"AWS_SESSION_TOKEN"})};
}

}  // namespace

S3Settings::S3Settings(const config::Configuration& configuration)
    : scheme(configuration.Get(config::kS3Ssl) ? "https" : "http"),
      region(configuration.Find(config::kS3Region)
                 .value_or(Or(FromEnvironment({"AWS_REGION", "AWS_DEFAULT_REGION"}), "us-east-1"))),
      path_style(configuration.Get(config::kS3PathStyle)),
      conditional_create(configuration.Get(config::kS3ConditionalCreate)),
      part_bytes(static_cast<std::size_t>(configuration.Get(config::kS3PartSize))),
      concurrent_parts(static_cast<std::size_t>(configuration.Get(config::kS3ConcurrentParts))),
      http{configuration.Get(config::kS3ConnectTimeout), configuration.Get(config::kS3StallTimeout),
           FromEnvironment({"AWS_CA_BUNDLE"})},
      retry{static_cast<int>(configuration.Get(config::kS3RetryLimit)),
            configuration.Get(config::kS3RetryInterval)},
      keys(FindKeys(configuration)),
      web_identity_token_file(FromEnvironment({"AWS_WEB_IDENTITY_TOKEN_FILE"})),
      role_arn(FromEnvironment({"AWS_ROLE_ARN"})),
      role_session_name(Or(FromEnvironment({"AWS_ROLE_SESSION_NAME"}), "weir")),
      credentials_file(Or(FromEnvironment({"AWS_SHARED_CREDENTIALS_FILE"}),
                          FromEnvironment({"HOME"}) + "/.aws/credentials")),
      profile(Or(FromEnvironment({"AWS_PROFILE"}), "default")) {
  if (!IsRegion(region)) {
    throw UsageError(fmt::format("s3.region or AWS_REGION: '{}' is not a region's name", region));
  }
  endpoint = FindEndpoint(configuration, config::kS3Endpoint, "s3.endpoint", "AWS_ENDPOINT_URL_S3",
                          scheme);
  sts_endpoint = Or(FindEndpoint(configuration, config::kS3StsEndpoint, "s3.sts.endpoint",
                                 "AWS_ENDPOINT_URL_STS", "https"),
                    AmazonEndpoint("https", "sts", region));
}

std::string AmazonEndpoint(std::string_view scheme, std::string_view service,
                           std::string_view region) {
  return fmt::format("{}://{}.{}.amazonaws.com{}", scheme, service, region,
                     region.starts_with("cn-") ? ".cn" : "");
}

bool IsRegion(std::string_view text) {
  return !text.empty() && UrlEncode(text) == text && text.find('.') == std::string_view::npos;
}

}  // namespace weir::fs
