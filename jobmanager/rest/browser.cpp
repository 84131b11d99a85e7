#include "jobmanager/rest/browser.h"

#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "common/config/options/daemon_options.h"
#include "common/config/options/security_options.h"
#include "jobmanager/rest/web_files.h"

namespace weir::rest {
namespace {

const char* MediaTypeOf(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=UTF-8";
  if (name.ends_with(".css")) return "text/css; charset=UTF-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=UTF-8";
}

}  // namespace

std::optional<Response> ServeWebFile(const Request& request) {
  if (request.method != "GET") return std::nullopt;
  for (const auto& [name, content] : WebFiles()) {
    if (request.path == (name == "index.html" ? "/" : "/ui/" + std::string(name))) {
      return Response{200, std::string(content), MediaTypeOf(name)};
    }
  }
  return std::nullopt;
}

bool IsCrossOrigin(const Request& request) {
  // The browser's own verdict holds even behind a proxy that rewrites Host, but it gives one only
  // over HTTPS and to loopback. `none` is an address that the user typed.
  if (request.fetch_site == "none") return request.method != "GET";
  if (!request.fetch_site.empty()) return request.fetch_site != "same-origin";
  return !request.origin.empty() && request.origin != "http://" + request.host &&
         request.origin != "https://" + request.host;
}

KnownHosts::KnownHosts(const config::Configuration& configuration, bool has_other_guard) {
  const std::string listed =
      configuration.Find(config::kRestAllowedHosts).value_or(has_other_guard ? "*" : "");
  patterns_ = absl::StrSplit(listed, absl::ByAnyChar(",; []"), absl::SkipEmpty());
  std::array<char, HOST_NAME_MAX + 1> own{};
  gethostname(own.data(), own.size() - 1);
  patterns_.insert(
      patterns_.end(),
      {"localhost", own.data(), configuration.Get(config::kRestAddress),
       configuration.Get(config::kRestBindAddress), configuration.Get(config::kJobManagerAddress)});
}

bool KnownHosts::Allows(const std::string& header) const {
  if (header.empty()) return true;  // Every browser sends one.
  // No one can make an address stand for another machine.
  in6_addr unused{};
  if (header.starts_with('[')) {
    return inet_pton(AF_INET6, header.substr(1, header.find(']') - 1).c_str(), &unused) == 1;
  }
  std::string name = header.substr(0, header.rfind(':'));
  if (name.ends_with('.')) name.pop_back();
  return inet_pton(AF_INET, name.c_str(), &unused) == 1 ||
         std::ranges::any_of(patterns_, [&](const std::string& pattern) {
           return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
         });
}

}  // namespace weir::rest
