#include "common/ids.h"

#include <fmt/core.h>

namespace weir {
namespace {

std::mt19937_64 SeededBySystem() {
  std::random_device device;
  std::seed_seq seed{device(), device(), device(), device(), device(), device()};
  return std::mt19937_64(seed);
}

}  // namespace

bool IsHexId(std::string_view text) {
  return text.size() == 32 && text.find_first_not_of("0123456789abcdef") == text.npos;
}

IdGenerator::IdGenerator() : engine_(SeededBySystem()) {}

std::uint64_t IdGenerator::Next() {
  const std::lock_guard lock(mutex_);
  return engine_();
}

std::string IdGenerator::NextHex() {
  const std::uint64_t high = Next();
  return fmt::format("{:016x}{:016x}", high, Next());
}

}  // namespace weir
