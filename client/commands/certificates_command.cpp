#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>

#include "api/error.h"
#include "client/commands/commands.h"
#include "common/open_file.h"
#include "common/security/certificates.h"
#include "common/security/token.h"

namespace weir::client {
namespace {

struct NewFile {
  const char* name;
  std::string content;
  mode_t mode = 0600;
};

void WriteNewFile(const std::filesystem::path& directory, const NewFile& file) {
  const OpenFile out(directory / file.name, O_WRONLY | O_CREAT | O_EXCL, file.mode);
  out.Append(file.content);
  out.Sync();
}

std::vector<std::string> HostsOfRest(const Arguments& arguments) {
  std::vector<std::string> hosts = arguments.hosts;
  std::array<char, HOST_NAME_MAX + 1> own{};
  if (hosts.empty() && gethostname(own.data(), own.size() - 1) == 0) hosts.emplace_back(own.data());
  hosts.insert(hosts.end(), {"localhost", "127.0.0.1", "::1"});
  return hosts;
}

}  // namespace

void MakeCertificates(const Arguments& arguments) {
  const auto directory = std::filesystem::absolute(arguments.directory).lexically_normal();
  const auto made = security::MakeCertificates(HostsOfRest(arguments), arguments.days);
  const std::array<NewFile, 6> files = {{{"internal.pem", made.internal},
                                         {"rest-ca.pem", made.rest_authority, 0644},
                                         {"rest.pem", made.rest_server},
                                         {"rest-client.pem", made.rest_client},
                                         {"rest-token", security::MakeToken() + "\n"},
                                         {"metrics-token", security::MakeToken() + "\n"}}};
  for (const NewFile& file : files) {
    if (!std::filesystem::exists(std::filesystem::symlink_status(directory / file.name))) continue;
    throw UsageError(
        fmt::format("{} exists, and a cluster may depend on it; name another directory",
                    (directory / file.name).string()));
  }
  std::filesystem::create_directories(directory);
  for (const NewFile& file : files) WriteNewFile(directory, file);

  fmt::print(
      "security.ssl.internal.enabled: true\n"
      "security.ssl.internal.keystore: {0}internal.pem\n"
      "security.ssl.internal.truststore: {0}internal.pem\n"
      "security.ssl.rest.enabled: true\n"
      "security.ssl.rest.keystore: {0}rest.pem\n"
      "security.ssl.rest.truststore: {0}rest-ca.pem\n"
      "security.rest.token-file: {0}rest-token\n"
      "security.metrics.token-file: {0}metrics-token\n",
      (directory / "").string());
  fmt::print(stderr,
             "They are valid for {} days. Add those lines to the cluster's configuration.\n",
             arguments.days);
}

}  // namespace weir::client
