#include "plan/limits.h"

#include <fmt/core.h>

#include <algorithm>

namespace weir::plan {
namespace {

constexpr std::size_t kMaxFields = 4096;
constexpr std::size_t kMaxFieldNameBytes = 256;
constexpr std::size_t kMaxFieldsInAll = 250'000;
constexpr std::size_t kMaxTasks = 100'000;
constexpr std::size_t kMaxChannelsPerSlot = 100'000;

void RequireFieldCount(const Setting& place, std::size_t count) {
  if (count > kMaxFields) place.Fail(fmt::format("a stream has at most {} fields", kMaxFields));
}

void RequireShortName(const Setting& place, const std::string& name) {
  if (name.size() <= kMaxFieldNameBytes) return;
  place.Fail(fmt::format("a field's name has at most {} bytes, but one has {}", kMaxFieldNameBytes,
                         name.size()));
}

}  // namespace

void RequireFewFields(const Setting& entry) {
  for (const char* key : {"schema", "fields", "aggregates", "match"}) {
    const Setting* fields = entry.Find(key);
    if (fields == nullptr) continue;
    RequireFieldCount(entry, fields->children.size());
    for (const Setting& field : fields->children) RequireShortName(entry, field.key);
  }
}

void RequireFewFields(const Setting& entry, const Schema& stream) {
  RequireFieldCount(entry, stream.size());
  for (const Field& field : stream) RequireShortName(entry, field.name);
}

void JobSize::AddFields(const Setting& entry, std::size_t count) {
  fields_ += count;
  if (fields_ <= kMaxFieldsInAll) return;
  entry.Fail(fmt::format(
      "a job's inputs and states have at most {} fields in all; drop unused ones with a select",
      kMaxFieldsInAll));
}

void JobSize::AddTasks(const Setting& entry, const proto::JobGraph& graph, int index) {
  const auto vertex_of = [&](std::uint32_t position) -> const proto::Vertex& {
    return graph.vertices(static_cast<int>(graph.operators(static_cast<int>(position)).vertex()));
  };
  const proto::Vertex& vertex = vertex_of(index);
  if (static_cast<int>(vertex.operators(0)) != index) return;  // It runs in another's tasks.
  tasks_ += vertex.parallelism();
  if (tasks_ > kMaxTasks) entry.Fail(fmt::format("a job has at most {} tasks", kMaxTasks));

  for (const proto::Input& input : graph.operators(index).inputs()) {
    for (const proto::Upstream& upstream : input.upstreams()) {
      const std::uint32_t senders = vertex_of(upstream.operator_index()).parallelism();
      channels_per_slot_ +=
          upstream.exchange() == proto::FORWARD ? 1 : std::max(senders, vertex.parallelism());
    }
  }
  if (channels_per_slot_ <= kMaxChannelsPerSlot) return;
  entry.Fail(fmt::format("a slot has at most {} channels; lower the parallelism, or chain more",
                         kMaxChannelsPerSlot));
}

}  // namespace weir::plan
