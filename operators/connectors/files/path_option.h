#pragma once

#include <string>

#include "api/error.h"
#include "api/setting.h"
#include "common/fs/path.h"

namespace weir::operators {

/// A connector's `path`, normalised.
inline std::string RequirePath(const Setting& options) {
  const Setting& path = options.Require("path");
  const std::string& written = path.AsText();
  constexpr std::size_t kMaxPathBytes = 4096;
  if (written.size() > kMaxPathBytes) {
    path.Fail("a path has at most " + std::to_string(kMaxPathBytes) + " bytes");
  }
  try {
    return fs::Normalize(written);
  } catch (const UsageError& error) {
    path.Fail(error.what());
  }
}

}  // namespace weir::operators
