#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/error.h"
#include "client/rest/http_client.h"
#include "common/config/configuration.h"
#include "common/ha/leader_finder.h"

namespace weir::client {

struct Address {
  std::string host;
  int port;

  /// Reads HOST:PORT, with or without `http://` or `https://`. Throws UsageError.
  static Address Parse(std::string_view text);
  /// `rest.address` and `rest.port`.
  static Address Configured(const config::Configuration& configuration);
  /// Throws Unreachable if ZooKeeper names none within `patience`.
  static Address OfLeader(ha::LeaderFinder& finder, Duration patience);
  std::string ToString() const;
  bool operator==(const Address&) const = default;
};

/// No answer came, so the request may or may not have been carried out.
class Unreachable : public Error {
 public:
  using Error::Error;
};

/// How to reach a cluster's REST API.
struct Cluster {
  enum class Naming : std::uint8_t {
    /// ZooKeeper is asked instead, if the configuration has one.
    kByConfiguration,
    kByUser,
    /// One JobManager on this machine, which was started from this very configuration.
    kOwn,
  };

  std::vector<Address> addresses;
  /// For TLS, the token and high availability.
  config::Configuration configuration;
  Naming naming = Naming::kByConfiguration;
};

/// Carries requests to whichever JobManager leads. For one thread.
class JobManagerLink {
 public:
  /// Throws UsageError if the TLS or the token that is configured cannot be had.
  explicit JobManagerLink(Cluster cluster);

  /// Asks each JobManager that it knows of at most once, the likeliest first, and returns the first
  /// answer of a leader. Throws Unreachable, or Error if asking again cannot help.
  HttpAnswer Send(HttpCall call);

  /// The one that was asked last.
  std::string name() const { return current_.ToString(); }
  /// Whether, if the leader is lost, another can be expected to take over its jobs.
  bool highly_available() const { return highly_available_; }

 private:
  std::vector<Address> Candidates();
  HttpAnswer Ask(const HttpCall& call) const;

  Cluster cluster_;
  std::unique_ptr<security::TlsContext> tls_;
  std::optional<std::string> token_;
  Address current_;
  bool highly_available_;
  /// Ends the wait for a JobManager that hangs.
  std::atomic<bool> leader_changed_ = false;
  std::unique_ptr<ha::LeaderFinder> finder_;
};

}  // namespace weir::client
