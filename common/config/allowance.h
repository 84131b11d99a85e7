#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "common/config/configuration.h"

namespace weir::config {

/// How much of the machine this process may use.
struct Allowance {
  unsigned cores = 1;
  std::int64_t memory_bytes = 0;
};

/// The machine's, less what the process's control group (version 1 or 2) and those above it forbid.
/// `root` holds `proc/` and `sys/`.
Allowance ReadAllowance(const std::filesystem::path& root = "/");

/// Shrinks a TaskManager's default memory to the allowance. Returns a warning if it is configured
/// to use more, and else nothing.
std::string FitMemory(Configuration& configuration, const Allowance& allowance);

}  // namespace weir::config
