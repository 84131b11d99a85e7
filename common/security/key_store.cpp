#include "common/security/key_store.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>

#include <algorithm>
#include <fstream>
#include <system_error>

#include "api/error.h"

namespace weir::security {
namespace {

/// In place of OpenSSL's own callback, which would ask at the terminal.
int GivePassword(char* buffer, int size, int /*writing*/, void* password) {
  const auto* text = static_cast<const std::string*>(password);
  if (text == nullptr || text->empty() || std::ssize(*text) > size) return -1;
  return static_cast<int>(text->copy(buffer, text->size()));
}

std::vector<Certificate> PemCertificates(const std::string& bytes) {
  std::vector<Certificate> certificates;
  const Bio reader = ReaderOf(bytes);
  while (X509* next = PEM_read_bio_X509_AUX(reader.get(), nullptr, GivePassword, nullptr)) {
    certificates.emplace_back(next);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    throw UsageError(fmt::format("its certificate {} is damaged: {}", certificates.size() + 1,
                                 TakeOpenSslError()));
  }
  ERR_clear_error();
  return certificates;
}

PrivateKey PemKey(const std::string& bytes, std::string password) {
  if (bytes.find("PRIVATE KEY-----") == std::string::npos) return nullptr;
  PrivateKey key(PEM_read_bio_PrivateKey(ReaderOf(bytes).get(), nullptr, GivePassword, &password));
  ERR_clear_error();
  if (key) return key;
  throw UsageError(bytes.find("ENCRYPTED") != std::string::npos
                       ? "the key's password is wrong or missing"
                       : "its private key is damaged");
}

KeyStore ParsePkcs12(const std::string& bytes, const std::string& password) {
  const Owned<PKCS12, PKCS12_free> file(d2i_PKCS12_bio(ReaderOf(bytes).get(), nullptr));
  if (!file) throw UsageError("it is neither PKCS#12 nor PEM");
  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* others = nullptr;
  const auto parse = [&] {
    return PKCS12_parse(file.get(), password.c_str(), &key, &own, &others) == 1;
  };
  if (!parse()) {
    if (ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE) {
      throw UsageError("its password is wrong or missing");
    }
    // Older releases of keytool encrypt certificates with RC2.
    ERR_clear_error();
    const Owned<OSSL_PROVIDER, OSSL_PROVIDER_unload> legacy(
        OSSL_PROVIDER_try_load(nullptr, "legacy", /*retain_fallbacks=*/1));
    if (!parse()) throw UsageError("it cannot be decrypted: " + TakeOpenSslError());
  }
  KeyStore store{.key = PrivateKey(key)};
  if (own != nullptr) store.certificates.emplace_back(own);
  while (X509* next = sk_X509_shift(others)) store.certificates.emplace_back(next);
  sk_X509_free(others);
  return store;
}

/// A PEM file's key is read only if there is a `key_password`, which may be empty.
KeyStore ReadStore(const std::string& path, const std::string& password,
                   const std::string* key_password) {
  const std::string bytes = ReadSmallFile(path);
  ERR_clear_error();
  if (bytes.starts_with("\xfe\xed\xfe\xed") || bytes.starts_with("\xce\xce\xce\xce")) {
    throw UsageError(
        fmt::format("it is in Java's own format. Convert it: keytool -importkeystore -srckeystore "
                    "{} -destkeystore {} -deststoretype pkcs12",
                    path, path + ".p12"));
  }
  KeyStore store;
  if (bytes.find("-----BEGIN ") == std::string::npos) {
    store = ParsePkcs12(bytes, password);
  } else {
    store.certificates = PemCertificates(bytes);
    if (key_password != nullptr) store.key = PemKey(bytes, *key_password);
  }
  if (store.certificates.empty()) throw UsageError("it holds no certificate");
  return store;
}

}  // namespace

KeyStore ReadKeyStore(const std::string& path, const std::string& password,
                      const std::string& key_password) {
  KeyStore store = ReadStore(path, password, key_password.empty() ? &password : &key_password);
  if (!store.key) throw UsageError("it holds no private key");
  const auto own = std::ranges::find_if(store.certificates, [&](const Certificate& certificate) {
    return X509_check_private_key(certificate.get(), store.key.get()) == 1;
  });
  ERR_clear_error();
  if (own == store.certificates.end()) throw UsageError("it holds no certificate for its key");
  std::rotate(store.certificates.begin(), own, own + 1);
  return store;
}

std::vector<Certificate> ReadTrustStore(const std::string& path, const std::string& password) {
  return ReadStore(path, password, nullptr).certificates;
}

std::string ReadSmallFile(const std::string& path) {
  constexpr std::streamsize kMaxBytes = 1 << 20;
  std::string bytes(kMaxBytes + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  if (file.read(bytes.data(), kMaxBytes + 1)) throw UsageError("it is larger than 1 MiB");
  if (!file.eof()) throw UsageError(std::generic_category().message(errno));
  return bytes.substr(0, file.gcount());
}

}  // namespace weir::security
