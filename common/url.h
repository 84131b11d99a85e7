#pragma once

#include <map>
#include <string>
#include <string_view>

namespace weir {

/// Sorted by name, as a signature needs.
using Query = std::map<std::string, std::string>;

/// Percent-encodes all but letters, digits, `-._~` and the characters of `kept`.
std::string UrlEncode(std::string_view text, std::string_view kept = "");
std::string UrlDecode(std::string_view text);
/// As UrlDecode, but `+` is a space, as in a form or a query.
std::string FormDecode(std::string text);
/// `a=1&b=`.
std::string EncodeQuery(const Query& query);

/// A server's address as `scheme://host[:port][/path]`, without a closing slash. Throws UsageError,
/// naming `setting` but not the text, which might hold a password.
std::string ParseEndpoint(std::string_view setting, std::string_view text,
                          std::string_view default_scheme);
std::string_view HostOf(std::string_view url);
bool IsIpAddress(std::string_view host);

}  // namespace weir
