#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/error.h"
#include "api/units.h"
#include "client/commands/commands.h"
#include "client/commands/terminal.h"
#include "common/config/conf_file.h"
#include "common/config/declaration.h"
#include "common/config/keys.h"
#include "common/config/memory.h"
#include "common/config/options/security_options.h"
#include "common/security/tls.h"
#include "common/security/token.h"

namespace weir::client {
namespace {

using Json = nlohmann::json;

/// `value` is canonical.
Json Typed(config::ValueType type, const std::string& value) {
  using enum config::ValueType;
  if (type == kBool || type == kInt || type == kLong || type == kDouble) return Json::parse(value);
  if (type == kSize) return ParseSize(value);
  if (type != kDuration) return value;
  const Duration duration = ParseDuration(value);
  if (duration % Millis(1) == Duration::zero()) return duration / Millis(1);
  return std::chrono::duration<double, std::milli>(duration).count();
}

std::string_view Remark(const std::string& key) {
  switch (config::Classify(key)) {
    case config::KeyKind::kIgnored:
      return "ignored: it means nothing here";
    case config::KeyKind::kUnknown:
      return "unknown";
    default:
      const config::Status status = config::FindDeclarations(key).front()->status;
      const bool idle = status == config::Status::kDormant || status == config::Status::kWarns;
      return idle ? "no effect yet" : "";
  }
}

void PrintText(const config::Configuration& configuration) {
  for (const auto& [key, value] : configuration.entries()) {
    const std::string_view remark = Remark(key);
    fmt::print("{}: {}{}{}\n", Printable(key), Printable(config::Masked(key, value)),
               remark.empty() ? "" : "  # ", remark);
  }
}

void PrintJson(const config::Configuration& configuration) {
  Json report = {
      {"effective", Json::object()}, {"ignored", Json::array()}, {"unknown", Json::array()}};
  for (const auto& [key, value] : configuration.entries()) {
    if (const auto options = config::FindDeclarations(key); !options.empty()) {
      const auto type = config::IsSecret(key) ? config::ValueType::kText : options.front()->type;
      report["effective"][key] = Typed(type, config::Masked(key, value));
    } else {
      const bool ignored = config::Classify(key) == config::KeyKind::kIgnored;
      report[ignored ? "ignored" : "unknown"].push_back(key);
    }
  }
  fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

void CheckConfig(const Arguments& arguments) {
  const std::filesystem::path file = config::FindConfFile(arguments.conf);
  config::Loaded loaded = config::Load(file);
  const config::Configuration& configuration = loaded.configuration;
  // The file is sound all the same: it may be one layer, with -D or a job's settings to come.
  const auto warn_if_refused = [&](std::string_view subject, auto check) {
    try {
      check(configuration);
    } catch (const UsageError& error) {
      loaded.warnings.push_back(
          fmt::format("{}: {} would be refused: {}", file.string(), subject, error.what()));
    }
  };
  warn_if_refused("a daemon", config::RequireSupportedByDaemon);
  warn_if_refused("a JobManager", [](const auto& settings) {
    config::RequireGuardedPorts(settings, config::DaemonKind::kJobManager);
  });
  warn_if_refused("a TaskManager", [](const auto& settings) {
    config::RequireGuardedPorts(settings, config::DaemonKind::kTaskManager);
  });
  warn_if_refused("on this machine, a daemon", security::TlsContext::Internal);
  warn_if_refused("on this machine, a JobManager", security::TlsContext::RestServer);
  for (const config::TokenOptions* token : {&config::kRestToken, &config::kMetricsToken}) {
    warn_if_refused("on this machine, a daemon",
                    [&](const auto& settings) { security::ReadToken(settings, *token); });
  }
  warn_if_refused("a TaskManager", config::DeriveMemory);
  warn_if_refused("a job", config::RequireSupported);
  PrintWarnings(loaded.warnings);
  arguments.json ? PrintJson(configuration) : PrintText(configuration);
}

void PrintConfigReference(const Arguments&) { fmt::print("{}", config::ReferencePage()); }

}  // namespace weir::client
