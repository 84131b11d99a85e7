#include "common/net/http_exchange.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <limits>

#include "common/url.h"

namespace weir::net {
namespace {

namespace http = boost::beast::http;

void SplitTarget(const std::string& target, HttpRequest& request) {
  using Halves = std::pair<std::string, std::string>;
  const Halves halves = absl::StrSplit(target, absl::MaxSplits('?', 1));
  request.path = UrlDecode(halves.first);
  for (const auto parameter : absl::StrSplit(halves.second, '&', absl::SkipEmpty())) {
    const Halves pair = absl::StrSplit(parameter, absl::MaxSplits('=', 1));
    request.query.emplace(FormDecode(pair.first), FormDecode(pair.second));
  }
}

std::string TextOf(boost::beast::string_view text) { return {text.data(), text.size()}; }

std::string HeadOf(const HttpResponse& response) {
  std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nConnection: close\r\nContent-Length: {}\r\n", response.status,
      TextOf(http::obsolete_reason(http::int_to_status(response.status))), response.body.size());
  for (const auto& [name, value] : response.fields) {
    // As they are usually spelt, for clients that mind.
    for (std::size_t i = 0; i < name.size(); ++i) {
      head += i == 0 || name[i - 1] == '-' ? absl::ascii_toupper(name[i]) : name[i];
    }
    head += fmt::format(": {}\r\n", value);
  }
  return head + "\r\n";
}

}  // namespace

HttpExchange::HttpExchange(std::shared_ptr<Connection> connection)
    : connection_(std::move(connection)) {
  parser_.header_limit(kMaxHeadBytes);
  parser_.body_limit(std::numeric_limits<std::uint64_t>::max());  // The handler has its own.
}

Async<> HttpExchange::ReadHead(HttpRequest& request) {
  while (!parser_.is_header_done()) co_await Parse();
  const auto& head = parser_.get();
  request.method = TextOf(head.method_string());
  SplitTarget(TextOf(head.target()), request);
  for (const auto& field : head) {
    // A field that is repeated is a list, so a second Host or Authorization passes no check.
    std::string& list = request.fields[absl::AsciiStrToLower(TextOf(field.name_string()))];
    list += (list.empty() ? "" : ", ") + TextOf(field.value());
  }
  request.announced_bytes = parser_.content_length().value_or(0);
  owes_continue_ = absl::AsciiStrToLower(request.Field("expect")) == "100-continue";
}

Async<std::string_view> HttpExchange::ReadPiece() {
  if (std::exchange(owes_continue_, false)) co_await Send("HTTP/1.1 100 Continue\r\n\r\n");
  piece_.resize(kPieceBytes);
  auto& room = parser_.get().body();
  room.data = piece_.data();
  room.size = piece_.size();
  connection_->CloseAfter(kPieceTimeout);
  while (!parser_.is_done() && room.size > 0) co_await Parse();
  connection_->KeepOpen();
  co_return std::string_view(piece_).substr(0, piece_.size() - room.size);
}

Async<> HttpExchange::Parse() {
  boost::system::error_code error = http::error::need_more;
  if (received_.size() > 0) {
    error = {};
    received_.consume(parser_.put(received_.data(), error));
  }
  if (!error || error == http::error::need_buffer) co_return;
  if (error != http::error::need_more && error != http::error::header_limit) {
    throw BadHttp(400, "the HTTP request is malformed");
  }
  // Within a body, what waits to be parsed is a chunk's header or the trailer.
  const std::size_t held = parser_.is_header_done() ? received_.size() : received_bytes_;
  if (held >= kMaxHeadBytes || error == http::error::header_limit) {
    throw BadHttp(431, fmt::format("the path and headers exceed {} bytes", kMaxHeadBytes));
  }
  Connection::Space space;
  space[0] = received_.prepare(kMaxHeadBytes - held);
  const std::size_t size = co_await connection_->Read(space);
  received_.commit(size);
  received_bytes_ += size;
}

Async<> HttpExchange::Respond(const HttpResponse& response) {
  std::string bytes = HeadOf(response);
  if (parser_.get().method() != http::verb::head) bytes += response.body;
  for (std::size_t sent = 0; sent < bytes.size(); sent += kPieceBytes) {
    co_await Send(std::string_view(bytes).substr(sent, kPieceBytes));
  }
}

Async<> HttpExchange::Send(std::string_view bytes) {
  const boost::asio::const_buffer piece(bytes.data(), bytes.size());
  connection_->CloseAfter(kPieceTimeout);
  co_await connection_->Write(std::span(&piece, 1));
}

}  // namespace weir::net
