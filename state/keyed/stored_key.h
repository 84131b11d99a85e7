#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "api/state.h"
#include "api/time.h"

// The keys in RocksDB and in users' stores, a stored format (docs/formats.md). Numbers are
// big-endian, so that they sort.
//   keyed state: key group (2 bytes), key
//   timer:       time (8 bytes, sign bit flipped), key group, key
namespace weir::state {

inline constexpr std::size_t kKeyGroupBytes = 2;
inline constexpr std::size_t kTimeBytes = 8;
inline constexpr std::uint64_t kTimeSignBit = std::uint64_t{1} << 63;

inline void AppendStoredKey(std::string& out, std::uint32_t key_group, std::string_view key) {
  out.push_back(static_cast<char>(key_group >> 8));
  out.push_back(static_cast<char>(key_group));
  out.append(key);
}

inline Lane StoredKeyGroup(std::string_view stored) {
  return KeyGroupLane(static_cast<std::uint8_t>(stored[0]) << 8 |
                      static_cast<std::uint8_t>(stored[1]));
}

inline std::uint32_t StoredKeyGroupOf(StateKind kind, std::string_view stored) {
  return LaneNumber(
      StoredKeyGroup(kind == StateKind::kTimers ? stored.substr(kTimeBytes) : stored));
}

inline Key DecodeStoredKey(std::string_view stored) {
  return Key::FromBytes(stored.substr(kKeyGroupBytes), StoredKeyGroup(stored));
}

inline std::string StoredTimer(Key key, Timestamp time) {
  const std::uint64_t word = __builtin_bswap64(static_cast<std::uint64_t>(time) ^ kTimeSignBit);
  std::string stored;
  stored.reserve(kTimeBytes + kKeyGroupBytes + key.bytes.size());
  stored.append(reinterpret_cast<const char*>(&word), kTimeBytes);
  AppendStoredKey(stored, LaneNumber(key.lane), key.bytes);
  return stored;
}

inline Timestamp StoredTimerTime(std::string_view stored) {
  std::uint64_t word = 0;
  std::memcpy(&word, stored.data(), kTimeBytes);
  return static_cast<Timestamp>(__builtin_bswap64(word) ^ kTimeSignBit);
}

inline Key StoredTimerKey(std::string_view stored) {
  return DecodeStoredKey(stored.substr(kTimeBytes));
}

}  // namespace weir::state
