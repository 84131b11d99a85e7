#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "api/error.h"

namespace weir::operators {

/// The built-in splits' stored positions: this byte, a struct of 64-bit integers, then a name.
inline constexpr char kPositionVersion = 1;
static_assert(std::endian::native == std::endian::little);

template <typename Numbers>
std::string EncodePosition(const Numbers& numbers, std::string_view name = {},
                           char version = kPositionVersion) {
  static_assert(std::has_unique_object_representations_v<Numbers>);
  std::string bytes(1, version);
  bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers).append(name);
  return bytes;
}

/// Returns the name.
template <typename Numbers>
std::string_view DecodePosition(std::string_view bytes, Numbers& numbers,
                                char version = kPositionVersion) {
  if (bytes.size() <= sizeof numbers || bytes.front() != version) {
    throw PermanentError("restore a split: its position is in an unknown format");
  }
  std::memcpy(&numbers, bytes.data() + 1, sizeof numbers);
  return bytes.substr(1 + sizeof numbers);
}

}  // namespace weir::operators
