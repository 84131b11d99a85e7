#include "state/custom/store_backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>

#include "api/error.h"
#include "state/hashmap/hashmap_backend.h"
#include "state/keyed/stored_key.h"

namespace weir::state {
namespace {

std::string StoredKey(Key key) {
  std::string stored;
  AppendStoredKey(stored, LaneNumber(key.lane), key.bytes);
  return stored;
}

Entry EntryOf(std::string_view stored, Subtask subtask) {
  if (stored.size() > kKeyGroupBytes) {
    const Lane lane = StoredKeyGroup(stored);
    if (!IsSplit(lane) && subtask.Owns(lane)) return {lane, stored.substr(kKeyGroupBytes)};
  }
  throw PermanentError("the state backend holds a key that it was not given; it must start empty");
}

class StoredState final : public KeyedState {
 public:
  StoredState(std::unique_ptr<StateStore> store, const StateSpec& spec, Subtask subtask)
      : store_(std::move(store)), empty_record_(spec.EmptyRecordSize(), '\0'), subtask_(subtask) {
    if (!store_) throw PermanentError("the state backend's factory made no store");
  }

  void Modify(const Keys& keys, std::span<char*> records) override {
    Settle();
    const Fetched fetched = Fetch(keys);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const auto entry =
          open_.try_emplace(fetched.keys[i], fetched.values[i].value_or(empty_record_));
      records[i] = entry.first->second.data();
    }
  }

  void Read(const Keys& keys, std::span<std::string_view> records) override {
    const Fetched& fetched = read_.emplace_back(Fetch(keys));
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const std::optional<std::string>& value = fetched.values[i];
      if (const auto open = open_.find(fetched.keys[i]); open != open_.end()) {
        records[i] = open->second;
      } else {
        records[i] = value ? std::string_view(*value) : std::string_view();
      }
    }
  }

  void Write(const Keys& keys, std::span<const std::string_view> records) override {
    Settle();
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (records[i].size() > kMaxRecordBytes) {
        throw PermanentError(fmt::format("a record of state exceeds {} bytes", kMaxRecordBytes));
      }
      store_->Put(StoredKey(keys[i]), records[i]);
    }
  }

  void Erase(const Keys& keys) override {
    Settle();
    for (std::size_t i = 0; i < keys.size(); ++i) store_->Erase(StoredKey(keys[i]));
  }

  bool Sweep(std::size_t limit, Keys& keys) override {
    WriteBack();
    const std::vector<std::string> next = store_->KeysAfter(swept_, limit);
    keys.Clear();
    for (const std::string& stored : next) {
      const Entry entry = EntryOf(stored, subtask_);
      keys.Append(Key::FromBytes(entry.key, entry.key_group));
    }
    const bool finished = next.empty() || next.size() < limit;
    swept_ = finished ? "" : next.back();
    return finished;
  }

  /// Stores what was modified in place, and invalidates all records.
  void Settle() {
    WriteBack();
    if (!open_.empty()) open_.clear();
    read_.clear();
  }

  std::unique_ptr<FrozenStore> Freeze() {
    Settle();
    return store_->Freeze();
  }

 private:
  struct Fetched {
    std::vector<std::string> keys;
    std::vector<std::optional<std::string>> values;
  };

  Fetched Fetch(const Keys& keys) {
    Fetched fetched;
    for (std::size_t i = 0; i < keys.size(); ++i) fetched.keys.push_back(StoredKey(keys[i]));
    fetched.values = store_->Get(fetched.keys);
    const auto is_cut = [&](const auto& value) {
      return value && value->size() < empty_record_.size();
    };
    if (fetched.values.size() != keys.size() || std::ranges::any_of(fetched.values, is_cut)) {
      throw PermanentError("the state backend's Get did not return what it was given");
    }
    return fetched;
  }

  void WriteBack() {
    for (const auto& [key, record] : open_) store_->Put(key, record);
  }

  std::unique_ptr<StateStore> store_;
  std::string empty_record_;
  Subtask subtask_;
  std::unordered_map<std::string, std::string> open_;
  std::deque<Fetched> read_;
  std::string swept_;
};

struct FrozenStores final : FrozenKeyedState {
  void Write(SnapshotWriter& writer, proto::SubtaskState& state) override {
    timers->Write(writer, state);
    for (const auto& [name, store] : stores) {
      EntryWriter entries(writer, Scope::kExclusive, subtask);
      bool any = false;
      store->ForEach([&](std::string_view key, std::string_view value) {
        Entry entry = EntryOf(key, subtask);
        entry.record = value;
        entries.Add(entry);
        any = true;
      });
      proto::Extent layer = entries.Finish();
      proto::KeyedSection& section = *state.add_keyed();
      section.set_name(name);
      if (any) *section.add_layers() = std::move(layer);
    }
  }

  Subtask subtask;
  std::unique_ptr<FrozenKeyedState> timers;
  std::map<std::string, std::unique_ptr<FrozenStore>> stores;
};

class StoreBackend final : public KeyedBackend {
 public:
  StoreBackend(std::vector<StateSpec> specs, Subtask subtask, const MakeStore& make_store)
      : specs_(std::move(specs)), subtask_(subtask) {
    std::vector<StateSpec> timers;
    for (const StateSpec& spec : specs_) {
      if (spec.kind == StateKind::kTimers) timers.push_back(spec);
      if (spec.kind != StateKind::kKeyed) continue;
      states_.try_emplace(spec.name, make_store(spec.name), spec, subtask);
    }
    heap_ = MakeHashMapBackend(std::move(timers), subtask, /*incremental=*/false);
  }

  // `heap_` also words the error for a state that is not declared.
  KeyedState& GetKeyedState(std::string_view name) override {
    const auto found = states_.find(name);
    return found != states_.end() ? found->second : heap_->GetKeyedState(name);
  }
  Timers& GetTimers(std::string_view name) override { return heap_->GetTimers(name); }

  void Restore(const RestoreSource& source) override {
    RestoreEntries(source, specs_, subtask_, *this);
  }

  std::unique_ptr<FrozenKeyedState> Freeze(const FreezeRequest& request) override {
    auto frozen = std::make_unique<FrozenStores>();
    frozen->subtask = subtask_;
    frozen->timers = heap_->Freeze({.checkpoint = request.checkpoint, .kind = request.kind});
    for (auto& [name, state] : states_) frozen->stores[name] = state.Freeze();
    return frozen;
  }

  bool MakeRoom() override {
    for (auto& [name, state] : states_) state.Settle();
    return true;
  }

 private:
  std::vector<StateSpec> specs_;
  Subtask subtask_;
  std::map<std::string, StoredState, std::less<>> states_;
  std::unique_ptr<KeyedBackend> heap_;
};

}  // namespace

std::unique_ptr<KeyedBackend> MakeStoreBackend(std::vector<StateSpec> specs, Subtask subtask,
                                               const MakeStore& make_store) {
  return std::make_unique<StoreBackend>(std::move(specs), subtask, make_store);
}

}  // namespace weir::state
