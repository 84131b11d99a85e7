#include "client/commands/terminal.h"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace weir::client {

void PrintWarnings(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) {
    fmt::print(stderr, "warning: {}\n", Printable(warning));
  }
}

std::string Printable(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(
      line, [](unsigned char c) { return std::iscntrl(c); }, ' ');
  return line;
}

std::string LocalTime(Timestamp time, const char* pattern) {
  return absl::FormatTime(pattern, absl::FromUnixMillis(time), absl::LocalTimeZone());
}

std::string RoundedSize(std::int64_t size_bytes) {
  if (size_bytes < 1024) return fmt::format("{} B", size_bytes);
  double size = static_cast<double>(size_bytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; size >= 1024; size /= 1024) ++prefix;
  return fmt::format("{:.1f} {}iB", size, *prefix);
}

}  // namespace weir::client
