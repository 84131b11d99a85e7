#include "common/daemon/logging.h"

#include "api/error.h"
#include "common/config/keys.h"
#include "common/config/options/daemon_options.h"
#include "common/log.h"
#include "common/secrets.h"

namespace weir {
namespace {

log::Level LevelNamed(std::string_view name) {
  using enum log::Level;
  return name == "DEBUG" ? kDebug : name == "INFO" ? kInfo : name == "WARN" ? kWarn : kError;
}

}  // namespace

void SetUpLogging(const config::Configuration& configuration) {
  for (const auto& [key, value] : configuration.entries()) {
    if (config::IsSecret(key) && config::Classify(key) != config::KeyKind::kIgnored)
      KeepSecret(value);
  }
  log::SetLevel(LevelNamed(configuration.Get(config::kLogLevel)));
  if (configuration.Get(config::kLogFormat) == "json") log::UseJson();
  const auto file = configuration.Find(config::kLogFile);
  if (!file) return;
  try {
    log::UseFile(*file, static_cast<std::size_t>(configuration.Get(config::kLogMaxSize)),
                 static_cast<std::size_t>(configuration.Get(config::kLogMaxFiles)));
  } catch (const std::exception& error) {
    throw UsageError(fmt::format("log.file: {}", error.what()));
  }
}

}  // namespace weir
