#include "state/keyed/backend.h"

#include <algorithm>
#include <map>

#include "api/error.h"
#include "common/graph_codec.h"
#include "state/keyed/entry_stream.h"
#include "state/keyed/record_layout.h"

namespace weir::state {
namespace {

/// Applies one state's entries in runs of writes and runs of erasures, to keep their order.
class Loader {
 public:
  Loader(const StateSpec& stored, const StateSpec& spec, Subtask subtask, bool regroup,
         KeyedBackend& backend)
      : spec_(spec),
        subtask_(subtask),
        regroup_(regroup),
        backend_(backend),
        migration_(stored, spec) {}

  void Load(std::span<const Entry> entries) {
    for (const Entry& entry : entries) {
      if (!regroup_ && !subtask_.Owns(entry.key_group)) continue;
      Key key = Key::FromBytes(entry.key, entry.key_group);
      if (regroup_) {
        key.lane = KeyGroupOf(key.Prefix(spec_.key_by_fields).hash, subtask_.key_groups);
        if (!subtask_.Owns(key.lane)) continue;
      }
      if (erasing_ == entry.record.has_value()) {
        Flush();
        erasing_ = !erasing_;
      }
      Add(key, entry.record.value_or(""));
    }
    Flush();
    backend_.AwaitRoom();
  }

 private:
  void Add(Key key, std::string_view record) {
    if (spec_.kind == StateKind::kKeyed) {
      keys_.Append(key);
      records_.push_back(record);
    } else {
      keys_.Append(key.Prefix(spec_.key.size()));
      times_.push_back(key.LastInt());
    }
  }

  void Flush() {
    if (spec_.kind == StateKind::kTimers) {
      Timers& timers = backend_.GetTimers(spec_.name);
      erasing_ ? timers.Remove(keys_, times_) : timers.Add(keys_, times_);
    } else if (erasing_) {
      backend_.GetKeyedState(spec_.name).Erase(keys_);
    } else {
      if (migration_.needed()) Migrate();
      backend_.GetKeyedState(spec_.name).Write(keys_, records_);
    }
    keys_.Clear();
    records_.clear();
    times_.clear();
  }

  void Migrate() {
    migrated_.Resize(0);
    std::vector<std::size_t> ends{0};
    for (const std::string_view record : records_) {
      migration_.Append(record, migrated_);
      ends.push_back(migrated_.size());
    }
    for (std::size_t i = 0; i < records_.size(); ++i) {
      records_[i] = migrated_.view().substr(ends[i], ends[i + 1] - ends[i]);
    }
  }

  const StateSpec& spec_;
  Subtask subtask_;
  bool regroup_;
  KeyedBackend& backend_;
  RecordMigration migration_;
  bool erasing_ = false;
  Keys keys_;
  std::vector<std::string_view> records_;
  std::vector<Timestamp> times_;
  BufferBuilder migrated_;
};

}  // namespace

const proto::SubtaskState* FindTwin(const RestoreSource& source, Subtask subtask) {
  if (!source.owned_checkpoint || source.key_groups != subtask.key_groups ||
      source.state.parallelism() != subtask.parallelism) {
    return nullptr;
  }
  const auto& subtasks = source.state.subtasks();
  const auto twin = std::ranges::find(subtasks, subtask.index, &proto::SubtaskState::index);
  return twin == subtasks.end() ? nullptr : &*twin;
}

const proto::SubtaskState* FindUnchangedTwin(const RestoreSource& source, Subtask subtask,
                                             std::span<const StateSpec> specs) {
  const auto is_unchanged = [&](const proto::KeyedSection& section) {
    const auto& stored = source.state.states();
    const auto old = std::ranges::find(stored, section.name(), &proto::StateSpec::name);
    return old != stored.end() && std::ranges::count(specs, FromProto(*old)) > 0;
  };
  const proto::SubtaskState* twin = FindTwin(source, subtask);
  return twin != nullptr && std::ranges::all_of(twin->keyed(), is_unchanged) ? twin : nullptr;
}

void RestoreEntries(const RestoreSource& source, std::span<const StateSpec> specs, Subtask subtask,
                    KeyedBackend& backend) {
  const bool regroup = source.key_groups != subtask.key_groups;
  KeyGroupSpan wanted;
  if (!regroup) {
    wanted = {static_cast<std::uint16_t>(subtask.first_key_group()),
              static_cast<std::uint16_t>(subtask.end_key_group() - 1)};
  }
  std::map<std::string, Loader> loaders;
  for (const proto::StateSpec& stored : source.state.states()) {
    const auto spec = std::ranges::find(specs, stored.name(), &StateSpec::name);
    if (spec == specs.end()) continue;
    loaders.try_emplace(spec->name, FromProto(stored), *spec, subtask, regroup, backend);
  }
  const EntryVisitor load = [&](const std::string& name, std::span<const Entry> entries) {
    if (loaders.contains(name)) loaders.at(name).Load(entries);
  };
  for (const proto::SubtaskState& old : source.state.subtasks()) {
    bool native = false;
    for (const proto::KeyedSection& section : old.keyed()) {
      if (!loaders.contains(section.name())) continue;
      native |= section.native_bytes() > 0;
      for (const proto::Extent& layer : section.layers()) {
        ReadLayer(source.files, layer, wanted, [&](auto run) { load(section.name(), run); });
      }
    }
    if (native) {
      if (!source.read_native) throw PermanentError("this program cannot read RocksDB's files");
      source.read_native(old, wanted, load);
    }
    for (const proto::KeyedSection& section : old.keyed()) {
      if (!loaders.contains(section.name())) continue;
      for (const proto::Extent& changes : section.changes()) {
        ReadLayer(source.files, changes, wanted, [&](auto run) { load(section.name(), run); });
      }
    }
  }
}

}  // namespace weir::state
