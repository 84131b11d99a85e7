#include "common/fs/remote/http.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

#include "api/error.h"
#include "common/address.h"
#include "common/url.h"

namespace weir::fs {
namespace {

constexpr std::size_t kMaxIdleHandles = 256;
constexpr std::size_t kMaxReplyBytes = std::size_t{64} << 20;
constexpr long kTransferBufferBytes = 256 << 10;

struct Transfer {
  CURL* handle;
  const HttpRequest& request;
  HttpReply& reply;
};

int StatusOf(CURL* handle) {
  long status = 0;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

std::size_t OnHeader(char* data, std::size_t /*one*/, std::size_t size, void* context) noexcept {
  const std::string line(data, size);
  if (const std::size_t colon = line.find(':'); colon != std::string::npos) {
    static_cast<Transfer*>(context)->reply.headers[absl::AsciiStrToLower(line.substr(0, colon))] =
        std::string(absl::StripAsciiWhitespace(line.substr(colon + 1)));
  }
  return size;
}

std::size_t OnBody(char* data, std::size_t /*one*/, std::size_t size, void* context) noexcept {
  const auto& [handle, request, reply] = *static_cast<Transfer*>(context);
  if (request.into.empty() || StatusOf(handle) / 100 != 2) {
    if (reply.body.size() + size > kMaxReplyBytes) return 0;
    reply.body.append(data, size);
  } else {
    if (size > request.into.size() - reply.filled_bytes) return 0;
    std::memcpy(request.into.data() + reply.filled_bytes, data, size);
    reply.filled_bytes += size;
  }
  return size;
}

bool HasBody(const HttpRequest& request) {
  return request.method == "PUT" || request.method == "POST";
}

std::vector<std::string> HeadersOf(const HttpRequest& request) {
  std::vector<std::string> headers = request.headers;
  if (HasBody(request)) {
    // libcurl 7.88 would sign this line, though it only keeps the header from being sent.
    if (request.credentials == nullptr) headers.emplace_back("Expect:");
    const auto is_type = [](const std::string& line) { return line.starts_with("Content-Type:"); };
    if (std::ranges::none_of(headers, is_type)) {
      headers.emplace_back("Content-Type: application/octet-stream");
    }
  }
  if (request.credentials != nullptr) {
    headers.emplace_back("x-amz-content-sha256: UNSIGNED-PAYLOAD");
    const std::string& token = request.credentials->session_token;
    if (!token.empty()) headers.push_back("x-amz-security-token: " + token);
  }
  return headers;
}

void Configure(CURL* handle, const HttpSettings& settings) {
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "Weir");
  curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
  // Waiting for leave to send a large body would cost a round trip.
  curl_easy_setopt(handle, CURLOPT_EXPECT_100_TIMEOUT_MS, 1L);
  curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, kTransferBufferBytes);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, long{settings.connect_timeout / Millis(1)});
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME,
                   long{std::chrono::ceil<std::chrono::seconds>(settings.stall_timeout).count()});
  if (!settings.ca_file.empty()) curl_easy_setopt(handle, CURLOPT_CAINFO, settings.ca_file.c_str());
}

void Describe(CURL* handle, const HttpRequest& request) {
  curl_easy_setopt(handle, CURLOPT_URL, request.url.c_str());
  // Whatever `http_proxy` says, another machine cannot reach this one's loopback.
  if (const auto host = HostOf(request.url); IsLoopback(host) || host.ends_with(".localhost")) {
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
  }
  curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "HEAD") curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
  if (HasBody(request)) {
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  }
  if (request.credentials != nullptr) {
    curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, ("aws:amz:" + request.region + ":s3").c_str());
    curl_easy_setopt(handle, CURLOPT_USERNAME, request.credentials->access_key.c_str());
    curl_easy_setopt(handle, CURLOPT_PASSWORD, request.credentials->secret_key.c_str());
  }
}

}  // namespace

std::string HttpReply::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpClient::~HttpClient() {
  for (CURL* handle : idle_) curl_easy_cleanup(handle);
}

void* HttpClient::TakeHandle() {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kStarted != CURLE_OK)
    throw Error(std::string("start libcurl: ") + curl_easy_strerror(kStarted));
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    CURL* handle = idle_.back();
    idle_.pop_back();
    return handle;
  }
  CURL* handle = curl_easy_init();
  if (handle == nullptr) throw std::bad_alloc();
  return handle;
}

void HttpClient::ReturnHandle(void* handle) {
  curl_easy_reset(handle);  // Which keeps its connections.
  if (const std::lock_guard lock(mutex_); idle_.size() < kMaxIdleHandles) {
    return idle_.push_back(handle);
  }
  curl_easy_cleanup(handle);
}

HttpReply HttpClient::Send(const HttpRequest& request) {
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_slist* headers = nullptr;
  CURL* handle = TakeHandle();
  const absl::Cleanup release = [&] {
    ReturnHandle(handle);
    curl_slist_free_all(headers);
  };
  for (const std::string& line : HeadersOf(request)) {
    curl_slist* longer = curl_slist_append(headers, line.c_str());
    if (longer == nullptr) throw std::bad_alloc();
    headers = longer;
  }
  HttpReply reply;
  Transfer transfer{handle, request, reply};
  Configure(handle, settings_);
  Describe(handle, request);
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, OnHeader);
  curl_easy_setopt(handle, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, OnBody);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer);

  const CURLcode code = curl_easy_perform(handle);
  if (code == CURLE_OK) {
    reply.status = StatusOf(handle);
    return reply;
  }
  if (code == CURLE_WRITE_ERROR) return {.failure = "the reply is longer than was asked for"};
  return {.failure = detail.front() != '\0' ? detail.data() : curl_easy_strerror(code),
          .timed_out = code == CURLE_OPERATION_TIMEDOUT};
}

}  // namespace weir::fs
