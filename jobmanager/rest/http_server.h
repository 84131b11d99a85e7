#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/config/configuration.h"

namespace weir::rest {

inline constexpr const char* kJsonMediaType = "application/json; charset=UTF-8";

struct Request {
  std::string method;
  std::string path;
  std::map<std::string, std::string> query;
  std::string body;
  /// The headers Host, Origin and Sec-Fetch-Site, or empty.
  std::string host;
  std::string origin;
  std::string fetch_site;
  /// Stands in for `body` in an upload, which may be too large to hold. It passes on each piece as
  /// it comes, and throws UsageError if the body ends early.
  std::function<void(const std::function<void(std::string_view)>&)> read_body;
};

struct Response {
  int status = 200;
  std::string body;
  const char* media_type = kJsonMediaType;
};

/// The REST port, on threads of its own. It sees to TLS, the token, the browser's checks and the
/// limits of docs/security.md, so the handler gets only requests that have passed them.
class HttpServer {
 public:
  /// May block briefly, and does not throw.
  using Handler = std::function<Response(const Request&)>;

  /// Serves on the first configured port that is free. Throws Error if none is, and UsageError if
  /// the TLS or the token that is configured cannot be had.
  HttpServer(const config::Configuration& configuration, Handler handler);
  /// Waits for the requests in progress.
  ~HttpServer();

  int port() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::rest
