#include "common/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "common/secrets.h"

namespace weir::log {
namespace {

bool use_json = false;
thread_local About thread_subject;

spdlog::level::level_enum ToSpdlog(Level level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err, spdlog::level::off};
  return kLevels.at(static_cast<std::size_t>(level));
}

void SetPattern(spdlog::logger& logger) {
  if (use_json) {
    logger.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)",
                       spdlog::pattern_time_type::utc);
  } else {
    logger.set_pattern("%Y-%m-%d %H:%M:%S.%e %-7l %v");
  }
}

spdlog::logger& Logger() {
  // Never destroyed, since threads may still log while the process exits.
  static auto* const logger = [] {
    auto* made = new spdlog::logger("weir", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    SetPattern(*made);
    made->flush_on(spdlog::level::trace);
    return made;
  }();
  return *logger;
}

/// The rest of the object that the pattern opens.
std::string AsJson(const About& about, std::string_view message) {
  nlohmann::json fields = {{"message", message}};
  if (!about.job_id.empty()) fields["job_id"] = about.job_id;
  if (!about.task.empty()) fields["task"] = about.task;
  if (about.checkpoint_id != 0) fields["checkpoint_id"] = about.checkpoint_id;
  return fields.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace).substr(1);
}

std::string AsText(const About& about, std::string_view message) {
  std::string raw;
  if (!about.job_id.empty()) raw += "Job " + about.job_id + ": ";
  if (!about.task.empty()) raw += about.task + ": ";
  raw += message;
  std::string line;
  for (const char c : raw) {
    if (const auto byte = static_cast<unsigned char>(c); byte >= ' ' && byte != 0x7f) {
      line += c;
    } else {
      line += c == '\n' ? "\\n" : fmt::format("\\x{:02x}", byte);
    }
  }
  return line;
}

}  // namespace

void About::Write(Level level, std::string_view message) const {
  if (!Logger().should_log(ToSpdlog(level))) return;
  const std::string text = HideSecrets(std::string(message));
  Logger().log(ToSpdlog(level), use_json ? AsJson(*this, text) : AsText(*this, text));
}

void SetThreadSubject(About subject) { thread_subject = std::move(subject); }

void Write(Level level, std::string_view message) { thread_subject.Write(level, message); }

void SetLevel(Level level) { Logger().set_level(ToSpdlog(level)); }

void UseJson() {
  use_json = true;
  SetPattern(Logger());
}

void UseFile(const std::string& path, std::size_t max_size_bytes, std::size_t max_older_files) {
  spdlog::file_event_handlers handlers;
  handlers.after_open = [](const auto&, std::FILE* file) { dup2(fileno(file), STDERR_FILENO); };
  Logger().sinks().front() = std::make_shared<spdlog::sinks::rotating_file_sink_mt>(
      path, max_size_bytes, max_older_files, /*rotate_on_open=*/false, handlers);
  SetPattern(Logger());
}

}  // namespace weir::log
