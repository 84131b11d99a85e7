#include "common/url.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "api/error.h"

namespace weir {

std::string UrlEncode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || std::string_view("-._~").find(c) != std::string_view::npos ||
        kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string UrlDecode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

std::string FormDecode(std::string text) {
  std::ranges::replace(text, '+', ' ');
  return UrlDecode(text);
}

std::string EncodeQuery(const Query& query) {
  std::string text;
  for (const auto& [name, value] : query) {
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", UrlEncode(name), UrlEncode(value));
  }
  return text;
}

std::string ParseEndpoint(std::string_view setting, std::string_view text,
                          std::string_view default_scheme) {
  std::string scheme(default_scheme);
  if (const std::size_t end = text.find("://"); end != std::string_view::npos) {
    scheme = absl::AsciiStrToLower(std::string(text.substr(0, end)));
    text.remove_prefix(end + 3);
  }
  while (text.ends_with('/')) text.remove_suffix(1);
  std::string url = fmt::format("{}://{}", scheme, text);
  if ((scheme != "http" && scheme != "https") || HostOf(url).empty() ||
      UrlEncode(text, ":/[]") != text) {
    throw UsageError(
        fmt::format("{}: write it as [http[s]://]HOST[:PORT], with no user or password", setting));
  }
  return url;
}

std::string_view HostOf(std::string_view url) {
  url.remove_prefix(std::min(url.find("://") + 3, url.size()));
  return url.substr(0, url.starts_with('[') ? url.find(']') + 1 : url.find_first_of(":/?"));
}

bool IsIpAddress(std::string_view host) {
  return host.starts_with('[') || host.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace weir
