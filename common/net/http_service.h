#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "api/error.h"
#include "common/security/tls.h"

namespace weir::net {

/// By their names in lower case.
using HttpFields = std::map<std::string, std::string>;

struct HttpRequest {
  using Take = std::function<void(std::string_view)>;

  std::string method;
  /// The target's parts, decoded. Of a parameter that is repeated, the first counts.
  std::string path;
  std::map<std::string, std::string> query;
  HttpFields fields;
  /// 0 if the body is chunked.
  std::uint64_t announced_bytes = 0;
  /// Passes on each piece of the body, which is not read otherwise. Throws BadHttp if it ends
  /// early.
  std::function<void(const Take&)> read_body;

  /// Empty if it is absent.
  std::string Field(const std::string& name) const;
};

struct HttpResponse {
  int status = 200;
  HttpFields fields;
  std::string body;
};

/// What arrived is not HTTP, or is beyond a limit.
class BadHttp : public Error {
 public:
  BadHttp(int status, const std::string& reason) : Error(reason), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

/// HTTP/1.1 behind a Port, with one request on each connection. A request gets a thread only once
/// its head is there, and loses it if the client dawdles.
class HttpService {
 public:
  struct Rules {
    std::string port_name;
    /// Null for none. It outlives the service.
    const security::TlsContext* tls = nullptr;
    /// One more at the same time is answered with 503.
    std::size_t max_requests = 0;
    /// Called on the request's thread. May throw BadHttp.
    std::function<HttpResponse(const HttpRequest&)> handle;
  };

  /// Throws as a Port does.
  HttpService(const std::string& host, std::span<const std::uint16_t> ports, Rules rules);
  /// Waits for the handlers, but for no client.
  ~HttpService();

  std::uint16_t port() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// An error as REST spells it. `reason` holds nothing that JSON would escape.
HttpResponse HttpRefusal(int status, std::string_view reason);

/// The answer to a request that does not present `token`, if there is one.
std::optional<HttpResponse> DemandToken(const HttpRequest& request,
                                        const std::optional<std::string>& token);

}  // namespace weir::net
