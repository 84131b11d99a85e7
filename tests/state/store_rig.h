#pragma once

#include <fstream>
#include <iterator>

#include "state/keyed/backend_provider.h"
#include "state/operator_store.h"
#include "state/snapshot/metadata.h"
#include "testing/operator_harness.h"
#include "tests/support/temporary_directory.h"

namespace weir::testing {

enum class Backend { kHashMap, kRocksDb };

/// The subtasks of one operator `op` without its code: their stores, and snapshots in real files.
/// Its input 0 is `(n BIGINT)`, and input 1 the same by broadcast.
class StoreRig {
 public:
  struct Shape {
    Backend backend = Backend::kHashMap;
    std::uint32_t parallelism = 1;
    std::uint32_t key_groups = 720;
  };

  StoreRig(std::vector<StateSpec> states, Shape shape);
  ~StoreRig();

  const std::string& directory() const { return directory_.path(); }
  ManualClock& clock() { return clock_; }
  const Shape& shape() const { return shape_; }
  Context& context(std::uint32_t subtask);
  state::OperatorStore& store(std::uint32_t subtask);

  /// Ends a slice, and waits for the backends' work in the background.
  void Settle();

  /// Keys of integer fields, of which the first is the `key-by`.
  Keys KeysOf(const std::vector<std::vector<std::int64_t>>& tuples) const;
  std::uint32_t OwnerOf(std::int64_t key) const;

  /// What one subtask adds to its keyed state in a snapshot.
  struct Extras {
    std::map<std::string, OperatorState> states;
    std::map<std::uint32_t, std::vector<state::QueuedRows>> in_flight;
  };
  /// Writes and loads `chk-N`, with nothing inline. A checkpoint builds on the one before.
  state::StoredSnapshot Save(proto::SnapshotKind kind = proto::CHECKPOINT,
                             const std::vector<Extras>& by_subtask = {});
  void Restore(const state::StoredSnapshot& snapshot, std::vector<StateSpec> states, Shape shape);

  static proto::JobGraph Graph(const std::vector<StateSpec>& states, Shape shape);

 private:
  class Instance;
  void Start();

  TemporaryDirectory directory_;
  TemporaryDirectory local_;
  config::Configuration configuration_;
  std::unique_ptr<state::BackendProvider> rocksdb_;
  ManualClock clock_;
  IdGenerator ids_{1};
  std::vector<StateSpec> states_;
  Shape shape_;
  std::vector<std::unique_ptr<Instance>> instances_;
  std::uint64_t last_id_ = 0;
  std::optional<CheckpointId> base_;
};

inline std::string ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline void WriteFile(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace weir::testing
