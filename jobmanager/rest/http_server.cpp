#include "jobmanager/rest/http_server.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <atomic>
#include <semaphore>

#include "api/error.h"
#include "common/address.h"
#include "common/config/options/daemon_options.h"
#include "common/config/options/security_options.h"
#include "common/config/values.h"
#include "common/library/library_file.h"
#include "common/log.h"
#include "common/net/http_service.h"
#include "common/secrets.h"
#include "common/security/token.h"
#include "jobmanager/rest/browser.h"

namespace weir::rest {
namespace {

using net::BadHttp;
using net::HttpRefusal;
using net::HttpRequest;
using net::HttpResponse;

constexpr std::size_t kMaxRequests = 128;
/// Of those, how many may be changing something, which can mean planning a job. The others wait.
constexpr std::ptrdiff_t kMaxWorking = 16;
constexpr std::ptrdiff_t kMaxUploads = 8;
/// Above the largest descriptor, so that one which is a little too large is told its own limit.
constexpr std::size_t kMaxBodyBytes = std::size_t{2} << 20;
constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

bool IsUpload(const Request& request) {
  return request.method == "PUT" &&
         (request.path.starts_with("/libraries/") || request.path.starts_with("/v1/libraries/"));
}

void RequireAtMost(std::uint64_t limit_bytes, std::uint64_t size_bytes) {
  if (size_bytes > limit_bytes) {
    throw BadHttp(413, fmt::format("the body exceeds {} bytes", limit_bytes));
  }
}

void RequirePlainBody(const HttpRequest& head) {
  if (head.Field("content-type").starts_with("multipart/form-data")) {
    throw BadHttp(415, "send the body itself, not a multipart form");
  }
  if (const auto coding = head.Field("content-encoding"); !coding.empty() && coding != "identity") {
    throw BadHttp(415, "send the body itself, without a Content-Encoding");
  }
}

HttpResponse ForTheWire(Response response) {
  if (response.status >= 400) response.body = HideSecrets(std::move(response.body));
  return {response.status, {{"content-type", response.media_type}}, std::move(response.body)};
}

}  // namespace

class HttpServer::Impl {
 public:
  Impl(const config::Configuration& configuration, Handler handler)
      : handler_(std::move(handler)),
        tls_(security::TlsContext::RestServer(configuration)),
        token_(security::ReadToken(configuration, config::kRestToken)),
        hosts_(configuration, /*has_other_guard=*/tls_ || token_) {
    const std::string host = configuration.Get(config::kRestBindAddress);
    const std::string ports = configuration.Get(config::kRestBindPort);
    if (token_ && !tls_ && !IsLoopback(host)) {
      log::Warn(
          "REST's token crosses the network in the clear, unless a proxy adds TLS; see "
          "security.ssl.rest.enabled");
    }
    try {
      service_.emplace(host, config::ParsePortRange(ports),
                       net::HttpService::Rules{"REST", tls_.get(), kMaxRequests,
                                               [this](const auto& it) { return Answer(it); }});
    } catch (const Error& error) {
      throw Error(fmt::format("listen for REST on {}:{}: {} (see rest.port and rest.bind-address)",
                              host, ports, error.what()));
    }
  }

  int port() const { return service_->port(); }

 private:
  HttpResponse Answer(const HttpRequest& head) {
    Request request{.method = head.method == "HEAD" ? "GET" : head.method,
                    .path = head.path,
                    .query = head.query,
                    .host = head.Field("host"),
                    .origin = head.Field("origin"),
                    .fetch_site = head.Field("sec-fetch-site")};
    std::optional<HttpResponse> response = Refusal(head, request);
    if (!response) {
      RequirePlainBody(head);
      response = IsUpload(request) ? Upload(head, request) : Work(head, request);
    }
    response->fields.insert({{"content-security-policy", kContentSecurityPolicy},
                             {"x-content-type-options", "nosniff"},
                             {"cache-control", "no-store"}});
    return std::move(*response);
  }

  /// All of this comes before a byte of the body is read.
  std::optional<HttpResponse> Refusal(const HttpRequest& head, const Request& request) const {
    if (!hosts_.Allows(request.host)) {
      return HttpRefusal(403,
                         "the Host header does not name this JobManager; see rest.allowed-hosts");
    }
    // The page must load before it can ask for the token, and holds nothing of the cluster.
    if (auto file = ServeWebFile(request)) return ForTheWire(std::move(*file));
    if (IsCrossOrigin(request)) {
      return HttpRefusal(403, "a page from another origin may not use the cluster");
    }
    return net::DemandToken(head, token_);
  }

  HttpResponse Work(const HttpRequest& incoming, Request& request) {
    if (request.method == "GET") return ForTheWire(handler_(request));
    RequireAtMost(kMaxBodyBytes, incoming.announced_bytes);
    incoming.read_body([&](std::string_view piece) {
      RequireAtMost(kMaxBodyBytes, request.body.size() + piece.size());
      request.body += piece;
    });
    working_.acquire();
    const absl::Cleanup done = [&] { working_.release(); };
    return ForTheWire(handler_(request));
  }

  HttpResponse Upload(const HttpRequest& incoming, Request& request) {
    RequireAtMost(kMaxLibraryBytes, incoming.announced_bytes);
    const absl::Cleanup done = [&] { --uploads_; };
    if (++uploads_ > kMaxUploads) {
      return HttpRefusal(503, fmt::format("{} uploads are under way already", kMaxUploads));
    }
    request.read_body = [&](const auto& take) {
      try {
        incoming.read_body(take);
      } catch (const BadHttp& error) {
        throw UsageError(error.what());
      }
    };
    return ForTheWire(handler_(request));
  }

  Handler handler_;
  std::unique_ptr<security::TlsContext> tls_;
  std::optional<std::string> token_;
  KnownHosts hosts_;
  std::counting_semaphore<kMaxWorking> working_{kMaxWorking};
  std::atomic<std::ptrdiff_t> uploads_ = 0;
  std::optional<net::HttpService> service_;  // Last, since its threads use the rest.
};

HttpServer::HttpServer(const config::Configuration& configuration, Handler handler)
    : impl_(std::make_unique<Impl>(configuration, std::move(handler))) {}

HttpServer::~HttpServer() = default;

int HttpServer::port() const { return impl_->port(); }

}  // namespace weir::rest
