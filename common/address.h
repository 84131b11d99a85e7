#pragma once

#include <string>

namespace weir {

/// HOST:PORT, with an IPv6 address in brackets.
inline std::string JoinHostAndPort(const std::string& host, int port) {
  const bool bare_ipv6 = host.find(':') != std::string::npos && !host.starts_with('[');
  return (bare_ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

/// An IPv6 address without its brackets, and any other host as it is.
inline std::string WithoutBrackets(const std::string& host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

}  // namespace weir
