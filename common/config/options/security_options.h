#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/config/configuration.h"

/// The options of docs/security.md.
namespace weir::config {

/// Both are optional. Read them with security::ReadToken.
struct TokenOptions {
  Option<std::string> token;
  Option<std::string> file;
};

/// All but the first are optional.
struct TlsOptions {
  Option<bool> enabled;
  Option<std::string> keystore;
  Option<std::string> keystore_password;
  Option<std::string> key_password;
  Option<std::string> truststore;
  Option<std::string> truststore_password;
  Option<std::string> fingerprint;
};

extern const Option<bool> kAllowUnauthenticated;
extern const TokenOptions kRestToken;
extern const TokenOptions kMetricsToken;
extern const Option<std::string> kRestAllowedHosts;  ///< Optional.
extern const Option<bool> kJobLibrariesEnabled;

extern const TlsOptions kInternalTls;
extern const TlsOptions kRestTls;
extern const Option<bool> kRestMutualTls;
extern const Option<bool> kVerifyHostname;
extern const Option<std::string> kTlsProtocol;
extern const Option<std::string> kTlsAlgorithms;  ///< Optional.

enum class DaemonKind : std::uint8_t { kJobManager, kTaskManager };

/// Throws UsageError if that daemon would listen beyond loopback on a port that asks for no proof,
/// and the configuration does not allow that.
void RequireGuardedPorts(const Configuration& configuration, DaemonKind daemon);

/// Throws UsageError if job libraries are switched off.
void RequireJobLibrariesEnabled(const Configuration& configuration);

}  // namespace weir::config
