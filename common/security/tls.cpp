#include "common/security/tls.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <span>

#include "api/error.h"
#include "common/config/declaration.h"
#include "common/config/options/security_options.h"
#include "common/security/key_store.h"

namespace weir::security {
namespace {

using TextOption = config::Option<std::string>;
using Fingerprints = std::vector<std::string>;

std::string DigestOf(const X509* certificate, const EVP_MD* algorithm) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  X509_digest(certificate, algorithm, digest.data(), &size);
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + size, ""));
}

bool HasOneOf(const Fingerprints& fingerprints, const X509* certificate) {
  return fingerprints.empty() || std::ranges::any_of(fingerprints, [&](const std::string& each) {
           return each == DigestOf(certificate, EVP_sha1()) ||
                  each == DigestOf(certificate, EVP_sha256());
         });
}

int VerifyPeer(X509_STORE_CTX* store, void* fingerprints) {
  if (X509_verify_cert(store) != 1) return 0;
  if (HasOneOf(*static_cast<Fingerprints*>(fingerprints), X509_STORE_CTX_get0_cert(store)))
    return 1;
  X509_STORE_CTX_set_error(store, X509_V_ERR_CERT_REJECTED);
  return 0;
}

std::string JoinAsPem(std::span<const Certificate> certificates) {
  std::string text;
  for (const Certificate& certificate : certificates) text += AsPem(certificate);
  return text;
}

}  // namespace

struct TlsContext::Parts {
  /// Empty if this end does not prove itself.
  KeyStore own;
  std::vector<Certificate> trusted;
  /// Null if the other end need not.
  Owned<X509_STORE, X509_STORE_free> store;
  Fingerprints fingerprints;
  int oldest_version = TLS1_2_VERSION;
  int newest_version = TLS1_3_VERSION;
  std::string suites_of_12 = "ECDHE+AESGCM:ECDHE+CHACHA20";
  std::string suites_of_13 = OSSL_default_ciphersuites();
  Owned<SSL_CTX, SSL_CTX_free> native{SSL_CTX_new(TLS_method())};
};

/// Reads the options of one kind of port.
class TlsContext::Builder {
 public:
  Builder(const config::Configuration& configuration, const config::TlsOptions& options)
      : configuration_(configuration), options_(options) {
    ChooseProtocols();
    if (configuration_.IsSet(config::kTlsAlgorithms)) ChooseSuites();
  }

  void Prove() {
    WithFile(options_.keystore, [&](const std::string& path) {
      parts_.own =
          ReadKeyStore(path, Text(options_.keystore_password), Text(options_.key_password));
      if (X509_cmp_current_time(X509_get0_notAfter(parts_.own.certificates.front().get())) < 0) {
        throw UsageError("its certificate has expired");
      }
    });
  }

  /// Demands a certificate that the truststore vouches for, or without one the system.
  void DemandProof(bool may_trust_system = false) {
    parts_.store.reset(X509_STORE_new());
    ReadFingerprints();
    if (may_trust_system && !configuration_.Find(options_.truststore)) {
      X509_STORE_set_default_paths(parts_.store.get());
      return;
    }
    WithFile(options_.truststore, [&](const std::string& path) {
      parts_.trusted = ReadTrustStore(path, Text(options_.truststore_password));
    });
    for (const auto& each : parts_.trusted) X509_STORE_add_cert(parts_.store.get(), each.get());
  }

  void DemandOwnCertificate() {
    parts_.store.reset(X509_STORE_new());
    X509_STORE_add_cert(parts_.store.get(), parts_.own.certificates.front().get());
    X509_STORE_set_flags(parts_.store.get(), X509_V_FLAG_PARTIAL_CHAIN);
  }

  std::unique_ptr<TlsContext> Finish() {
    if (!parts_.native || !made_->Configure(parts_.native.get())) {
      throw UsageError(fmt::format("{}: cannot set up TLS: {}", options_.enabled.declaration.key,
                                   TakeOpenSslError()));
    }
    return std::move(made_);
  }

 private:
  std::string Text(const TextOption& option) const {
    return configuration_.Find(option).value_or("");
  }

  std::vector<std::string> List(const TextOption& option) const {
    return absl::StrSplit(Text(option), absl::ByAnyChar(",; "), absl::SkipEmpty());
  }

  template <typename Read>
  void WithFile(const TextOption& option, Read read) const {
    const std::string path = Text(option);
    const std::string_view key = option.declaration.key;
    if (path.empty()) throw UsageError(fmt::format("TLS needs {}, which is not set", key));
    try {
      read(path);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: cannot use {}: {}", key, path, error.what()));
    }
  }

  void ReadFingerprints() {
    for (const std::string& given : List(options_.fingerprint)) {
      std::string digits = absl::AsciiStrToLower(absl::StrReplaceAll(given, {{":", ""}}));
      if ((digits.size() != 40 && digits.size() != 64) ||
          !std::ranges::all_of(digits, absl::ascii_isxdigit)) {
        throw UsageError(fmt::format("{}: '{}' is no SHA-1 or SHA-256 in hex digits",
                                     options_.fingerprint.declaration.key, given));
      }
      parts_.fingerprints.push_back(std::move(digits));
    }
  }

  void ChooseProtocols() {
    const std::vector<std::string> names = List(config::kTlsProtocol);
    for (const std::string& name : names) {
      if (name == "TLSv1.2" || name == "TLSv1.3") continue;
      throw UsageError(fmt::format("{}: '{}' is neither TLSv1.2 nor TLSv1.3",
                                   config::kTlsProtocol.declaration.key, name));
    }
    if (std::ranges::count(names, "TLSv1.2") == 0) parts_.oldest_version = TLS1_3_VERSION;
  }

  void ChooseSuites() {
    const std::string_view key = config::kTlsAlgorithms.declaration.key;
    std::vector<std::string> of_12;
    std::vector<std::string> of_13;
    for (const std::string& name : List(config::kTlsAlgorithms)) {
      const std::string own_name = OPENSSL_cipher_name(name.c_str());
      if (own_name == "(NONE)" || name.find("_anon_") != name.npos ||
          name.find("_NULL_") != name.npos) {
        throw UsageError(fmt::format("{}: '{}' is no cipher suite that can be used", key, name));
      }
      (name.find("_WITH_") == name.npos ? of_13 : of_12).push_back(own_name);
    }
    parts_.suites_of_13 = fmt::format("{}", fmt::join(of_13, ":"));
    if (of_13.empty()) parts_.newest_version = TLS1_2_VERSION;
    if (of_12.empty()) {
      parts_.oldest_version = TLS1_3_VERSION;
    } else {
      parts_.suites_of_12 = fmt::format("{}", fmt::join(of_12, ":"));
    }
    if (parts_.oldest_version > parts_.newest_version) {
      throw UsageError(fmt::format("{}: none suits {}", key, config::kTlsProtocol.declaration.key));
    }
  }

  const config::Configuration& configuration_;
  const config::TlsOptions& options_;
  std::unique_ptr<TlsContext> made_{new TlsContext};
  Parts& parts_ = *made_->parts_;
};

TlsContext::TlsContext() : parts_(std::make_unique<Parts>()) {}
TlsContext::~TlsContext() = default;

std::unique_ptr<TlsContext> TlsContext::Internal(const config::Configuration& configuration) {
  if (!configuration.Get(config::kInternalTls.enabled)) return nullptr;
  Builder builder(configuration, config::kInternalTls);
  builder.Prove();
  builder.DemandProof();
  return builder.Finish();
}

std::unique_ptr<TlsContext> TlsContext::RestServer(const config::Configuration& configuration) {
  if (!configuration.Get(config::kRestTls.enabled)) return nullptr;
  Builder builder(configuration, config::kRestTls);
  builder.Prove();
  if (configuration.Get(config::kRestMutualTls)) builder.DemandProof();
  return builder.Finish();
}

std::unique_ptr<TlsContext> TlsContext::RestClient(const config::Configuration& configuration) {
  if (!configuration.Get(config::kRestTls.enabled)) return nullptr;
  Builder builder(configuration, config::kRestTls);
  if (configuration.Get(config::kRestMutualTls)) builder.Prove();
  builder.DemandProof(/*may_trust_system=*/true);
  return builder.Finish();
}

std::unique_ptr<TlsContext> TlsContext::RestOwner(const config::Configuration& configuration) {
  if (!configuration.Get(config::kRestTls.enabled)) return nullptr;
  Builder builder(configuration, config::kRestTls);
  builder.Prove();
  builder.DemandOwnCertificate();
  return builder.Finish();
}

ssl_ctx_st* TlsContext::native() const { return parts_->native.get(); }

bool TlsContext::Configure(ssl_ctx_st* context) const {
  // Without sessions to resume, every connection proves itself afresh.
  SSL_CTX_set_options(context,
                      SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_dh_auto(context, 1);
  if (parts_->store) {
    SSL_CTX_set1_cert_store(context, parts_->store.get());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    SSL_CTX_set_cert_verify_callback(context, VerifyPeer, &parts_->fingerprints);
  }
  if (const KeyStore& own = parts_->own; own.key) {
    if (SSL_CTX_use_certificate(context, own.certificates.front().get()) != 1 ||
        SSL_CTX_use_PrivateKey(context, own.key.get()) != 1) {
      return false;
    }
    for (const Certificate& issuer : std::span(own.certificates).subspan(1)) {
      if (SSL_CTX_add1_chain_cert(context, issuer.get()) != 1) return false;
    }
  }
  return SSL_CTX_set_min_proto_version(context, parts_->oldest_version) == 1 &&
         SSL_CTX_set_max_proto_version(context, parts_->newest_version) == 1 &&
         SSL_CTX_set_cipher_list(context, parts_->suites_of_12.c_str()) == 1 &&
         SSL_CTX_set_ciphersuites(context, parts_->suites_of_13.c_str()) == 1;
}

std::string TlsContext::KeyAsPem() const { return AsPem(parts_->own.key); }
std::string TlsContext::ChainAsPem() const { return JoinAsPem(parts_->own.certificates); }
std::string TlsContext::TrustedAsPem() const { return JoinAsPem(parts_->trusted); }

bool TlsContext::MatchesFingerprints(std::string_view certificate_pem) const {
  if (parts_->fingerprints.empty()) return true;
  const Certificate certificate(
      PEM_read_bio_X509(ReaderOf(certificate_pem).get(), nullptr, nullptr, nullptr));
  return certificate && HasOneOf(parts_->fingerprints, certificate.get());
}

}  // namespace weir::security
