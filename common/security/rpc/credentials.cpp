#include "common/security/rpc/credentials.h"

#include <grpc/support/log.h>

#include <atomic>
#include <chrono>

#include "api/error.h"
#include "common/log.h"

namespace weir::security {
namespace {

namespace tls_api = grpc::experimental;

/// Takes the place of the check of the host's name, once gRPC has verified the chain.
class FingerprintVerifier final : public tls_api::ExternalCertificateVerifier {
 public:
  explicit FingerprintVerifier(const TlsContext& tls) : tls_(tls) {}

  bool Verify(tls_api::TlsCustomVerificationCheckRequest* request,
              std::function<void(grpc::Status)> /*later*/, grpc::Status* verdict) override {
    const grpc::string_ref pem = request->peer_cert();
    *verdict = tls_.MatchesFingerprints({pem.data(), pem.size()})
                   ? grpc::Status::OK
                   : grpc::Status(grpc::UNAUTHENTICATED, "its certificate has another fingerprint");
    return true;
  }
  void Cancel(tls_api::TlsCustomVerificationCheckRequest* /*request*/) override {}

 private:
  const TlsContext& tls_;
};

/// A stranger can cause these, so only one in ten seconds is a warning.
void LogForGrpc(gpr_log_func_args* line) {
  static std::atomic<std::chrono::steady_clock::time_point> quiet_until;
  const auto now = std::chrono::steady_clock::now();
  if (now < quiet_until.load()) return log::Debug("gRPC: {}", line->message);
  quiet_until = now + std::chrono::seconds(10);
  log::Warn("gRPC: {}", line->message);
}

std::shared_ptr<tls_api::StaticDataCertificateProvider> ProviderOf(const TlsContext& tls) {
  return std::make_shared<tls_api::StaticDataCertificateProvider>(
      tls.TrustedAsPem(),
      std::vector<tls_api::IdentityKeyCertPair>{{tls.KeyAsPem(), tls.ChainAsPem()}});
}

void ProveAndVerify(const TlsContext& tls, tls_api::TlsCredentialsOptions& options) {
  options.watch_root_certs();
  options.watch_identity_key_cert_pairs();
  options.set_certificate_verifier(
      tls_api::ExternalCertificateVerifier::Create<FingerprintVerifier>(tls));
}

template <typename Credentials>
std::shared_ptr<Credentials> RequireMade(std::shared_ptr<Credentials> credentials) {
  if (!credentials) throw Error("set up TLS for the control port");
  return credentials;
}

}  // namespace

std::shared_ptr<grpc::ServerCredentials> ControlServerCredentials(const TlsContext* tls) {
  gpr_set_log_function(LogForGrpc);
  if (tls == nullptr) return grpc::InsecureServerCredentials();
  const grpc::GrpcLibraryCodegen initialised;
  tls_api::TlsServerCredentialsOptions options(ProviderOf(*tls));
  options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  ProveAndVerify(*tls, options);
  return RequireMade(tls_api::TlsServerCredentials(options));
}

std::shared_ptr<grpc::ChannelCredentials> ControlClientCredentials(const TlsContext* tls) {
  gpr_set_log_function(LogForGrpc);
  if (tls == nullptr) return grpc::InsecureChannelCredentials();
  const grpc::GrpcLibraryCodegen initialised;
  tls_api::TlsChannelCredentialsOptions options;
  options.set_certificate_provider(ProviderOf(*tls));
  options.set_verify_server_certs(true);
  options.set_check_call_host(false);
  ProveAndVerify(*tls, options);
  return RequireMade(tls_api::TlsCredentials(options));
}

}  // namespace weir::security
