#include "client/commands/cluster_config.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "common/config/conf_file.h"
#include "common/config/options/security_options.h"

namespace weir::client {

// The file's warnings are for whoever starts the cluster, not for every command.
config::Configuration LoadSettings(const Arguments& arguments) {
  return config::Load(config::FindConfFile(arguments.conf), arguments.settings).configuration;
}

config::Configuration ClusterConfiguration(const Arguments& arguments) {
  if (arguments.conf.empty() && !arguments.jobmanager.empty()) return {};
  return LoadSettings(arguments);
}

Cluster ClusterOf(const Arguments& arguments) {
  Cluster cluster{.configuration = LoadSettings(arguments)};
  config::Configuration& settings = cluster.configuration;
  if (arguments.jobmanager.empty()) {
    cluster.addresses = {Address::Configured(settings)};
    return cluster;
  }
  cluster.naming = Cluster::Naming::kByUser;
  if (arguments.jobmanager.find("https://") != std::string::npos) {
    settings.Set("security.ssl.rest.enabled", "true");
  }
  const std::vector<std::string> names = absl::StrSplit(arguments.jobmanager, ',');
  for (const std::string& name : names) {
    cluster.addresses.push_back(Address::Parse(name));
    if (name.starts_with("http://") && settings.Get(config::kRestTls.enabled)) {
      throw UsageError(
          fmt::format("-m {}: TLS is asked for, so write https:// or no scheme", name));
    }
  }
  return cluster;
}

}  // namespace weir::client
