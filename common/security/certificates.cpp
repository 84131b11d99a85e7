#include "common/security/certificates.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <vector>

#include "api/error.h"
#include "common/security/openssl.h"
#include "common/security/token.h"

namespace weir::security {
namespace {

using Extensions = std::vector<std::pair<int, std::string>>;

void Must(bool done) {
  if (!done) throw Error("make a certificate: " + TakeOpenSslError());
}

struct Identity {
  PrivateKey key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  Certificate certificate{X509_new()};
};

/// Without an `issuer` it signs itself.
Identity Issue(const std::string& name, int days, const Identity* issuer, Extensions extensions) {
  Identity made;
  const Identity& signer = issuer != nullptr ? *issuer : made;
  X509* certificate = made.certificate.get();
  Must(made.key && certificate != nullptr);
  const Owned<BIGNUM, BN_free> serial(BN_new());
  Must(serial && BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
       BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr);
  // It is valid from yesterday, for machines whose clocks are behind.
  Must(X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, nullptr) != nullptr &&
       X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, nullptr) != nullptr);
  Must(X509_set_version(certificate, X509_VERSION_3) == 1 &&
       X509_set_pubkey(certificate, made.key.get()) == 1 &&
       X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                  reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                                  0) == 1 &&
       X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())) == 1);

  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  if (issuer != nullptr) extensions.emplace_back(NID_authority_key_identifier, "keyid");
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    Must(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
  }
  Must(X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0);
  return made;
}

Extensions ForUse(const char* purposes) {
  return {{NID_basic_constraints, "critical,CA:FALSE"},
          {NID_key_usage, "critical,digitalSignature"},
          {NID_ext_key_usage, purposes}};
}

std::string AlternativeName(const std::string& host) {
  const auto made_of = [&](std::string_view marks) {
    return std::ranges::all_of(host, [&](unsigned char c) {
      return absl::ascii_isalnum(c) || marks.find(static_cast<char>(c)) != marks.npos;
    });
  };
  const Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> address(a2i_IPADDRESS(host.c_str()));
  if (address && made_of(".:")) return "IP:" + host;
  if (!host.empty() && made_of(".-_*")) return "DNS:" + host;
  throw UsageError(fmt::format("'{}' is neither a host's name nor an address", host));
}

}  // namespace

ClusterCertificates MakeCertificates(std::span<const std::string> hosts, int days) {
  std::vector<std::string> names;
  for (const std::string& host : hosts) names.push_back(AlternativeName(host));
  // Subjects differ between runs, so that a truststore can hold the old and the new.
  const std::string prefix = fmt::format("Weir {:.8} ", MakeToken());
  const Identity authority = Issue(prefix + "REST authority", days, nullptr,
                                   {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                    {NID_key_usage, "critical,keyCertSign"}});
  // As in Flink, a client that shares the JobManager's configuration presents its certificate.
  Extensions server = ForUse("serverAuth,clientAuth");
  server.emplace_back(NID_subject_alt_name, fmt::format("{}", fmt::join(names, ",")));
  const auto issue = [&](const char* name, const Identity* issuer, const Extensions& extensions) {
    const Identity made = Issue(prefix + name, days, issuer, extensions);
    return AsPem(made.certificate) + AsPem(made.key);
  };
  return {.internal = issue("daemon", nullptr, ForUse("serverAuth,clientAuth")),
          .rest_authority = AsPem(authority.certificate),
          .rest_server = issue("REST", &authority, server),
          .rest_client = issue("REST client", &authority, ForUse("clientAuth"))};
}

}  // namespace weir::security
