#include "common/fs/remote/s3_credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/fs/local_file_system.h"
#include "common/fs/remote/xml.h"
#include "common/log.h"
#include "common/open_file.h"
#include "common/secrets.h"
#include "common/system_clock.h"
#include "common/url.h"

namespace weir::fs {
namespace {

constexpr Timestamp kRereadFileMs = 60'000;
constexpr Timestamp kRetryRenewalMs = 10'000;
constexpr std::uint64_t kMaxFileBytes = 1 << 20;

std::string Trim(absl::string_view text) { return std::string(absl::StripAsciiWhitespace(text)); }

// Opening it first refuses a pipe, which could hold up every request for ever.
std::string ReadRegularFile(const std::string& path) {
  LocalFileSystem().Open(path);
  return ReadTextFile(path, kMaxFileBytes);
}

Credentials ReadProfile(const std::string& path, const std::string& profile) {
  Credentials found;
  bool inside = false;
  const std::string text = ReadRegularFile(path);
  for (const absl::string_view written : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    const std::string line = Trim(written);
    if (line.starts_with('[')) inside = Trim(line.substr(1, line.find(']') - 1)) == profile;
    const std::size_t equals = line.find('=');
    if (!inside || equals == std::string::npos) continue;
    const std::string name = absl::AsciiStrToLower(Trim(line.substr(0, equals)));
    const std::string value = Trim(line.substr(equals + 1));
    if (name == "aws_access_key_id") found.access_key = value;
    if (name == "aws_secret_access_key") found.secret_key = value;
    if (name == "aws_session_token") found.session_token = value;
  }
  return found;
}

/// They go into headers, where a line break would start another.
const Credentials& RequireUsable(const Credentials& credentials, std::string_view origin) {
  if (credentials.access_key.empty() || credentials.secret_key.empty()) {
    throw Error(fmt::format("the access key or the secret key is missing from {}", origin));
  }
  if (!std::ranges::all_of(credentials.access_key + credentials.session_token,
                           absl::ascii_isgraph)) {
    throw Error(fmt::format(
        "the access key or session token from {} holds a space or a control character", origin));
  }
  return credentials;
}

}  // namespace

Credentials CredentialSource::Get(std::string_view action) {
  const std::lock_guard lock(mutex_);
  const Timestamp now = SystemClock().WallTime();
  if (now < lease_.renew_at) return lease_.credentials;
  const bool still_valid = now < lease_.expires_at;
  try {
    lease_ = Find(still_valid ? RetryPolicy{} : settings_.retry);
  } catch (const Error& error) {
    if (!still_valid) throw Error(fmt::format("{}: {}", action, error.what()));
    log::Warn("S3's credentials could not be renewed, and stay in use: {}", error.what());
    lease_.renew_at = std::min(SystemClock().WallTime() + kRetryRenewalMs, lease_.expires_at);
  }
  return lease_.credentials;
}

void CredentialSource::Reject(const Credentials& stale) {
  const std::lock_guard lock(mutex_);
  if (lease_.credentials.session_token == stale.session_token) lease_ = {};
}

CredentialSource::Lease CredentialSource::Find(RetryPolicy retry) const {
  if (!settings_.keys.access_key.empty() || !settings_.keys.secret_key.empty()) {
    return {RequireUsable(settings_.keys, "the configuration or the environment"), kMaxTimestamp,
            kMaxTimestamp};
  }
  if (!settings_.web_identity_token_file.empty()) return AssumeRole(retry);
  const std::string& path = settings_.credentials_file;
  if (LocalFileSystem().Stat(path).value_or(FileInfo{}).size_bytes == 0) {
    throw Error(
        fmt::format("there are no credentials; set s3.access-key and s3.secret-key, "
                    "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_WEB_IDENTITY_TOKEN_FILE "
                    "and AWS_ROLE_ARN, or write {}",
                    path));
  }
  return {RequireUsable(ReadProfile(path, settings_.profile),
                        fmt::format("[{}] in {}", settings_.profile, path)),
          SystemClock().WallTime() + kRereadFileMs, kMaxTimestamp};
}

CredentialSource::Lease CredentialSource::AssumeRole(RetryPolicy retry) const {
  if (settings_.role_arn.empty()) throw Error("AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN");
  // Read every time, because Kubernetes replaces it.
  const std::string token = Trim(ReadRegularFile(settings_.web_identity_token_file));
  if (token.empty()) throw Error(fmt::format("{} is empty", settings_.web_identity_token_file));
  const std::string form = EncodeQuery({{"Action", "AssumeRoleWithWebIdentity"},
                                        {"RoleArn", settings_.role_arn},
                                        {"RoleSessionName", settings_.role_session_name},
                                        {"Version", "2011-06-15"},
                                        {"WebIdentityToken", token}});
  const std::string action =
      fmt::format("assume the role {} at {}", settings_.role_arn, settings_.sts_endpoint);
  for (Retries retries(retry, action);;) {
    const HttpReply reply =
        http_.Send({.method = "POST",
                    .url = settings_.sts_endpoint + "/",
                    .headers = {"Content-Type: application/x-www-form-urlencoded"},
                    .body = form});
    const Xml answer(reply.body);
    if (reply.ok()) {
      const Credentials granted{answer.Text("AccessKeyId"), answer.Text("SecretAccessKey"),
                                answer.Text("SessionToken")};
      const Timestamp now = SystemClock().WallTime();
      const Timestamp expiry = std::max(now, ParseXmlTime(answer.Text("Expiration")));
      return {RequireUsable(granted, "the answer of " + settings_.sts_endpoint),
              now + (expiry - now) * 3 / 4, expiry};
    }
    const std::string cause = absl::StrReplaceAll(DescribeFailure(reply), {{token, kMask}});
    const std::string code = answer.Text("Code");
    if (!IsTransient(reply) && code != "IDPCommunicationError" && code != "Throttling") {
      throw Error(fmt::format("{}: {}", action, cause));
    }
    retries.Pause(cause, reply.timed_out);
  }
}

}  // namespace weir::fs
