#include "client/rest/http_client.h"

#include <absl/strings/match.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <memory>

namespace weir::client {
namespace {

constexpr long kConnectTimeoutSeconds = 10;
constexpr std::size_t kMaxAnswerBytes = std::size_t{1} << 30;

/// One request, as libcurl's callbacks see it.
class Transfer {
 public:
  Transfer(const HttpRoute& route, const HttpCall& call) : route_(route), call_(call) {
    if (!handle_) throw Error("set up libcurl");
    const char* scheme = route.tls != nullptr ? "https" : "http";
    Set(CURLOPT_URL, fmt::format("{}://{}{}", scheme, route.address, call.target).c_str());
    Set(CURLOPT_PATH_AS_IS, 1L);
    Set(CURLOPT_PROXY, "");
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_CONNECTTIMEOUT, kConnectTimeoutSeconds);
    Set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    Set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(route.patience.count()));
    Set(CURLOPT_ERRORBUFFER, cause_.data());
    Set(CURLOPT_NOPROGRESS, 0L);
    Set(CURLOPT_XFERINFOFUNCTION, OnProgress);
    Set(CURLOPT_XFERINFODATA, this);
    Set(CURLOPT_WRITEFUNCTION, OnAnswer);
    Set(CURLOPT_WRITEDATA, this);
    for (const auto& [name, value] : call.fields) {
      fields_.reset(
          curl_slist_append(fields_.release(), fmt::format("{}: {}", name, value).c_str()));
    }
    Set(CURLOPT_HTTPHEADER, fields_.get());
    if (call.body) SetBody();
    Set(CURLOPT_CUSTOMREQUEST, call.method.c_str());
    if (route.tls != nullptr) SetTls();
  }

  HttpAnswer Run() {
    const CURLcode code = curl_easy_perform(handle_.get());
    if (body_failure_) std::rethrow_exception(body_failure_);
    if (code != CURLE_OK) {
      throw HttpFailure(KindOf(code), cause_[0] != '\0' ? cause_.data() : curl_easy_strerror(code));
    }
    long status = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
    answer_.status = static_cast<int>(status);
    return std::move(answer_);
  }

 private:
  template <typename Value>
  void Set(CURLoption option, Value value) {
    if (const CURLcode code = curl_easy_setopt(handle_.get(), option, value); code != CURLE_OK) {
      throw Error(fmt::format("set up libcurl: {}", curl_easy_strerror(code)));
    }
  }

  // As a POST, a small body is sent at once, and a large one only if the server has not refused.
  void SetBody() {
    Set(CURLOPT_POST, 1L);
    Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call_.body_bytes));
    Set(CURLOPT_READFUNCTION, OnBodyWanted);
    Set(CURLOPT_READDATA, this);
  }

  // Trust comes from the context alone, not from libcurl's own bundle.
  void SetTls() {
    Set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
    Set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    Set(CURLOPT_SSL_VERIFYHOST, route_.verifies_name ? 2L : 0L);
    Set(CURLOPT_SSL_CTX_FUNCTION, OnTlsContext);
    Set(CURLOPT_SSL_CTX_DATA, this);
  }

  HttpFailure::Kind KindOf(CURLcode code) const {
    using enum HttpFailure::Kind;
    // libcurl has the same codes for an alert as for a connection that broke.
    const bool protocol_failed = absl::StrContains(cause_.data(), "SSL routines") &&
                                 !absl::StrContains(cause_.data(), "unexpected eof");
    if (protocol_failed || code == CURLE_PEER_FAILED_VERIFICATION ||
        code == CURLE_SSL_CERTPROBLEM) {
      return kTlsRefused;
    }
    if (code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST) return kNoConnection;
    if (code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_WEIRD_SERVER_REPLY ||
        code == CURLE_WRITE_ERROR || code == CURLE_URL_MALFORMAT) {
      return kNotHttp;
    }
    return code == CURLE_GOT_NOTHING ? kHungUp : kNoAnswer;
  }

  static CURLcode OnTlsContext(CURL* /*handle*/, void* context, void* transfer) {
    const security::TlsContext& tls = *static_cast<Transfer*>(transfer)->route_.tls;
    return tls.Configure(static_cast<ssl_ctx_st*>(context)) ? CURLE_OK : CURLE_SSL_CERTPROBLEM;
  }

  static int OnProgress(void* transfer, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<Transfer*>(transfer)->route_.give_up() ? 1 : 0;
  }

  static std::size_t OnAnswer(char* data, std::size_t /*one*/, std::size_t size, void* transfer) {
    std::string& body = static_cast<Transfer*>(transfer)->answer_.body;
    return body.append(data, size).size() <= kMaxAnswerBytes ? size : 0;
  }

  static std::size_t OnBodyWanted(char* into, std::size_t /*one*/, std::size_t size,
                                  void* transfer) {
    Transfer& self = *static_cast<Transfer*>(transfer);
    if (self.sent_bytes_ >= self.call_.body_bytes) return 0;
    try {
      size = self.call_.body(self.sent_bytes_, size).copy(into, size);
      self.sent_bytes_ += size;
      return size;
    } catch (...) {
      self.body_failure_ = std::current_exception();
      return CURL_READFUNC_ABORT;
    }
  }

  const HttpRoute& route_;
  const HttpCall& call_;
  std::uint64_t sent_bytes_ = 0;
  std::exception_ptr body_failure_;
  HttpAnswer answer_;
  std::array<char, CURL_ERROR_SIZE> cause_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> fields_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

HttpAnswer Exchange(const HttpRoute& route, const HttpCall& call) {
  return Transfer(route, call).Run();
}

}  // namespace weir::client
