#pragma once

#include <cstdlib>
#include <initializer_list>
#include <string>

namespace weir {

/// The first of these environment variables that is set and not empty, or nothing.
inline std::string FromEnvironment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return {};
}

}  // namespace weir
