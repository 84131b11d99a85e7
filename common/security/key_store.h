#pragma once

#include <string>
#include <vector>

#include "common/security/openssl.h"

namespace weir::security {

/// What a keystore or truststore holds.
struct KeyStore {
  PrivateKey key;
  /// If there is a key, its certificate comes first.
  std::vector<Certificate> certificates;
};

/// These tell PKCS#12 from PEM by content. They throw UsageError with the cause alone, which never
/// quotes the file or the password.
KeyStore ReadKeyStore(const std::string& path, const std::string& password,
                      const std::string& key_password);
std::vector<Certificate> ReadTrustStore(const std::string& path, const std::string& password);

/// At most a megabyte. Throws as those do.
std::string ReadSmallFile(const std::string& path);

}  // namespace weir::security
