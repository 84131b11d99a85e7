#include "common/config/logging.h"

#include "api/error.h"
#include "common/config/declaration.h"
#include "common/config/keys.h"
#include "common/config/options.h"
#include "common/log.h"
#include "common/secrets.h"

namespace weir::config {
namespace {

using enum ValueType;
using enum Scope;

Section section{"Logs"};

log::Level LevelNamed(std::string_view name) {
  using enum log::Level;
  return name == "DEBUG" ? kDebug : name == "INFO" ? kInfo : name == "WARN" ? kWarn : kError;
}

}  // namespace

const Option<std::string> kLogLevel = {
    section.Add({.key = "log.level",
                 .type = kChoice,
                 .default_value = "INFO",
                 .choices = "DEBUG INFO WARN ERROR",
                 .aliases = "warning=WARN",
                 .scope = kDaemon,
                 .description = "The least severe messages that are logged."})};
const Option<std::string> kLogFormat = {
    section.Add({.key = "log.format",
                 .type = kChoice,
                 .default_value = "text",
                 .choices = "text json",
                 .scope = kDaemon,
                 .description = "Each event is a line of text, or a line with a JSON object."})};
const Option<std::string> kLogFile = {section.Add(
    {.key = "log.file",
     .scope = kDaemon,
     .description = "A file that takes the place of standard error. Each daemon needs its own, and "
                    "`weir cluster start` gives it one."})};
const Option<std::int64_t> kLogMaxSize = {
    section.Add({.key = "log.max-file-size",
                 .type = kSize,
                 .default_value = "100 mb",
                 .min = "1 kb",
                 .scope = kDaemon,
                 .description = "At this size `NAME.log` becomes `NAME.1.log`, and so on."})};
const Option<std::int64_t> kLogMaxFiles = {
    section.Add({.key = "log.max-files",
                 .type = kInt,
                 .default_value = "10",
                 .min = "0",
                 .max = "1000",
                 .scope = kDaemon,
                 .description = "How many of those older files are kept."})};

void SetUpLogging(const Configuration& configuration) {
  for (const auto& [key, value] : configuration.entries()) {
    if (IsSecret(key) && Classify(key) != KeyKind::kIgnored) KeepSecret(value);
  }
  log::SetLevel(LevelNamed(configuration.Get(kLogLevel)));
  if (configuration.Get(kLogFormat) == "json") log::UseJson();
  const auto file = configuration.Find(kLogFile);
  if (!file) return;
  try {
    log::UseFile(*file, static_cast<std::size_t>(configuration.Get(kLogMaxSize)),
                 static_cast<std::size_t>(configuration.Get(kLogMaxFiles)));
  } catch (const std::exception& error) {
    throw UsageError(fmt::format("log.file: {}", error.what()));
  }
}

const Section& LogSection() { return section; }

}  // namespace weir::config
