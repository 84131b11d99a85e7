#include <fmt/core.h>

#include "api/error.h"
#include "client/commands/commands.h"
#include "common/address.h"
#include "common/config/conf_file.h"
#include "common/config/options/daemon_options.h"
#include "common/ha/leader_finder.h"

namespace weir::client {

void ShowLeader(const Arguments& arguments) {
  const config::Configuration settings =
      config::Load(config::FindConfFile(arguments.conf), arguments.settings).configuration;
  std::optional<ha::Leader> leader =
      ha::Leader{.rest_host = settings.Get(config::kRestAddress),
                 .rest_port = static_cast<int>(settings.Get(config::kRestPort))};
  if (const auto finder = ha::MakeLeaderFinder(settings)) {
    leader = finder->Find(std::chrono::seconds(5));
  }
  if (!leader) throw Error("ZooKeeper names no leading JobManager, or cannot be reached");
  fmt::print("{}\n", JoinHostAndPort(leader->rest_host, leader->rest_port));
}

}  // namespace weir::client
