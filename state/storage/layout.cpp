#include "state/storage/layout.h"

#include <fmt/core.h>

#include <charconv>

#include "common/fs/path.h"

namespace weir::state {
namespace {

constexpr std::string_view kCheckpointPrefix = "chk-";

std::optional<CheckpointId> ParseId(std::string_view digits) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return CheckpointId{number};
}

}  // namespace

std::string CheckpointName(CheckpointId id) {
  return fmt::format("{}{}", kCheckpointPrefix, Number(id));
}

std::optional<CheckpointId> IdOfCheckpoint(std::string_view name) {
  if (!name.starts_with(kCheckpointPrefix)) return std::nullopt;
  return ParseId(name.substr(kCheckpointPrefix.size()));
}

std::string SharedFileName(CheckpointId writer, std::string_view unique) {
  return fmt::format("{}-{}", Number(writer), unique);
}

std::optional<CheckpointId> WriterOfSharedFile(std::string_view name) {
  return ParseId(name.substr(0, name.find('-')));
}

std::string RelativeToSnapshot(const std::string& path, const std::string& snapshot_directory) {
  std::string relative =
      fmt::format("../{}/{}", fs::BaseName(fs::Parent(path)), fs::BaseName(path));
  return fs::Join(snapshot_directory, relative) == path ? relative : path;
}

}  // namespace weir::state
