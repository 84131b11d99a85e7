#pragma once

#include <atomic>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/config/configuration.h"
#include "common/fs/remote/http.h"
#include "common/fs/remote/retry.h"
#include "common/url.h"

namespace weir::fs {

struct WebHdfsRequest {
  std::string_view verb;  ///< What an error says was being done.
  std::string method = "GET";
  Query query;
  /// Sent only to where the NameNode redirects.
  std::string_view body;
  std::span<char> into;
  /// Exceptions that the caller deals with.
  std::vector<std::string_view> expected;
};

struct WebHdfsReply : HttpReply {
  std::string exception;  ///< Empty, or the name of Java's class.
  std::string cause;      ///< Of the failure, for people.
};

/// Finds the active NameNode, follows its redirects to DataNodes, and retries. Paths are
/// normalised. Threading: thread-safe; calls block.
class WebHdfsClient {
 public:
  /// Throws UsageError, naming the key.
  explicit WebHdfsClient(const config::Configuration& configuration);

  /// Throws Error, or Unavailable once the retries are spent.
  WebHdfsReply Send(const std::string& path, const WebHdfsRequest& request);
  /// One try, for a request that cannot simply be repeated. Returns nothing if another is due,
  /// after pausing for it.
  std::optional<WebHdfsReply> Try(const std::string& path, const WebHdfsRequest& request,
                                  Retries& retries);

  RetryPolicy retry_policy() const { return retry_; }

 private:
  std::vector<std::string> NameNodesOf(const std::string& path) const;
  WebHdfsReply Exchange(const std::string& url, const WebHdfsRequest& request);

  /// By the host in a path. The entry for "" serves all others.
  std::map<std::string, std::vector<std::string>, std::less<>> name_nodes_;
  std::string user_;
  RetryPolicy retry_;
  HttpClient http_;
  std::atomic<std::size_t> turn_ = 0;  // Which of several NameNodes last answered.
};

}  // namespace weir::fs
