#include <fmt/core.h>

#include "client/commands/cluster_config.h"
#include "client/commands/commands.h"

namespace weir::client {

void ShowLeader(const Arguments& arguments) {
  const config::Configuration settings = LoadSettings(arguments);
  const auto finder = ha::MakeLeaderFinder(settings);
  const Address leader =
      finder ? Address::OfLeader(*finder, std::chrono::seconds(5)) : Address::Configured(settings);
  fmt::print("{}\n", leader.ToString());
}

}  // namespace weir::client
