#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "api/time.h"

/// Text for people.
namespace weir::client {

void PrintWarnings(std::span<const std::string> warnings);

/// On one line, with no control character for a terminal to obey.
std::string Printable(std::string_view text);
/// In the local time zone, by a strftime pattern.
std::string LocalTime(Timestamp time, const char* pattern);
/// Rounded, such as `1.5 MiB`.
std::string RoundedSize(std::int64_t size_bytes);

}  // namespace weir::client
