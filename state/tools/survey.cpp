#include "state/tools/survey.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/error.h"
#include "common/fs/path.h"
#include "common/graph_codec.h"
#include "state/snapshot/extents.h"
#include "state/storage/blocks.h"

namespace weir::state {

void KeepOnlyOperator(StoredSnapshot& snapshot, const std::string& id) {
  std::vector<std::string> ids;
  for (proto::OperatorState state : snapshot.metadata.operators()) {
    if (ids.emplace_back(state.id()) != id) continue;
    snapshot.metadata.clear_operators();
    *snapshot.metadata.add_operators() = std::move(state);
    return;
  }
  throw UsageError(fmt::format("{} has no operator '{}', only {}.{}", snapshot.directory, id,
                               fmt::join(ids, ", "), DidYouMean(id, ids)));
}

std::string_view KindName(StateKind kind) {
  constexpr std::array kNames = {"keyed", "timers", "split", "union", "broadcast"};
  return kNames.at(static_cast<std::size_t>(kind));
}

OperatorSizes MeasureOperator(const proto::OperatorState& state) {
  OperatorSizes sizes;
  std::map<std::string, std::uint64_t> by_name;
  for (const proto::SubtaskState& subtask : state.subtasks()) {
    std::uint64_t& total = sizes.bytes_by_subtask.emplace_back();
    ForEachExtent(subtask, [&](const proto::Extent& extent) { total += SizeOf(extent); });
    sizes.size_bytes += total;
    for (const auto& section : subtask.keyed()) {
      by_name[section.name()] += section.native_bytes();
      for (const auto& layer : section.layers()) by_name[section.name()] += SizeOf(layer);
      for (const auto& changes : section.changes()) {
        by_name[section.name()] += SizeOf(changes);
        sizes.changelog_bytes += SizeOf(changes);
      }
    }
    for (const auto& section : subtask.operator_states()) {
      by_name[section.name()] += SizeOf(section.extent());
    }
    for (const auto& section : subtask.in_flight()) {
      sizes.in_flight_rows += section.rows();
      sizes.in_flight_bytes += SizeOf(section.extent());
    }
  }
  for (const auto& spec : state.states()) {
    sizes.states.push_back({FromProto(spec), by_name[spec.name()]});
  }
  return sizes;
}

Verdict Verify(FileSystem& files, const StoredSnapshot& snapshot) {
  Verdict verdict;
  const auto check = [&](const proto::Extent& extent) {
    try {
      ReadBlocks(files, extent, {}, [](const Buffer&) {});
      verdict.checked_bytes += SizeOf(extent);
    } catch (const Error& error) {
      if (!extent.path().empty()) {
        verdict.problems.emplace(extent.path(), error.what());
      } else {
        const std::string path = fs::Join(snapshot.directory, kMetadataFile);
        verdict.problems.emplace(path, fmt::format("{}: {}", path, error.what()));
      }
    }
  };
  for (const proto::OperatorState& state : snapshot.metadata.operators()) {
    for (const auto& subtask : state.subtasks()) {
      ForEachExtent(WithAbsolutePaths(snapshot, subtask), check);
    }
  }
  return verdict;
}

}  // namespace weir::state
