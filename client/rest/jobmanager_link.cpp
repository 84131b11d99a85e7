#include "client/rest/jobmanager_link.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "common/address.h"
#include "common/config/options/daemon_options.h"
#include "common/config/options/ha_options.h"
#include "common/security/token.h"
#include "common/variable.h"

namespace weir::client {
namespace {

// A submission that restores waits for the snapshot to be checked.
constexpr std::chrono::seconds kAnswerTimeout{120};
// No read waits for anything like that, so with others to ask it gives up sooner.
constexpr std::chrono::seconds kReadTimeout{10};
constexpr std::chrono::seconds kFindTimeout{1};
constexpr std::size_t kMaxCandidates = 32;
constexpr const char* kTokenVariable = "WEIR_REST_TOKEN";

std::optional<std::string> TokenFor(const Cluster& cluster) {
  std::string given = FromEnvironment({kTokenVariable});
  if (given.empty() || cluster.naming == Cluster::Naming::kOwn) {
    return security::ReadToken(cluster.configuration, config::kRestToken);
  }
  security::RequireSoundToken(given, kTokenVariable);
  return given;
}

void AddOnce(std::vector<Address>& addresses, const Address& address) {
  if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
}

}  // namespace

Address Address::Parse(std::string_view text) {
  std::string_view rest = text;
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (text.starts_with(scheme)) rest.remove_prefix(scheme.size());
  }
  if (rest.ends_with('/')) rest.remove_suffix(1);
  const std::size_t colon = rest.rfind(':');
  const std::string host = WithoutBrackets(rest.substr(0, colon));
  std::uint16_t port = 0;
  const char* end = rest.data() + rest.size();
  if (colon == rest.npos || host.empty() || host.find_first_of("/@?# \r\n") != host.npos ||
      std::from_chars(rest.data() + colon + 1, end, port).ptr != end || port == 0) {
    throw UsageError(fmt::format("'{}' is not HOST:PORT", text));
  }
  return {host, port};
}

Address Address::Configured(const config::Configuration& configuration) {
  return {configuration.Get(config::kRestAddress),
          static_cast<int>(configuration.Get(config::kRestPort))};
}

Address Address::OfLeader(ha::LeaderFinder& finder, Duration patience) {
  const auto leader = finder.Find(patience);
  if (!leader) throw Unreachable("ZooKeeper names no leading JobManager, or cannot be reached");
  return {leader->rest_host, leader->rest_port};
}

std::string Address::ToString() const { return JoinHostAndPort(host, port); }

JobManagerLink::JobManagerLink(Cluster cluster)
    : cluster_(std::move(cluster)),
      tls_(cluster_.naming == Cluster::Naming::kOwn
               ? security::TlsContext::RestOwner(cluster_.configuration)
               : security::TlsContext::RestClient(cluster_.configuration)),
      token_(TokenFor(cluster_)),
      current_(cluster_.addresses.front()),
      highly_available_(cluster_.addresses.size() > 1) {
  if (cluster_.naming != Cluster::Naming::kByConfiguration) return;
  highly_available_ = cluster_.configuration.Get(config::kHaType) != "none";
  finder_ = ha::MakeLeaderFinder(cluster_.configuration, [this] { leader_changed_ = true; });
}

std::vector<Address> JobManagerLink::Candidates() {
  if (!finder_) {
    std::vector<Address> candidates = {current_};
    for (const Address& address : cluster_.addresses) AddOnce(candidates, address);
    return candidates;
  }
  finder_->Find(kFindTimeout);
  leader_changed_ = false;  // Before the look that counts, so that no change is missed.
  return {Address::OfLeader(*finder_, Duration::zero())};
}

HttpAnswer JobManagerLink::Send(HttpCall call) {
  if (token_) call.fields["authorization"] = "Bearer " + *token_;
  std::vector<Address> candidates = Candidates();
  std::string complaint;
  for (std::size_t i = 0; i < std::min(candidates.size(), kMaxCandidates); ++i) {
    current_ = candidates[i];
    try {
      HttpAnswer response = Ask(call);
      if (response.status == 401) {
        throw Error(fmt::format(
            "the JobManager at {} {}. Give it in {}, or as security.rest.token-file in the "
            "configuration",
            name(), token_ ? "has another token" : "asks for a token", kTokenVariable));
      }
      if (response.status != 503) return response;
      const auto answer = nlohmann::json::parse(response.body, nullptr, false);
      const auto text = [&](const char* pointer) {
        const nlohmann::json::json_pointer place(pointer);
        return answer.contains(place) && answer.at(place).is_string()
                   ? answer.at(place).get<std::string>()
                   : "";
      };
      complaint =
          fmt::format("the JobManager at {} is not available: {}", name(), text("/errors/0"));
      highly_available_ |= answer.contains("leader");
      if (!text("/leader").empty()) AddOnce(candidates, Address::Parse(text("/leader")));
    } catch (const Unreachable& error) {
      complaint = error.what();
    }
  }
  throw Unreachable(complaint);
}

HttpAnswer JobManagerLink::Ask(const HttpCall& call) const {
  const bool has_others = cluster_.addresses.size() > 1 || current_ != cluster_.addresses.front();
  const HttpRoute route{
      .address = name(),
      .tls = tls_.get(),
      .verifies_name = cluster_.naming != Cluster::Naming::kOwn &&
                       cluster_.configuration.Get(config::kVerifyHostname),
      .patience = call.method == "GET" && has_others ? kReadTimeout : kAnswerTimeout,
      .give_up = [this] { return leader_changed_.load(); }};
  try {
    return Exchange(route, call);
  } catch (const HttpFailure& failure) {
    using enum HttpFailure::Kind;
    if (failure.kind() == kTlsRefused) {
      throw Error(fmt::format(
          "no secure connection to {}: {}. See security.ssl.rest.truststore and, if it asks for a "
          "certificate, .keystore with .authentication-enabled",
          name(), failure.what()));
    }
    if (failure.kind() == kNotHttp) {
      throw Error(fmt::format("{} is not a JobManager: {}", name(), failure.what()));
    }
    if (failure.kind() == kNoConnection) {
      throw Unreachable(
          fmt::format("cannot connect to a JobManager at {}. Start one with 'weir cluster start', "
                      "or name one with -m",
                      name()));
    }
    const bool may_want_tls = !tls_ && failure.kind() == kHungUp;
    throw Unreachable(
        fmt::format("the JobManager at {} did not answer: {}{}", name(), failure.what(),
                    may_want_tls ? ". If it uses TLS, see security.ssl.rest.enabled" : ""));
  }
}

}  // namespace weir::client
