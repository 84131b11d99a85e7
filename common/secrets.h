#pragma once

#include <string>

/// The last line of defence for text that is about to be logged or answered: a message should not
/// quote a secret in the first place, but one from a library or a server might.
namespace weir {

/// What stands in for a secret.
inline constexpr const char* kMask = "******";

/// From now on HideSecrets masks it, unless it is so short that other words would match. Call it
/// before any thread starts.
void KeepSecret(const std::string& value);

/// Masks those, and what HideUrlPasswords does.
std::string HideSecrets(std::string text);

/// Masks the password of each `scheme://user:password@host`. JSON stays JSON.
std::string HideUrlPasswords(std::string text);

}  // namespace weir
