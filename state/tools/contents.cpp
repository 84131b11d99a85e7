#include "state/tools/contents.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>

#include "api/error.h"
#include "common/graph_codec.h"
#include "state/keyed/record_layout.h"
#include "state/snapshot/consistency.h"
#include "state/storage/records.h"
#include "state/tools/survey.h"

namespace weir::state {
namespace {

using VisitPiece = std::function<void(const Piece&)>;

/// Debian's Abseil has a string_view of its own.
absl::string_view KeyOf(const Entry& entry) { return {entry.key.data(), entry.key.size()}; }

/// The layers that override a state's first layer or its native files, oldest first.
std::vector<const proto::Extent*> IncrementsOf(const proto::KeyedSection& section) {
  std::vector<const proto::Extent*> increments;
  for (int i = 1; i < section.layers_size(); ++i) increments.push_back(&section.layers(i));
  for (const proto::Extent& changes : section.changes()) increments.push_back(&changes);
  return increments;
}

/// Passes on those of one state's entries in `wanted` that nothing overrides.
class LiveEntries {
 public:
  LiveEntries(FileSystem& files, const proto::KeyedSection& section, KeyGroupSpan wanted,
              const EntryVisitor& visit)
      : files_(files), section_(section), wanted_(wanted), visit_(visit) {
    for (const proto::Extent* layer : IncrementsOf(section)) {
      ReadLayer(files, *layer, wanted, [&](std::span<const Entry> entries) {
        for (const Entry& entry : entries) {
          if (IsWanted(entry)) ++entries_to_come_[KeyOf(entry)];
        }
      });
    }
  }

  /// Entries that are no increment repeat no key.
  void Filter(std::span<const Entry> entries, bool is_increment) {
    live_.clear();
    for (const Entry& entry : entries) {
      if (!IsWanted(entry)) continue;
      const auto later = entries_to_come_.find(KeyOf(entry));
      const bool last = later == entries_to_come_.end() || (is_increment && --later->second == 0);
      if (last && entry.record) live_.push_back(entry);
    }
    visit_(section_.name(), live_);
  }

  void ReadLayers() {
    if (!section_.layers().empty()) {
      ReadLayer(files_, section_.layers(0), wanted_, [&](auto run) { Filter(run, false); });
    }
    for (const proto::Extent* layer : IncrementsOf(section_)) {
      ReadLayer(files_, *layer, wanted_, [&](auto run) { Filter(run, true); });
    }
  }

 private:
  bool IsWanted(const Entry& entry) const {
    return LaneNumber(entry.key_group) >= wanted_.first &&
           LaneNumber(entry.key_group) <= wanted_.last;
  }

  FileSystem& files_;
  const proto::KeyedSection& section_;
  KeyGroupSpan wanted_;
  const EntryVisitor& visit_;
  absl::flat_hash_map<std::string, std::uint64_t> entries_to_come_;
  std::vector<Entry> live_;
};

/// Splits the subtask's key groups so that each range has about `bytes_per_pass` of increments.
std::vector<KeyGroupSpan> PlanPasses(const proto::SubtaskState& state, Subtask subtask,
                                     std::uint64_t bytes_per_pass) {
  std::uint64_t increments = 0;
  for (const proto::KeyedSection& section : state.keyed()) {
    for (const proto::Extent* layer : IncrementsOf(section)) increments += SizeOf(*layer);
  }
  const std::uint32_t first = subtask.first_key_group();
  const std::uint64_t groups = subtask.end_key_group() - first;
  const std::uint64_t count = std::min(increments / bytes_per_pass + 1, groups);
  std::vector<KeyGroupSpan> passes;
  for (std::uint64_t pass = 0; pass < count; ++pass) {
    passes.push_back({static_cast<std::uint16_t>(first + groups * pass / count),
                      static_cast<std::uint16_t>(first + groups * (pass + 1) / count - 1)});
  }
  return passes;
}

void ReadLiveEntries(FileSystem& files, const proto::OperatorState& owner,
                     const proto::SubtaskState& state, KeyGroupSpan wanted,
                     const NativeReader& read_native, const EntryVisitor& visit) {
  std::map<std::string, LiveEntries> by_name;
  for (const proto::KeyedSection& section : state.keyed()) {
    by_name.try_emplace(section.name(), files, section, wanted, visit);
  }
  if (!state.native_files().empty()) {
    read_native(owner, state, [&](const std::string& name, std::span<const Entry> entries) {
      by_name.at(name).Filter(entries, /*is_increment=*/false);
    });
  }
  for (const proto::KeyedSection& section : state.keyed()) by_name.at(section.name()).ReadLayers();
}

void AppendStored(ColumnBuilder& column, std::string_view value) {
  if (IsVariableWidth(column.type())) return column.AppendString(value);
  std::int64_t word = 0;
  std::memcpy(&word, value.data(), sizeof word);
  if (column.type() == Type::kBoolean) return column.AppendBool(word != 0);
  column.AppendInt(word);  // A double's bits, too.
}

Piece WithEntries(Piece piece, std::span<const Entry> entries) {
  const StateSpec& spec = *piece.spec;
  std::vector<ColumnBuilder> fields;
  fields.reserve(spec.fields.size());
  for (const StateField& field : spec.fields) fields.emplace_back(field.type);
  Keys keys;
  BufferBuilder lanes;
  BufferBuilder times;
  std::vector<std::string_view> values;
  for (const Entry& entry : entries) {
    const Key key = Key::FromBytes(entry.key, entry.key_group);
    keys.Append(key);
    lanes.AppendValue(key.lane);
    if (spec.kind == StateKind::kTimers) times.AppendValue(key.LastInt());
    SplitRecord(spec.fields, *entry.record, values);
    for (std::size_t i = 0; i < values.size(); ++i) AppendStored(fields[i], values[i]);
  }
  std::vector<Type> types;
  for (const Field& field : spec.key) types.push_back(field.type);
  piece.key = keys.Decode(types);
  std::vector<Column> columns;
  columns.reserve(fields.size());
  for (ColumnBuilder& field : fields) columns.push_back(field.Finish());
  piece.rows = Batch(std::move(columns), lanes.Finish(), times.Finish());
  return piece;
}

void VisitRecords(FileSystem& files, const proto::Extent& extent, Piece piece,
                  const VisitPiece& visit) {
  Records records;
  ReadRecords(files, extent, records);
  proto::InputShape shape;
  if (piece.spec == nullptr) shape = piece.owner.inputs(static_cast<int>(piece.input));
  *shape.mutable_schema() = ToProto(piece.schema);
  RequireShape(records, shape, piece.owner.id());
  for (const QueuedRows& queued : records.rows) {
    piece.rows = queued.rows;
    piece.resume = queued.resume;
    visit(piece);
  }
  piece.schema = {{"item", Type::kBytes}};
  for (const StateItem& item : records.items) {
    ColumnBuilder bytes(Type::kBytes);
    bytes.AppendString(item.bytes.view());
    piece.rows = Batch({bytes.Finish()}, RepeatLane(item.lane, 1));
    visit(piece);
  }
}

/// An empty piece of each of one subtask's states.
class Blanks {
 public:
  Blanks(const proto::OperatorState& owner, std::uint32_t subtask)
      : owner_(owner), subtask_(subtask) {
    for (const auto& spec : owner.states()) specs_[spec.name()] = FromProto(spec);
  }

  Piece OfState(const std::string& name) const {
    const auto spec = specs_.find(name);
    if (spec == specs_.end()) {
      throw PermanentError(
          fmt::format("state '{}' of operator '{}' is undeclared", name, owner_.id()));
    }
    Piece piece{.owner = owner_, .subtask = subtask_, .spec = &spec->second};
    for (const StateField& field : piece.spec->fields)
      piece.schema.push_back({field.name, field.type});
    return piece;
  }

  Piece OfInput(std::uint32_t input) const {
    return {.owner = owner_,
            .subtask = subtask_,
            .input = input,
            .schema = FromProto(owner_.inputs(static_cast<int>(input)).schema())};
  }

 private:
  const proto::OperatorState& owner_;
  std::uint32_t subtask_;
  std::map<std::string, StateSpec> specs_;
};

}  // namespace

void ReadContents(FileSystem& files, const StoredSnapshot& snapshot,
                  const NativeReader& read_native, const VisitPiece& visit,
                  std::uint64_t bytes_per_pass) {
  for (const proto::OperatorState& owner : snapshot.metadata.operators()) {
    for (const proto::SubtaskState& stored : owner.subtasks()) {
      const proto::SubtaskState state = WithAbsolutePaths(snapshot, stored);
      const Subtask subtask{state.index(), owner.parallelism(),
                            snapshot.metadata.max_parallelism()};
      const Blanks blanks(owner, state.index());
      const EntryVisitor visit_entries = [&](const std::string& name, auto entries) {
        if (!entries.empty()) visit(WithEntries(blanks.OfState(name), entries));
      };
      for (const KeyGroupSpan wanted : PlanPasses(state, subtask, bytes_per_pass)) {
        ReadLiveEntries(files, owner, state, wanted, read_native, visit_entries);
      }
      for (const auto& section : state.operator_states()) {
        VisitRecords(files, section.extent(), blanks.OfState(section.name()), visit);
      }
      for (const auto& section : state.in_flight()) {
        VisitRecords(files, section.extent(), blanks.OfInput(section.input()), visit);
      }
    }
  }
}

}  // namespace weir::state
