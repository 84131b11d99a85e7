#include "common/daemon/own_address.h"

#include <absl/cleanup/cleanup.h>
#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <array>
#include <fstream>
#include <limits>

#include "api/error.h"
#include "common/address.h"
#include "common/config/declaration.h"
#include "common/config/options/daemon_options.h"
#include "common/log.h"

namespace weir {
namespace {

/// Empty if there is none.
std::string InterfaceOfDefaultRoute() {
  std::ifstream routes("/proc/net/route");
  for (std::string name, destination; routes >> name >> destination;) {
    if (destination == "00000000") return name;
    routes.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return "";
}

/// Without a default route, any interface but loopback will do. Empty if there is none.
std::string OutwardAddress() {
  const std::string wanted = InterfaceOfDefaultRoute();
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return "";
  const absl::Cleanup release = [all] { freeifaddrs(all); };
  for (const ifaddrs* each = all; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET ||
        (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP ||
        (!wanted.empty() && wanted != each->ifa_name)) {
      continue;
    }
    std::array<char, INET_ADDRSTRLEN> text{};
    const auto* address = reinterpret_cast<const sockaddr_in*>(each->ifa_addr);
    return inet_ntop(AF_INET, &address->sin_addr, text.data(), text.size());
  }
  return "";
}

}  // namespace

void FillInOwnAddress(config::Configuration& configuration, config::DaemonKind daemon) {
  const bool jobmanager = daemon == config::DaemonKind::kJobManager;
  const config::Option<std::string>& own =
      jobmanager ? config::kJobManagerAddress : config::kTaskManagerHost;
  std::string address =
      configuration.Get(jobmanager ? config::kJobManagerBindHost : config::kTaskManagerBindHost);
  if (configuration.IsSet(own) || IsLoopback(address)) return;
  if (address == "0.0.0.0" || address == "::" || address == "[::]") address = OutwardAddress();
  if (address.empty()) {
    return log::Warn("Only this machine can reach this daemon: it found no IPv4 address. Set {}",
                     own.declaration.key);
  }
  log::Info("{} is not set, so peers are given {}", own.declaration.key, address);
  configuration.Set(own.declaration.key, address);
}

}  // namespace weir
