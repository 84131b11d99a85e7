#include <google/protobuf/text_format.h>

#include <random>

#include "api/error.h"
#include "common/fs/path.h"
#include "common/graph_codec.h"
#include "memory_files.h"
#include "state/hashmap/hashmap_backend.h"
#include "state/operator_store.h"
#include "state/snapshot/assignment.h"
#include "state/snapshot/compatibility.h"
#include "state/snapshot/extents.h"
#include "state/tools/contents.h"
#include "state/tools/survey.h"
#include "targets.h"

namespace weir::fuzz {
namespace {

namespace pb = google::protobuf;

constexpr const char* kSnapshotDirectory = "/job/chk-1";

bool ParseText(std::string_view text, proto::Metadata& metadata) {
  const pb::LogSilencer quiet;
  return pb::TextFormat::ParseFromString(std::string(text), &metadata);
}

/// Makes a block of the extent's payload, and a file of that if the extent has a path. The file
/// `raw` is stored as it is.
void Seal(proto::Extent& extent, FileSystem& files) {
  std::string& bytes = *extent.mutable_inline_blocks();
  const state::BlockHeader header = state::MakeBlockHeader(bytes);
  if (extent.path() != "raw") bytes.insert(0, header.data(), header.size());
  if (extent.path().empty()) return;
  files.WriteAtomically(fs::Join(kSnapshotDirectory, extent.path()), bytes);
  if (extent.size() == 0) extent.set_size(bytes.size());
  bytes.clear();
}

bool HasTypes(const Batch& rows, const Schema& schema) {
  return std::ranges::equal(rows.columns(), schema, {}, &Column::type, &Field::type) &&
         std::ranges::all_of(rows.columns(), IsSound);
}

/// The job that took the snapshot, with one chain.
proto::JobGraph JobOf(const proto::Metadata& metadata, Subtask subtask) {
  proto::JobGraph graph;
  graph.set_max_parallelism(subtask.key_groups);
  proto::Vertex& vertex = *graph.add_vertices();
  vertex.set_parallelism(subtask.parallelism);
  for (const proto::OperatorState& stored : metadata.operators()) {
    vertex.add_operators(graph.operators_size());
    proto::OperatorNode& node = *graph.add_operators();
    node.set_id(stored.id());
    node.set_type(stored.type());
    *node.mutable_states() = stored.states();
    for (const proto::InputShape& shape : stored.inputs()) {
      proto::Input& input = *node.add_inputs();
      *input.mutable_schema() = shape.schema();
      *input.mutable_key_by() = shape.key_by();
      input.set_has_event_time(shape.has_event_time());
      input.add_upstreams()->set_exchange(shape.broadcast() ? proto::BROADCAST : proto::HASH);
    }
  }
  return graph;
}

/// Uses what was restored as a task would.
void UseRestored(state::OperatorStore& store, const proto::OperatorState& owner) {
  for (const proto::StateSpec& declared : owner.states()) {
    const StateSpec spec = FromProto(declared);
    if (spec.kind == StateKind::kTimers) {
      Keys keys;
      std::vector<Timestamp> times;
      store.keyed().GetTimers(spec.name).PopDue(kMaxTimestamp, 100, keys, times);
    }
    for (const Batch& rows : store.TakeRestored(spec.name).rows) {
      WEIR_CHECK(std::ranges::all_of(rows.columns(), IsSound));
    }
  }
  for (int input = 0; input < owner.inputs_size(); ++input) {
    for (const state::QueuedRows& queued : store.TakeInFlight(input)) {
      WEIR_CHECK(HasTypes(queued.rows, FromProto(owner.inputs(input).schema())));
      if (owner.inputs(input).broadcast()) continue;  // Such rows get fresh lanes.
      for (const Lane lane : queued.rows.lanes()) store.watermark().Of(lane);
    }
  }
}

void Restore(FileSystem& files, const state::StoredSnapshot& snapshot, Subtask subtask) {
  const proto::JobGraph graph = JobOf(snapshot.metadata, subtask);
  state::CheckRestorable(snapshot.metadata, graph, false);
  const proto::TaskRestore restore = state::AssignState(snapshot, graph, 0, subtask.index);
  for (const proto::OperatorState& owner : restore.operators()) {
    std::vector<StateSpec> specs;
    for (const proto::StateSpec& spec : owner.states()) specs.push_back(FromProto(spec));
    state::OperatorStore store(subtask, state::MakeHashMapBackend(specs, subtask, false));
    store.Restore({files, owner, snapshot.metadata.max_parallelism()}, false);
    UseRestored(store, owner);
  }
}

void Inspect(FileSystem& files, const state::StoredSnapshot& snapshot) {
  for (const auto& owner : snapshot.metadata.operators()) state::MeasureOperator(owner);
  state::Verify(files, snapshot);
  state::RequireWholeFiles(files, snapshot.directory, snapshot.metadata);
  state::ReadContents(
      files, snapshot, [](const auto&, const auto&, const auto&) {},
      [](const state::Piece& piece) { WEIR_CHECK(HasTypes(piece.rows, piece.schema)); });
}

template <typename Step>
bool Passes(Step step) {
  try {
    step();
    return true;
  } catch (const Error&) {
    return false;
  }
}

using Place = std::pair<pb::Message*, const pb::FieldDescriptor*>;

void ListPlaces(pb::Message& message, std::vector<Place>& places) {
  const pb::Reflection& access = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const pb::FieldDescriptor* field = message.GetDescriptor()->field(i);
    // Payloads have the most structure.
    places.insert(places.end(), field->type() == field->TYPE_BYTES ? 30 : 1, {&message, field});
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) ListPlaces(*access.MutableMessage(&message, field), places);
    for (int j = 0; field->is_repeated() && j < access.FieldSize(message, field); ++j) {
      ListPlaces(*access.MutableRepeatedMessage(&message, field, j), places);
    }
  }
}

}  // namespace

bool Snapshot(std::string_view input) {
  state::StoredSnapshot snapshot{kSnapshotDirectory};
  if (!ParseText(input, snapshot.metadata)) return false;
  MemoryFiles files;
  const bool loaded = Passes([&] {
    const pb::LogSilencer quiet;
    for (proto::OperatorState& owner : *snapshot.metadata.mutable_operators()) {
      for (proto::SubtaskState& subtask : *owner.mutable_subtasks()) {
        state::ForEachMutableExtent(subtask, [&](proto::Extent& extent) { Seal(extent, files); });
      }
    }
    state::PublishMetadata(files, snapshot);
    snapshot = state::LoadSnapshot(files, fs::Join(kSnapshotDirectory, state::kMetadataFile));
  });
  if (!loaded) return false;
  const std::uint32_t key_groups = snapshot.metadata.max_parallelism();
  const bool inspected = Passes([&] { Inspect(files, snapshot); });
  const bool restored = Passes([&] { Restore(files, snapshot, {0, 1, key_groups}); });
  Passes([&] { Restore(files, snapshot, {1, 2, std::max(key_groups, 2U)}); });
  Passes([&] { Restore(files, snapshot, {0, 2, 7}); });
  return inspected && restored;
}

std::string MutateSnapshot(std::string_view input, std::uint32_t seed,
                           const std::function<void(std::string&)>& mutate_bytes) {
  proto::Metadata metadata;
  ParseText(input, metadata);
  std::mt19937 random(seed);
  std::vector<Place> places;
  ListPlaces(metadata, places);
  const auto [message, field] = places[random() % places.size()];
  const pb::Reflection& access = *message->GetReflection();
  const int size = field->is_repeated() ? access.FieldSize(*message, field) : 0;
  if (size > 0 && random() % 2 == 0) {
    access.SwapElements(message, field, static_cast<int>(random() % size), size - 1);
    access.RemoveLast(message, field);
  } else if (field->is_repeated() && field->message_type() != nullptr) {
    pb::Message& added = *access.AddMessage(message, field);
    if (size > 0) added.CopyFrom(access.GetRepeatedMessage(*message, field, 0));
  } else if (field->cpp_type() == field->CPPTYPE_STRING) {
    std::string bytes = access.GetString(*message, field);
    mutate_bytes(bytes);
    access.SetString(message, field, bytes);
  } else {
    // Small, or next to a power of two. A number that the field cannot take changes nothing.
    const std::uint64_t near = random() % 2 == 0 ? 1 : std::uint64_t{2} << (random() % 64);
    const pb::LogSilencer quiet;
    pb::TextFormat::ParseFieldValueFromString(std::to_string(near + random() % 3 - 1), field,
                                              message);
  }
  std::string text;
  pb::TextFormat::PrintToString(metadata, &text);
  return text;
}

}  // namespace weir::fuzz
