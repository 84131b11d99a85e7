#include "jobmanager/rest/http_server.h"

#include <fmt/format.h>
#include <httplib.h>

#include <atomic>
#include <thread>

#include "api/error.h"
#include "common/config/options.h"
#include "common/config/values.h"
#include "common/thread_executor.h"

namespace weir::rest {
namespace {

/// A browser opens six connections, some of them before it has anything to ask.
constexpr std::size_t kThreads = 16;
/// Well above the largest descriptor, even with every character escaped.
constexpr std::size_t kMaxBodyBytes = std::size_t{32} << 20;
constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

void Answer(const HttpServer::Handler& handler, const httplib::Request& request, std::string body,
            httplib::Response& response, decltype(Request::read_body) read_body = nullptr) {
  const Response answer = handler({request.method == "HEAD" ? "GET" : request.method,
                                   request.path,
                                   {request.params.begin(), request.params.end()},
                                   std::move(body),
                                   request.get_header_value("Host"),
                                   request.get_header_value("Origin"),
                                   request.get_header_value("Sec-Fetch-Site"),
                                   std::move(read_body)});
  response.status = answer.status;
  response.set_content(answer.body, answer.media_type);
}

// Left to itself, httplib would wait for a body that was never announced.
bool HasBody(const httplib::Request& request) {
  return request.has_header("Content-Length") || request.has_header("Transfer-Encoding");
}

bool IsUpload(const httplib::Request& request) {
  return request.method == "PUT" && HasBody(request) && !request.is_multipart_form_data() &&
         (request.path.starts_with("/libraries/") || request.path.starts_with("/v1/libraries/"));
}

void AnswerUpload(const HttpServer::Handler& handler, const httplib::Request& request,
                  const httplib::ContentReader& read, httplib::Response& response) {
  Answer(handler, request, "", response, [&](const auto& take) {
    const bool whole = read([&](const char* data, std::size_t size) {
      take({data, size});
      return true;
    });
    if (!whole) throw UsageError("the body ended early");
  });
}

/// Returns the HTTP status of a refusal, or 0.
int ReadBody(const httplib::Request& request, const httplib::ContentReader& read,
             std::string& body) {
  if (request.is_multipart_form_data()) return 415;
  if (!HasBody(request)) return 0;
  const bool whole = read([&](const char* data, std::size_t size) {
    return body.append(data, size).size() <= kMaxBodyBytes;
  });
  return body.size() > kMaxBodyBytes ? 413 : whole ? 0 : 400;
}

void ExplainRefusal(const httplib::Request& /*request*/, httplib::Response& response) {
  if (!response.body.empty()) return;
  std::string reason = "the HTTP request is malformed";
  if (response.status == 404) reason = "Not found";
  if (response.status == 414) reason = "the path is too long";
  if (response.status == 413) reason = fmt::format("the body exceeds {} bytes", kMaxBodyBytes);
  if (response.status == 415) reason = "send the body itself, not a multipart form";
  response.set_content(fmt::format(R"({{"errors":["{}"]}})", reason), kJsonMediaType);
}

}  // namespace

struct HttpServer::Impl {
  httplib::Server server;
  socket_t listener = INVALID_SOCKET;
  int port = -1;
  std::atomic<bool> returned = false;
  std::thread thread;

  void Route(const Handler& handler) {
    const httplib::Server::HandlerWithContentReader with_body =
        [handler](const auto& request, auto& response, const auto& read) {
          if (IsUpload(request)) return AnswerUpload(handler, request, read, response);
          std::string body;
          if (const int refusal = ReadBody(request, read, body)) {
            response.status = refusal;
          } else {
            Answer(handler, request, std::move(body), response);
          }
        };
    server.Get(".*", [handler](const httplib::Request& request, httplib::Response& response) {
      Answer(handler, request, "", response);
    });
    server.Post(".*", with_body).Put(".*", with_body).Patch(".*", with_body);
    server.Delete(".*", with_body);
    server.set_error_handler(httplib::Server::Handler(ExplainRefusal));
  }

  void Configure() {
    server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
    server.set_default_headers({{"Content-Security-Policy", kContentSecurityPolicy},
                                {"X-Content-Type-Options", "nosniff"},
                                {"Cache-Control", "no-store"}});
    // An open connection occupies a thread, so each serves one request and must send it promptly.
    server.set_keep_alive_max_count(1).set_keep_alive_timeout(2).set_tcp_nodelay(true);
    // Not httplib's SO_REUSEPORT, with which two JobManagers would share a port in silence.
    server.set_socket_options([this](socket_t socket) {
      const int on = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
      listener = socket;
    });
  }

  int Bind(const std::string& host, int wanted) {
    if (wanted == 0) return server.bind_to_any_port(host);
    return server.bind_to_port(host, wanted) ? wanted : -1;
  }
};

HttpServer::HttpServer(const config::Configuration& configuration, Handler handler)
    : impl_(std::make_unique<Impl>()) {
  const std::string host = configuration.Get(config::kRestBindAddress);
  const auto ports = config::ParsePortRange(configuration.Get(config::kRestBindPort));
  impl_->Route(handler);
  impl_->Configure();
  for (const std::uint16_t wanted : ports) {
    impl_->port = impl_->Bind(host, wanted);
    if (impl_->port >= 0) break;
  }
  if (impl_->port < 0) {
    throw Error(fmt::format(
        "listen for REST on {}:{}{}: the port is in use, or the address is not this machine's (see "
        "rest.port and rest.bind-address)",
        host, ports.front(), ports.size() > 1 ? fmt::format("-{}", ports.back()) : ""));
  }
  // httplib's backlog of 5 would make a burst of clients wait for TCP's retransmission.
  ::listen(impl_->listener, SOMAXCONN);
  impl_->thread = std::thread([impl = impl_.get()] {
    NameThisThread("rest");
    impl->server.listen_after_bind();
    impl->returned = true;
  });
  // Until then httplib ignores a request to stop.
  while (!impl_->server.is_running() && !impl_->returned) std::this_thread::yield();
}

HttpServer::~HttpServer() {
  impl_->server.stop();
  impl_->thread.join();
}

int HttpServer::port() const { return impl_->port; }

}  // namespace weir::rest
