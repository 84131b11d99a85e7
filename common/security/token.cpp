#include "common/security/token.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "api/error.h"
#include "common/byte_order_mark.h"
#include "common/config/declaration.h"
#include "common/security/key_store.h"

namespace weir::security {
namespace {

using Sha256 = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

Sha256 Hash(std::string_view text) {
  Sha256 digest{};
  WEIR_CHECK(EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr) ==
             1);
  return digest;
}

}  // namespace

std::optional<std::string> ReadToken(const config::Configuration& configuration,
                                     const config::TokenOptions& options) {
  std::optional<std::string> token = configuration.Find(options.token);
  std::string origin(options.token.declaration.key);
  if (const auto path = configuration.Find(options.file)) {
    const std::string_view key = options.file.declaration.key;
    if (token) throw UsageError(fmt::format("set {} or {}, not both", origin, key));
    origin = fmt::format("{}: cannot use {}", key, *path);
    try {
      token = WithoutByteOrderMark(ReadSmallFile(*path));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", origin, error.what()));
    }
    absl::StripAsciiWhitespace(&*token);
  }
  if (token) RequireSoundToken(*token, origin);
  return token;
}

void RequireSoundToken(std::string_view token, std::string_view origin) {
  constexpr std::size_t kShortest = 16;
  constexpr std::size_t kLongest = 4096;
  if (token.size() >= kShortest && token.size() <= kLongest &&
      std::ranges::all_of(token, absl::ascii_isgraph)) {
    return;
  }
  throw UsageError(fmt::format("{}: a token is {} to {} ASCII characters, without spaces", origin,
                               kShortest, kLongest));
}

bool Presents(std::string_view authorization, std::string_view token) {
  const std::size_t space = authorization.find(' ');
  const std::size_t start = authorization.find_first_not_of(' ', space);
  if (start == authorization.npos ||
      absl::AsciiStrToLower(std::string(authorization.substr(0, space))) != "bearer") {
    return false;
  }
  const Sha256 given = Hash(authorization.substr(start));
  return CRYPTO_memcmp(given.data(), Hash(token).data(), given.size()) == 0;
}

std::string MakeToken() {
  std::array<unsigned char, 32> bits{};
  if (RAND_priv_bytes(bits.data(), bits.size()) != 1) {
    throw Error("make a token: " + TakeOpenSslError());
  }
  return fmt::format("{:02x}", fmt::join(bits, ""));
}

}  // namespace weir::security
