#include "testing/operator_harness.h"

#include <algorithm>

#include "api/error.h"
#include "common/fs/local_file_system.h"
#include "common/graph_codec.h"
#include "state/hashmap/hashmap_backend.h"
#include "state/operator_store.h"
#include "state/snapshot/assignment.h"
#include "state/snapshot/compatibility.h"

namespace weir::testing {
namespace {

constexpr std::uint32_t kKeyGroups = 720;

struct Shared {
  ManualClock clock;
  std::string job_id = std::string(32, 'a');
  Definition definition;
  std::uint32_t attempt = 0;
  std::vector<Batch> rows;
  std::map<std::size_t, std::vector<Batch>> side_rows;
  std::string printed;
  std::map<std::uint32_t, Timestamp> slowest;
};

class Instance final : public Context, public NumberedOutput {
 public:
  Instance(Shared& shared, const Blueprint& blueprint, Subtask subtask)
      : store(subtask, state::MakeHashMapBackend(blueprint.states, subtask, false)),
        op(blueprint.create()),
        shared_(shared),
        subtask_(subtask) {}
  ~Instance() override { op.reset(); }

  const std::string& job_id() const override { return shared_.job_id; }
  const std::string& operator_id() const override { return shared_.definition.id; }
  std::uint32_t attempt() const override { return shared_.attempt; }
  Subtask subtask() const override { return subtask_; }
  Clock& clock() override { return shared_.clock; }
  FileSystem& files() override { return fs::LocalFileSystem(); }
  KeyedState& GetKeyedState(std::string_view name) override {
    return store.keyed().GetKeyedState(name);
  }
  Timers& GetTimers(std::string_view name) override { return store.keyed().GetTimers(name); }
  OperatorState TakeRestored(std::string_view name) override { return store.TakeRestored(name); }
  bool watermarks_reset() const override { return false; }
  Timestamp watermark() const override { return store.watermark().lowest(); }
  Timestamp WatermarkOf(Lane lane) const override { return store.watermark().Of(lane); }
  Timestamp highest_watermark() const override { return store.watermark().highest(); }
  Timestamp ExchangeSlowestWatermark(Timestamp own) override {
    shared_.slowest[subtask_.index] = own;
    if (shared_.slowest.size() < subtask_.parallelism) return kMinTimestamp;
    for (const auto& [index, other] : shared_.slowest) own = std::min(own, other);
    return own;
  }
  Counter& Accumulator(std::string_view name) override { return counters[std::string(name)]; }
  Counter& Metric(std::string_view name) override { return counters[std::string(name)]; }
  void Print(std::string lines) override { shared_.printed += lines; }

  void Emit(Batch rows) override {
    if (!rows.empty()) shared_.rows.push_back(std::move(rows));
  }
  void EmitAside(std::size_t side, Batch rows) override {
    if (!rows.empty()) shared_.side_rows[side].push_back(std::move(rows));
  }

  state::OperatorStore store;
  std::map<std::string, Counter> counters;
  std::unique_ptr<Operator> op;

 private:
  Shared& shared_;
  Subtask subtask_;
};

Rows Flatten(const std::vector<Batch>& batches) {
  Rows all;
  for (const Batch& batch : batches) std::ranges::move(ToRows(batch), std::back_inserter(all));
  return all;
}

Batch WithKeyGroups(const Batch& rows, const std::vector<std::size_t>& key_by) {
  std::vector<Column> key;
  key.reserve(key_by.size());
  for (const std::size_t field : key_by) key.push_back(rows.column(field));
  std::vector<std::uint64_t> hashes(rows.size());
  HashRows(key, hashes);
  BufferBuilder lanes;
  for (const std::uint64_t hash : hashes) lanes.AppendValue(KeyGroupOf(hash, kKeyGroups));
  return {rows.columns(), lanes.Finish(), rows.times_buffer()};
}

}  // namespace

struct OperatorHarness::Saved {
  state::StoredSnapshot snapshot;
  Epoch epoch{};
};

struct OperatorHarness::Rig : Shared {
  DefineOperator define = nullptr;
  Blueprint blueprint;
  std::vector<std::unique_ptr<Instance>> instances;
  std::size_t slice_rows = 1024;
  std::size_t output_budget_bytes = 32 << 10;
  std::size_t ended_inputs = 0;
  bool paused = false;
  std::uint64_t epochs = 0;

  proto::JobGraph Graph(std::size_t parallelism) const {
    proto::JobGraph graph;
    graph.set_max_parallelism(kKeyGroups);
    proto::OperatorNode& node = *graph.add_operators();
    node.set_id(definition.id);
    for (const StateSpec& spec : blueprint.states) *node.add_states() = ToProto(spec);
    proto::Vertex& vertex = *graph.add_vertices();
    vertex.set_parallelism(static_cast<std::uint32_t>(parallelism));
    vertex.add_operators(0);
    return graph;
  }

  void Feed(Instance& instance, const Batch& batch, std::size_t input) const {
    std::uint64_t resume = 0;
    for (std::size_t done = 0; done < batch.size();) {
      while (instance.op->HasWork()) instance.op->Work(slice_rows, instance);
      const Batch part = batch.Slice(done, std::min(slice_rows, batch.size() - done));
      const Progress progress =
          instance.op->Process({input, part, resume, output_budget_bytes}, instance);
      done += progress.rows;
      resume = progress.resume;
    }
  }
};

OperatorHarness::OperatorHarness(DefineOperator define, Definition definition,
                                 std::uint32_t parallelism)
    : rig_(std::make_unique<Rig>()) {
  rig_->define = define;
  rig_->definition = std::move(definition);
  Restore(nullptr, parallelism);
}

OperatorHarness::~OperatorHarness() = default;

const Blueprint& OperatorHarness::blueprint() const { return rig_->blueprint; }
ManualClock& OperatorHarness::clock() { return rig_->clock; }
Operator& OperatorHarness::subtask(std::uint32_t index) { return *rig_->instances.at(index)->op; }

void OperatorHarness::SetSliceSize(std::size_t rows, std::size_t output_budget_bytes) {
  rig_->slice_rows = rows;
  rig_->output_budget_bytes = output_budget_bytes;
}

void OperatorHarness::Push(const Batch& rows, std::size_t input) {
  const auto& key_by = input == 0 ? rig_->definition.key_by : rig_->definition.right_key_by;
  const Batch routed = key_by.empty() ? rows : WithKeyGroups(rows, key_by);
  const bool broadcast = input == 1 && key_by.empty();
  for (const auto& instance : rig_->instances) {
    std::vector<std::uint32_t> owned;
    for (std::uint32_t i = 0; i < routed.size(); ++i) {
      if (broadcast || instance->subtask().Owns(routed.lanes()[i])) owned.push_back(i);
    }
    if (!owned.empty()) rig_->Feed(*instance, routed.Take(owned), input);
  }
  if (!rig_->paused) Run();
}

void OperatorHarness::AdvanceWatermark(Timestamp watermark) {
  for (const auto& instance : rig_->instances) instance->store.watermark().Advance(watermark);
  if (!rig_->paused) Run();
}

void OperatorHarness::AdvanceClock(Duration duration) {
  rig_->clock.Sleep(duration);
  if (!rig_->paused) Run();
}

void OperatorHarness::EndInput(std::size_t input) {
  const bool last = ++rig_->ended_inputs == rig_->definition.inputs.size();
  for (const auto& instance : rig_->instances) {
    if (last) instance->store.watermark().Advance(kMaxTimestamp);
    instance->op->OnInputEnd(input);
  }
  if (!rig_->paused) Run();
}

void OperatorHarness::Pause() { rig_->paused = true; }

void OperatorHarness::Run(std::size_t slices) {
  for (bool worked = true; worked && slices > 0; --slices) {
    worked = false;
    for (const auto& instance : rig_->instances) {
      if (!instance->op->HasWork()) continue;
      instance->op->Work(rig_->slice_rows, *instance);
      worked = true;
    }
  }
}

std::vector<Batch> OperatorHarness::TakeBatches() { return std::exchange(rig_->rows, {}); }
Rows OperatorHarness::TakeRows() { return Flatten(TakeBatches()); }
std::string OperatorHarness::TakePrinted() { return std::exchange(rig_->printed, {}); }

Rows OperatorHarness::TakeSideRows(std::string_view name) {
  const std::vector<SideOutput> sides = rig_->blueprint.SideOutputs();
  const auto side =
      name.empty() ? sides.begin() : std::ranges::find(sides, name, &SideOutput::name);
  if (!name.empty() && side == sides.end()) {
    throw UsageError("there is no side output '" + std::string(name) + "'");
  }
  return Flatten(std::exchange(rig_->side_rows[side - sides.begin()], {}));
}

Timestamp OperatorHarness::OutputWatermark() {
  Timestamp least = kMaxTimestamp;
  for (const auto& instance : rig_->instances) {
    least = std::min(least, instance->op->OutputWatermark(instance->watermark()));
  }
  return least;
}

std::uint64_t OperatorHarness::Count(const std::string& name) const {
  std::uint64_t total = 0;
  for (const auto& instance : rig_->instances) total += instance->counters[name].value();
  return total;
}

std::shared_ptr<OperatorHarness::Saved> OperatorHarness::Save() {
  auto saved = std::make_shared<Saved>();
  saved->epoch = Epoch{++rig_->epochs};
  saved->snapshot.metadata = state::DescribeJob(rig_->Graph(rig_->instances.size()));
  IdGenerator ids(0);
  const std::atomic<bool> aborted = false;
  int index = 0;
  for (const auto& instance : rig_->instances) {
    const auto snapshot = instance->store.BeginSnapshot(saved->epoch, state::FreezeRequest{});
    instance->op->TakeSnapshot(*snapshot);
    snapshot->RunDeferred();
    state::SnapshotWriter writer(fs::LocalFileSystem(), ids, {}, aborted);
    *saved->snapshot.metadata.mutable_operators(0)->mutable_subtasks(index++) =
        snapshot->Write(writer);
    writer.Finish();
  }
  return saved;
}

void OperatorHarness::Commit(const Saved& saved) {
  for (const auto& instance : rig_->instances) instance->op->Commit(saved.epoch);
  for (const auto& instance : rig_->instances) instance->op->AwaitCommitted();
}

void OperatorHarness::Restore(const std::shared_ptr<Saved>& saved, std::uint32_t parallelism,
                              const Definition* changed) {
  if (!rig_->instances.empty()) ++rig_->attempt;
  rig_->instances.clear();
  rig_->slowest.clear();
  rig_->ended_inputs = 0;
  if (changed != nullptr) rig_->definition = *changed;
  rig_->blueprint = rig_->define(rig_->definition);
  const proto::JobGraph graph = rig_->Graph(parallelism);
  if (saved) state::CheckRestorable(saved->snapshot.metadata, graph, false);
  for (std::uint32_t index = 0; index < parallelism; ++index) {
    Instance& instance = *rig_->instances.emplace_back(std::make_unique<Instance>(
        *rig_, rig_->blueprint, Subtask{index, parallelism, kKeyGroups}));
    if (saved) {
      const proto::TaskRestore restore = state::AssignState(saved->snapshot, graph, 0, index);
      for (const auto& assigned : restore.operators()) {
        instance.store.Restore({fs::LocalFileSystem(), assigned, kKeyGroups}, false);
      }
    }
    instance.op->Open(instance);
  }
}

}  // namespace weir::testing
