#pragma once

#include <cstdint>
#include <mutex>
#include <random>
#include <string>
#include <string_view>

namespace weir {

/// Shared by a job's checkpoints and savepoints, from 1, and never reused.
enum class CheckpointId : std::uint64_t {};
/// One deployment of one job.
enum class AttemptId : std::uint64_t {};

constexpr std::uint64_t Number(CheckpointId id) { return static_cast<std::uint64_t>(id); }
constexpr std::uint64_t Number(AttemptId id) { return static_cast<std::uint64_t>(id); }

/// The version of the control messages and of the data plane's frames. Daemons must agree on it.
inline constexpr std::uint32_t kProtocolVersion = 1;

/// Whether it is 32 hex digits in lower case, as the id of a job or of an operation is.
bool IsHexId(std::string_view text);

/// The only source of randomness, so that a simulation can seed it. Thread-safe.
class IdGenerator {
 public:
  /// Seeded by the operating system.
  IdGenerator();
  explicit IdGenerator(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t Next();
  /// 32 hex digits.
  std::string NextHex();

 private:
  std::mutex mutex_;  // Guards engine_.
  std::mt19937_64 engine_;
};

}  // namespace weir
