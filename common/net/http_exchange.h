#pragma once

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "common/net/connection.h"
#include "common/net/http_service.h"

namespace weir::net {

/// The server's side of one request and its answer, in bounded memory and time. Calls throw
/// BadHttp, or as the connection's do. Threading: as the connection.
class HttpExchange {
 public:
  static constexpr std::size_t kMaxHeadBytes = std::size_t{32} << 10;
  /// Each piece of a body, in either direction, must move within that time.
  static constexpr std::size_t kPieceBytes = std::size_t{64} << 10;
  static constexpr std::chrono::seconds kPieceTimeout{10};

  explicit HttpExchange(std::shared_ptr<Connection> connection);

  /// Fills in all but `read_body`.
  Async<> ReadHead(HttpRequest& request);
  /// Empty at the end. It is valid until the next call.
  Async<std::string_view> ReadPiece();
  Async<> Respond(const HttpResponse& response);

  Connection& connection() { return *connection_; }

 private:
  /// Gives the parser what there is, or else receives more.
  Async<> Parse();
  Async<> Send(std::string_view bytes);

  std::shared_ptr<Connection> connection_;
  boost::beast::flat_buffer received_;
  std::size_t received_bytes_ = 0;  // In all.
  boost::beast::http::request_parser<boost::beast::http::buffer_body> parser_;
  std::string piece_;
  bool owes_continue_ = false;
};

}  // namespace weir::net
