#include "state/hashmap/hashmap_backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "api/error.h"
#include "common/fs/path.h"
#include "state/hashmap/layer_history.h"
#include "state/hashmap/table_timers.h"
#include "state/storage/layout.h"

namespace weir::state {
namespace {

class FrozenTables final : public FrozenKeyedState {
 public:
  FrozenTables(const FreezeRequest& request, Subtask subtask)
      : request_(request), subtask_(subtask) {}

  void Add(const std::string& name, Table& table, const std::shared_ptr<LayerHistory>& history) {
    parts_.push_back({name, table.Freeze(history->oldest_base()), history});
  }

  void Write(SnapshotWriter& writer, proto::SubtaskState& state) override {
    for (Part& part : parts_) {
      const FrozenTable table = std::move(part.table);  // Released as soon as it is written.
      proto::KeyedSection& section = *state.add_keyed();
      section.set_name(part.name);
      part.history->Write(table, request_, subtask_, writer, section);
    }
  }

 private:
  struct Part {
    std::string name;
    FrozenTable table;
    std::shared_ptr<LayerHistory> history;
  };

  FreezeRequest request_;
  Subtask subtask_;
  std::vector<Part> parts_;
};

class HashMapBackend final : public KeyedBackend {
 public:
  HashMapBackend(std::vector<StateSpec> specs, Subtask subtask, bool incremental)
      : specs_(std::move(specs)), subtask_(subtask) {
    for (const StateSpec& spec : specs_) {
      if (spec.kind == StateKind::kKeyed) {
        tables_.try_emplace(spec.name, spec.EmptyRecordSize(), incremental);
      } else if (spec.kind == StateKind::kTimers) {
        timers_.try_emplace(spec.name, incremental);
      }
      histories_[spec.name] = std::make_shared<LayerHistory>();
    }
  }

  KeyedState& GetKeyedState(std::string_view name) override { return Declared(tables_, name); }
  Timers& GetTimers(std::string_view name) override { return Declared(timers_, name); }

  void Restore(const RestoreSource& source) override {
    const proto::SubtaskState* twin = FindAdoptable(source);
    if (twin == nullptr) return RestoreEntries(source, specs_, subtask_, *this);
    // Each layer gets a generation of its own, as when it was written.
    for (const proto::KeyedSection& section : twin->keyed()) {
      const std::string& name = section.name();
      Table& table = tables_.contains(name) ? tables_.at(name) : timers_.at(name).table();
      for (const proto::Extent& layer : section.layers()) {
        proto::OperatorState part;
        *part.mutable_states() = source.state.states();
        proto::KeyedSection& only = *part.add_subtasks()->add_keyed();
        only.set_name(name);
        *only.add_layers() = layer;
        RestoreEntries({source.files, part, source.key_groups}, specs_, subtask_, *this);
        histories_.at(name)->Adopt(*source.owned_checkpoint, layer, table.Freeze(0));
      }
    }
  }

  std::unique_ptr<FrozenKeyedState> Freeze(const FreezeRequest& request) override {
    auto frozen = std::make_unique<FrozenTables>(request, subtask_);
    for (auto& [name, table] : tables_) frozen->Add(name, table, histories_[name]);
    for (auto& [name, timers] : timers_) frozen->Add(name, timers.table(), histories_[name]);
    return frozen;
  }

 private:
  template <typename T>
  using ByName = std::map<std::string, T, std::less<>>;

  template <typename T>
  static T& Declared(ByName<T>& states, std::string_view name) {
    const auto found = states.find(name);
    if (found == states.end()) throw PermanentError(fmt::format("state '{}' is undeclared", name));
    return found->second;
  }

  /// The old subtask whose layers are, as they stand, an incremental checkpoint of this one.
  const proto::SubtaskState* FindAdoptable(const RestoreSource& source) const {
    const auto is_shared = [](const proto::Extent& layer) {
      return layer.path().empty() || fs::BaseName(fs::Parent(layer.path())) == kSharedDirectory;
    };
    const auto is_adoptable = [&](const proto::KeyedSection& section) {
      return section.native_bytes() == 0 && section.changes().empty() &&
             std::ranges::all_of(section.layers(), is_shared);
    };
    const proto::SubtaskState* twin = FindUnchangedTwin(source, subtask_, specs_);
    return twin != nullptr && std::ranges::all_of(twin->keyed(), is_adoptable) ? twin : nullptr;
  }

  std::vector<StateSpec> specs_;
  Subtask subtask_;
  ByName<Table> tables_;
  ByName<TableTimers> timers_;
  ByName<std::shared_ptr<LayerHistory>> histories_;  // Shared with snapshots being written.
};

}  // namespace

std::unique_ptr<KeyedBackend> MakeHashMapBackend(std::vector<StateSpec> specs, Subtask subtask,
                                                 bool incremental) {
  return std::make_unique<HashMapBackend>(std::move(specs), subtask, incremental);
}

}  // namespace weir::state
