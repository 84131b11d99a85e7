#include "common/fs/remote/webhdfs_client.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "common/config/options/file_system_options.h"
#include "common/fs/path.h"
#include "common/variable.h"

namespace weir::fs {
namespace {

constexpr std::string_view kAddressKey = "hdfs.http-address";
constexpr int kDefaultHttpPort = 9870;

std::string UserOf(const config::Configuration& configuration) {
  std::string user =
      configuration.Find(config::kHdfsUser).value_or(FromEnvironment({"HADOOP_USER_NAME"}));
  if (!user.empty()) return user;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> text{};
  getpwuid_r(geteuid(), &entry, text.data(), text.size(), &found);
  return found != nullptr ? found->pw_name : "weir";
}

void Explain(WebHdfsReply& reply) {
  reply.cause = reply.status == 0 ? reply.failure : fmt::format("HTTP status {}", reply.status);
  if (reply.status == 401) reply.cause += "; Weir does not speak Kerberos";
  const auto body = nlohmann::json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
  if (!body.contains("RemoteException")) return;
  const auto text = [&remote = body["RemoteException"]](const char* key) {
    return remote.contains(key) && remote[key].is_string() ? remote[key].get<std::string>() : "";
  };
  const std::string message = text("message");  // A stack trace may follow its first line.
  reply.exception = text("exception");
  reply.cause = fmt::format("{}: {}", reply.exception, message.substr(0, message.find('\n')));
}

bool IsElsewhere(const WebHdfsReply& reply) {
  return reply.status == 0 || reply.exception == "StandbyException" ||
         reply.exception == "ObserverRetryOnActiveException";
}

/// A DataNode that has lost its NameNode or its peers reports a plain IOException, as a 403.
bool MayPass(const WebHdfsReply& reply) {
  return IsTransient(reply) || IsElsewhere(reply) || reply.exception == "RetriableException" ||
         reply.exception == "SafeModeException" || reply.exception == "IOException" ||
         reply.exception == "ConnectException" || reply.exception == "SocketTimeoutException" ||
         reply.exception == "BlockMissingException";
}

}  // namespace

WebHdfsClient::WebHdfsClient(const config::Configuration& configuration)
    : user_(UserOf(configuration)),
      retry_{static_cast<int>(configuration.Get(config::kHdfsRetryLimit)),
             configuration.Get(config::kHdfsRetryInterval)},
      http_({configuration.Get(config::kHdfsConnectTimeout),
             configuration.Get(config::kHdfsStallTimeout)}) {
  for (const auto& [key, value] : configuration.entries()) {
    if (key != kAddressKey && !key.starts_with(std::string(kAddressKey) + ".")) continue;
    auto& addresses = name_nodes_[key.substr(std::min(key.size(), kAddressKey.size() + 1))];
    for (const absl::string_view address :
         absl::StrSplit(value, absl::ByAnyChar(",; "), absl::SkipEmpty())) {
      addresses.push_back(ParseEndpoint(key, std::string(address), "http"));
    }
    if (addresses.empty()) throw UsageError(fmt::format("{}: it names no address", key));
  }
}

std::vector<std::string> WebHdfsClient::NameNodesOf(const std::string& path) const {
  const std::string_view host = HostOf(path);
  for (const std::string_view name : {host, std::string_view()}) {
    if (const auto found = name_nodes_.find(name); found != name_nodes_.end()) return found->second;
  }
  if (host.empty()) throw Error(fmt::format("{} names no NameNode; set {}", path, kAddressKey));
  return {fmt::format("http://{}:{}", host, kDefaultHttpPort)};
}

WebHdfsReply WebHdfsClient::Exchange(const std::string& url, const WebHdfsRequest& request) {
  HttpRequest http{.method = request.method, .url = url, .into = request.into};
  WebHdfsReply reply{http_.Send(http)};
  if (reply.status == 307) {
    http.url = reply.Header("location");
    http.body = request.body;
    reply = {http_.Send(http)};
  } else if (reply.ok() && !request.body.empty()) {
    reply = {{.failure = "the NameNode did not say where to send the data"}};
  }
  if (!reply.ok()) Explain(reply);
  return reply;
}

std::optional<WebHdfsReply> WebHdfsClient::Try(const std::string& path,
                                               const WebHdfsRequest& request, Retries& retries) {
  const std::vector<std::string> name_nodes = NameNodesOf(path);
  Query query = request.query;
  query["user.name"] = user_;
  std::size_t turn = turn_;
  const std::string& name_node = name_nodes[turn % name_nodes.size()];
  WebHdfsReply reply = Exchange(fmt::format("{}/webhdfs/v1{}?{}", name_node,
                                            UrlEncode(Locate(path).path, "/"), EncodeQuery(query)),
                                request);
  if (reply.ok() || std::ranges::count(request.expected, reply.exception) > 0) return reply;
  if (reply.exception.empty()) reply.cause += fmt::format(", asking WebHDFS at {}", name_node);
  if (!MayPass(reply)) throw Error(fmt::format("{} {}: {}", request.verb, path, reply.cause));
  if (IsElsewhere(reply) && name_nodes.size() > 1) turn_.compare_exchange_strong(turn, turn + 1);
  retries.Pause(reply.cause, reply.timed_out);
  return std::nullopt;
}

WebHdfsReply WebHdfsClient::Send(const std::string& path, const WebHdfsRequest& request) {
  const std::string action = fmt::format("{} {}", request.verb, path);
  for (Retries retries(retry_, action);;) {
    if (auto reply = Try(path, request, retries)) return *std::move(reply);
  }
}

}  // namespace weir::fs
