#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/config/configuration.h"

struct ssl_ctx_st;

namespace weir::security {

/// Who this process is and whom it trusts, in the forms that Asio, libcurl and gRPC take.
/// Thread-safe. Ownership: outlives the connections that use it.
///
/// The factories return null if the configuration does not ask for TLS there, and throw UsageError,
/// naming the key and the file, if it does and cannot have it.
class TlsContext {
 public:
  /// For both ends of a connection between daemons. Each proves itself, and names play no part.
  static std::unique_ptr<TlsContext> Internal(const config::Configuration& configuration);
  static std::unique_ptr<TlsContext> RestServer(const config::Configuration& configuration);
  static std::unique_ptr<TlsContext> RestClient(const config::Configuration& configuration);
  /// For whoever starts a JobManager from this configuration, and so knows its very certificate.
  static std::unique_ptr<TlsContext> RestOwner(const config::Configuration& configuration);
  ~TlsContext();

  ssl_ctx_st* native() const;
  /// Makes another OpenSSL context like that one. Returns whether it could.
  bool Configure(ssl_ctx_st* context) const;

  std::string KeyAsPem() const;
  std::string ChainAsPem() const;
  std::string TrustedAsPem() const;
  /// Whether a peer's certificate has one of the configured fingerprints, or none are configured.
  bool MatchesFingerprints(std::string_view certificate_pem) const;

 private:
  struct Parts;
  class Builder;
  TlsContext();

  std::unique_ptr<Parts> parts_;
};

}  // namespace weir::security
