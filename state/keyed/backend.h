#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "api/state.h"
#include "common/ids.h"
#include "state/keyed/entry_stream.h"
#include "state/storage/snapshot_writer.h"

namespace weir::state {

class RemoteReads;

struct FreezeRequest {
  CheckpointId checkpoint{};
  proto::SnapshotKind kind = proto::CHECKPOINT;
  /// Later checkpoints may build on this one, so its files go to the shared scope.
  bool incremental = false;
  /// A completed checkpoint whose files this one may refer to.
  std::optional<CheckpointId> base;
  /// The user asked for a checkpoint that refers to nothing stored earlier, so there is no base.
  bool full = false;
};

/// What one subtask of one operator restores from.
struct RestoreSource {
  FileSystem& files;
  /// As AssignState made it.
  const proto::OperatorState& state;
  std::uint32_t key_groups = 0;
  /// Set if the JobManager owns the files, so that this checkpoint may be named as a base.
  std::optional<CheckpointId> owned_checkpoint;
  /// Reads the native files of one of `state`'s subtasks. Empty in a program without RocksDB.
  std::function<void(const proto::SubtaskState&, KeyGroupSpan, const EntryVisitor&)> read_native;
};

/// The old subtask that had just the key groups of `subtask`, if later checkpoints may build on its
/// files. Else null.
const proto::SubtaskState* FindTwin(const RestoreSource& source, Subtask subtask);
/// The same, but also null unless `specs` declare all its keyed state as it was.
const proto::SubtaskState* FindUnchangedTwin(const RestoreSource& source, Subtask subtask,
                                             std::span<const StateSpec> specs);

/// Keyed state and timers as they were at one moment. It may outlive its backend.
class FrozenKeyedState {
 public:
  virtual ~FrozenKeyedState() = default;
  /// Adds the keyed sections to `state`. Blocks. One backend's checkpoints are written one at a
  /// time, in order; its savepoints beside them. Any may be dropped instead, on any thread.
  virtual void Write(SnapshotWriter& writer, proto::SubtaskState& state) = 0;
};

/// The keyed state and timers of one subtask of one operator.
///
/// Ownership: held by the task. Threading: its thread.
class KeyedBackend {
 public:
  virtual ~KeyedBackend() = default;

  /// `name` is one of the operator's declared states of that kind.
  virtual KeyedState& GetKeyedState(std::string_view name) = 0;
  virtual Timers& GetTimers(std::string_view name) = 0;

  /// Before any other use. Throws PermanentError for damage.
  virtual void Restore(const RestoreSource& source) = 0;
  /// The synchronous part of a snapshot: no I/O, and no longer with more state.
  virtual std::unique_ptr<FrozenKeyedState> Freeze(const FreezeRequest& request) = 0;

  /// Between slices, so it invalidates all records. Returns false while the backend is behind with
  /// its writes: no slice should start then, though a snapshot may. Throws if a write has failed.
  virtual bool MakeRoom() { return true; }
  /// Blocks until MakeRoom returns true.
  virtual void AwaitRoom() {}
  /// Null unless state may be remote. A wrapper passes this on, and also its states' FetchAhead and
  /// its timers' PeekDue.
  virtual RemoteReads* remote_reads() { return nullptr; }
};

/// Fills `backend` from canonical streams, through its public interface: the entries of `subtask`'s
/// key groups, for the states in `specs`, with records migrated to their fields. A changelog is
/// replayed last, so every backend's Restore ends with this call.
void RestoreEntries(const RestoreSource& source, std::span<const StateSpec> specs, Subtask subtask,
                    KeyedBackend& backend);

}  // namespace weir::state
