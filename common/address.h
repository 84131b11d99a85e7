#pragma once

#include <string>
#include <string_view>

namespace weir {

/// HOST:PORT, with an IPv6 address in brackets.
std::string JoinHostAndPort(const std::string& host, int port);

/// An IPv6 address without its brackets, and any other host as it is.
std::string WithoutBrackets(std::string_view host);

/// Whether it is `localhost` or a loopback address. No other name is looked up, since what it
/// stands for may change, or differ on the machine that runs the daemon.
bool IsLoopback(std::string_view host);

}  // namespace weir
