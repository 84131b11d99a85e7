#include "common/net/http_service.h"

#include <fmt/core.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_future.hpp>
#include <future>
#include <list>

#include "common/log.h"
#include "common/net/http_exchange.h"
#include "common/net/port.h"
#include "common/security/token.h"
#include "common/thread_executor.h"

namespace weir::net {

class HttpService::Impl {
 public:
  Impl(const std::string& host, std::span<const std::uint16_t> ports, Rules rules)
      : rules_(std::move(rules)),
        port_(host, ports,
              {rules_.port_name, rules_.tls, rules_.max_requests,
               std::bind_front(&Impl::Receive, this)}) {
    port_.Start();
  }

  ~Impl() {
    port_.Close();  // Which fails the handlers' reads, and admits no more.
    handlers_.clear();
    port_.Stop();
  }

  std::uint16_t port() const { return port_.number(); }

 private:
  using Exchange = std::shared_ptr<HttpExchange>;

  Async<> Receive(std::shared_ptr<Connection> connection) {
    Exchange exchange = std::make_shared<HttpExchange>(connection);
    HttpRequest request;
    try {
      co_await exchange->ReadHead(request);
      if (!port_.Admit(*connection)) {
        throw BadHttp(503, fmt::format("{} requests are under way already", rules_.max_requests));
      }
    } catch (const BadHttp& error) {
      Finish(std::move(exchange), HttpRefusal(error.status(), error.what()));
      co_return;
    }
    handlers_.remove_if([](const std::future<void>& handler) {
      return handler.wait_for(Duration::zero()) == std::future_status::ready;
    });
    handlers_.push_back(std::async(std::launch::async, &Impl::Handle, this, std::move(exchange),
                                   std::move(request)));
  }

  /// On the request's thread, which hands every use of the connection to the port's.
  void Handle(Exchange exchange, HttpRequest request) {
    NameThisThread("http");
    request.read_body = [&](const HttpRequest::Take& take) {
      for (std::string_view piece; !(piece = NextPiece(*exchange)).empty();) take(piece);
    };
    HttpResponse response;
    try {
      response = rules_.handle(request);
    } catch (const BadHttp& error) {
      response = HttpRefusal(error.status(), error.what());
    } catch (const std::exception& error) {
      log::Error("The {} port failed a request: {}", rules_.port_name, error.what());
      response = HttpRefusal(500, "the request failed; see the log");
    }
    Finish(std::move(exchange), std::move(response));
  }

  std::string_view NextPiece(HttpExchange& exchange) {
    try {
      return boost::asio::co_spawn(port_.executor(), exchange.ReadPiece(), boost::asio::use_future)
          .get();
    } catch (const boost::system::system_error&) {
      throw BadHttp(400, "the body ended early");
    }
  }

  /// From any thread.
  void Finish(Exchange exchange, HttpResponse response) {
    boost::asio::co_spawn(port_.executor(),
                          RespondAndLeave(std::move(exchange), std::move(response)),
                          boost::asio::detached);
  }

  Async<> RespondAndLeave(Exchange exchange, HttpResponse response) {
    co_await exchange->Respond(response);
    port_.Dismiss(exchange->connection());
    co_await exchange->connection().Leave();
  }

  Rules rules_;
  Port port_;
  std::list<std::future<void>> handlers_;  // The port's thread's, until the port is closed.
};

HttpService::HttpService(const std::string& host, std::span<const std::uint16_t> ports, Rules rules)
    : impl_(std::make_unique<Impl>(host, ports, std::move(rules))) {}

HttpService::~HttpService() = default;

std::uint16_t HttpService::port() const { return impl_->port(); }

std::string HttpRequest::Field(const std::string& name) const {
  const auto found = fields.find(name);
  return found == fields.end() ? "" : found->second;
}

HttpResponse HttpRefusal(int status, std::string_view reason) {
  return {status,
          {{"content-type", "application/json; charset=UTF-8"}},
          fmt::format(R"({{"errors":["{}"]}})", reason)};
}

std::optional<HttpResponse> DemandToken(const HttpRequest& request,
                                        const std::optional<std::string>& token) {
  const std::string authorization = request.Field("authorization");
  if (!token || security::Presents(authorization, *token)) return std::nullopt;
  HttpResponse refusal = HttpRefusal(
      401, authorization.empty() ? "this port asks for a bearer token" : "the token is wrong");
  refusal.fields["www-authenticate"] = R"(Bearer realm="Weir")";
  return refusal;
}

}  // namespace weir::net
