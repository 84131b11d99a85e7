#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/config/options/security_options.h"

namespace weir::security {

/// The configured bearer token, if any. Throws UsageError, which does not quote it, if its file
/// cannot be read, or if it is short enough to guess or unfit for a header.
std::optional<std::string> ReadToken(const config::Configuration& configuration,
                                     const config::TokenOptions& options);

/// Throws as ReadToken does, naming `origin`.
void RequireSoundToken(std::string_view token, std::string_view origin);

/// Whether an Authorization header presents `token`. The time that it takes tells nothing of that.
bool Presents(std::string_view authorization, std::string_view token);

/// 256 random bits, as hex digits.
std::string MakeToken();

}  // namespace weir::security
