#include "state/hashmap/layer_history.h"

#include "state/keyed/entry_stream.h"
#include "state/storage/layout.h"

namespace weir::state {
namespace {

// Bounds the history while no checkpoint completes.
constexpr std::size_t kMaxRemembered = 64;

proto::Extent WriteLayer(const FrozenTable& table, Generation since, EntryWriter entries) {
  // Erasures go first, since a key may have come back.
  for (const Erasures& erased : table.erasures) {
    if (since == 0 || erased.generation <= since) continue;
    for (std::string_view rest = erased.entries.view(); !rest.empty();)
      entries.Add(TakeEntry(rest));
  }
  table.cells.ForEachSince(since, [&](const Cell& cell) {
    entries.Add({KeyGroupLane(cell.key_group), cell.key(), cell.record()});
  });
  return entries.Finish();
}

}  // namespace

LayerHistory::Layers LayerHistory::LayersToKeep(const FrozenTable& table, CheckpointId base) {
  written_.erase(written_.begin(), written_.lower_bound(base));
  if (!written_.contains(base)) return {};
  Layers layers = written_[base];
  oldest_base_ = layers.front().generation;
  std::uint64_t size = table.changed_bytes - layers.back().changed_bytes;
  while (!layers.empty() && SizeOf(layers.back().extent) <= 2 * size) {
    size += SizeOf(layers.back().extent);
    layers.pop_back();
  }
  if (!layers.empty() && layers.back().generation < table.erasures_since) return {};
  return layers;
}

void LayerHistory::Write(const FrozenTable& table, const FreezeRequest& request, Subtask subtask,
                         SnapshotWriter& writer, proto::KeyedSection& section) {
  Layers layers = request.base ? LayersToKeep(table, *request.base) : Layers();
  for (Layer& layer : layers) {
    // A restore made the path absolute.
    layer.extent.set_path(RelativeToSnapshot(layer.extent.path(), writer.directory()));
  }
  const Generation since = layers.empty() ? 0 : layers.back().generation;
  const Scope scope = request.incremental ? Scope::kShared : Scope::kExclusive;
  proto::Extent extent = WriteLayer(table, since, {writer, scope, subtask});
  if (layers.empty() || SizeOf(extent) > 0) {
    layers.push_back({std::move(extent), table.generation, table.changed_bytes});
  }
  for (const Layer& layer : layers) {
    if (SizeOf(layer.extent) > 0) *section.add_layers() = layer.extent;
  }
  if (!request.incremental) return;
  if (written_.size() == kMaxRemembered) written_.erase(written_.begin());
  written_[request.checkpoint] = std::move(layers);
}

}  // namespace weir::state
