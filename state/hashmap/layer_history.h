#pragma once

#include <atomic>
#include <map>
#include <vector>

#include "state/hashmap/table.h"
#include "state/keyed/backend.h"

namespace weir::state {

/// Writes one table's snapshots, each as the layers of its base plus one new layer.
///
/// The new layer takes the place of those old ones that are not much larger than it, so sizes fall
/// geometrically: there are few layers, and together they stay within twice the first.
///
/// Threading: the thread that writes snapshots, except for oldest_base.
class LayerHistory {
 public:
  void Write(const FrozenTable& table, const FreezeRequest& request, Subtask subtask,
             SnapshotWriter& writer, proto::KeyedSection& section);

  /// Before any Write: `table` has just been filled from one more layer of `checkpoint`, on which
  /// increments may then build.
  void Adopt(CheckpointId checkpoint, proto::Extent layer, const FrozenTable& table) {
    written_[checkpoint].push_back({std::move(layer), table.generation, table.changed_bytes});
  }

  /// No later increment reaches back before this generation.
  Generation oldest_base() const { return oldest_base_; }

 private:
  struct Layer {
    proto::Extent extent;
    Generation generation = 0;
    std::uint64_t changed_bytes = 0;
  };
  using Layers = std::vector<Layer>;

  Layers LayersToKeep(const FrozenTable& table, CheckpointId base);

  std::map<CheckpointId, Layers> written_;
  std::atomic<Generation> oldest_base_ = 0;
};

}  // namespace weir::state
