#include "common/secrets.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <string_view>
#include <vector>

namespace weir {
namespace {

constexpr std::size_t kShortestSecret = 6;

/// Longest first, in case one is part of another. Never destroyed, like the log.
std::vector<std::string>& KeptSecrets() {
  static auto* const secrets = new std::vector<std::string>;
  return *secrets;
}

}  // namespace

void KeepSecret(const std::string& value) {
  if (value.size() < kShortestSecret) return;
  KeptSecrets().push_back(value);
  std::ranges::sort(KeptSecrets(), std::greater(), &std::string::size);
}

std::string HideSecrets(std::string text) {
  for (const std::string& secret : KeptSecrets()) absl::StrReplaceAll({{secret, kMask}}, &text);
  return HideUrlPasswords(std::move(text));
}

std::string HideUrlPasswords(std::string text) {
  std::string masked;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = text.find("://", at)) != text.npos;) {
    at += 3;
    const std::string_view rest = std::string_view(text).substr(at);
    const std::string_view authority = rest.substr(0, rest.find_first_of("/ \"\\\n"));
    const std::size_t colon = authority.find(':');
    const std::size_t host = authority.rfind('@');
    if (host == authority.npos || colon > host) continue;
    masked.append(text, copied, at + colon + 1 - copied).append(kMask);
    at = copied = at + host;
  }
  if (copied == 0) return text;
  return masked.append(text, copied);
}

}  // namespace weir
