#pragma once

#include <optional>
#include <string>

#include "common/ha/leader_finder.h"

/// How a leader says where it listens: a stored format (docs/formats.md).
namespace weir::ha {

std::string EncodeLeader(const Leader& leader);
/// Empty if `text` is anything else, or of a later version.
std::optional<Leader> DecodeLeader(const std::string& text);

}  // namespace weir::ha
