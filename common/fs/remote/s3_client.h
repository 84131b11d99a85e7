#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/fs/remote/s3_credentials.h"
#include "common/ids.h"
#include "common/url.h"

namespace weir::fs {

struct S3Object {
  /// Of a path or URI in any spelling.
  static S3Object At(const std::string& path);
  std::string uri() const { return "s3://" + bucket + "/" + key; }

  std::string bucket;
  std::string key;
};

struct S3Request {
  std::string_view verb;  ///< What an error says was being done.
  std::string method = "GET";
  Query query;
  std::vector<std::string> headers;
  std::string_view body;
  std::span<char> into;
  /// The root element of a successful reply. Such a request may fail under the status 200.
  std::string_view answer;
  /// Error codes that the caller deals with.
  std::vector<std::string_view> expected;
  bool retry = true;
};

struct S3Reply : HttpReply {
  std::string code;  ///< Empty, or one of S3Request::expected.
};

/// Signs, addresses and retries requests. Threading: thread-safe; calls block.
class S3Client {
 public:
  explicit S3Client(S3Settings settings)
      : settings_(std::move(settings)), http_(settings_.http), credentials_(settings_, http_) {}

  const S3Settings& settings() const { return settings_; }

  /// Throws Error, or Unavailable once the retries are spent.
  S3Reply Send(const S3Object& object, const S3Request& request);
  /// The object's headers, or nothing if it or its bucket is missing.
  std::optional<HttpReply> Head(const S3Object& object, std::string_view verb);

  /// Tells an object that this writer made from any other, when a retry meets the first try's work.
  std::string NewWriterId() { return ids_.NextHex(); }

 private:
  std::string RegionOf(const std::string& bucket);
  /// Returns whether the reply names another region than the one that was tried.
  bool LearnRegion(const std::string& bucket, const std::string& tried, const HttpReply& reply);
  std::string UrlOf(const S3Object& object, const std::string& region, const Query& query) const;

  const S3Settings settings_;
  HttpClient http_;
  CredentialSource credentials_;
  IdGenerator ids_;
  std::mutex mutex_;                            // Guards regions_.
  std::map<std::string, std::string> regions_;  // By bucket, where it is not the configured one.
};

}  // namespace weir::fs
