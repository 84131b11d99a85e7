#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "api/error.h"
#include "api/time.h"
#include "common/security/tls.h"

namespace weir::client {

/// By their names in lower case.
using HttpFields = std::map<std::string, std::string>;

struct HttpCall {
  std::string method;
  std::string target;
  HttpFields fields;
  std::uint64_t body_bytes = 0;
  /// At most `size` bytes of the body, from `offset` on. It starts again if the call is repeated.
  std::function<std::string(std::uint64_t offset, std::size_t size)> body;
};

struct HttpAnswer {
  int status = 0;
  std::string body;
};

/// No answer came.
class HttpFailure : public Error {
 public:
  enum class Kind : std::uint8_t { kNoConnection, kNoAnswer, kHungUp, kTlsRefused, kNotHttp };

  HttpFailure(Kind kind, const std::string& cause) : Error(cause), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// How to reach a server.
struct HttpRoute {
  /// HOST:PORT.
  std::string address;
  /// Null for none.
  const security::TlsContext* tls = nullptr;
  bool verifies_name = true;
  /// How long the server may be silent.
  std::chrono::seconds patience;
  /// Asked at least once a second.
  std::function<bool()> give_up;
};

/// Sends it on a connection of its own, through no proxy, and follows no redirection. Throws
/// HttpFailure, or what the body throws.
HttpAnswer Exchange(const HttpRoute& route, const HttpCall& call);

}  // namespace weir::client
