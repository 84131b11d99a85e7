#pragma once

#include <openssl/bio.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <string_view>

/// OpenSSL's objects as owners. For this folder only.
namespace weir::security {

template <auto kFree>
struct Freeing {
  void operator()(auto* object) const { kFree(object); }
};
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Freeing<kFree>>;

using Bio = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using PrivateKey = Owned<EVP_PKEY, EVP_PKEY_free>;

/// The reason for this thread's last failure in OpenSSL, which then forgets it.
std::string TakeOpenSslError();

/// It borrows `bytes`.
Bio ReaderOf(std::string_view bytes);

std::string AsPem(const Certificate& certificate);
/// Not encrypted.
std::string AsPem(const PrivateKey& key);

}  // namespace weir::security
