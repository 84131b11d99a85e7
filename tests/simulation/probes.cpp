#include "tests/simulation/probes.h"

#include <fmt/core.h>

#include "common/fs/path.h"
#include "common/graph_codec.h"
#include "operators/catalog.h"
#include "state/storage/records.h"
#include "tests/simulation/workload.h"

namespace weir::simulation {
namespace {

constexpr std::string_view kWitnessState = "probe-witness";
constexpr std::string_view kAppliedState = "probe-applied";
constexpr std::size_t kTableInput = 1;
/// A stamp is a serial number, then this many bits for its origin: the operator and the lane.
constexpr int kOriginBits = 24;

OperatorState StateOf(std::uint64_t number) {
  BufferBuilder bytes;
  bytes.AppendValue(number);
  return {.items = {{.bytes = bytes.Finish()}}};
}

std::uint64_t NumberIn(const StateItem& item) {
  std::uint64_t number = 0;
  std::memcpy(&number, item.bytes.data(), sizeof number);
  return number;
}

}  // namespace

class Probes::Probe final : public Operator, private Output {
 public:
  Probe(Probes& all, std::unique_ptr<Operator> inner, const Definition& definition)
      : all_(all),
        inner_(std::move(inner)),
        number_(all.operator_numbers_.try_emplace(definition.id, all.operator_numbers_.size())
                    .first->second),
        is_keyed_(!definition.key_by.empty()),
        has_table_(definition.inputs.size() > kTableInput) {}

  void Open(Context& context) override {
    context_ = &context;
    seen_ = {.subtask = context.subtask(), .opened_at_stamp = all_.last_stamp_};
    Timestamp slowest = kMaxTimestamp;
    for (const StateItem& item : context.TakeRestored(kWitnessState).items) {
      CheckRestored(all_.witnesses_.at(NumberIn(item)));
      slowest = std::min(slowest, restored_->watermark);
    }
    if (restored_ != nullptr && context.watermark() < slowest)
      Fail("its watermark is not restored");
    for (const StateItem& item : context.TakeRestored(kAppliedState).items) {
      applied_ = NumberIn(item);
    }
    inner_->Open(context);
  }

  Progress Process(const Slice& slice, Output& output) override {
    output_ = &output;
    std::vector<Column> columns = slice.rows.columns();
    columns.pop_back();
    const Batch rows = slice.rows.WithColumns(std::move(columns));
    const Progress progress =
        inner_->Process({slice.input, rows, slice.resume, slice.output_budget_bytes}, *this);

    if (progress.rows == 0 && progress.resume == slice.resume) Fail("it refused an input");
    if (std::exchange(is_first_slice_, false) && slice.resume != 0) NoteOnce(Path::kRowResumed);
    for (std::size_t row = 0; row < progress.rows; ++row) CheckRow(slice, row);
    return progress;
  }

  void OnInputEnd(std::size_t input) override {
    if (input == kTableInput && applied_ != (std::uint64_t{1} << kTableRows) - 1) {
      Fail(fmt::format("it missed broadcast rows, and has {:b}", applied_));
    }
    inner_->OnInputEnd(input);
  }

  std::size_t Work(std::size_t budget, Output& output) override {
    output_ = &output;
    return inner_->Work(budget, *this);
  }

  Timestamp OutputWatermark(Timestamp input) override {
    if (input < std::exchange(watermark_, input)) Fail("its watermark went back");
    return inner_->OutputWatermark(input);
  }

  void TakeSnapshot(Snapshot& snapshot) override {
    snapshot.Put(kWitnessState, StateOf(all_.witnesses_.size()));
    if (has_table_) snapshot.Put(kAppliedState, StateOf(applied_));
    Witness& witness = all_.witnesses_.emplace_back(seen_);
    witness.watermark = context_->watermark();
    const auto record = [&](Lane lane) {
      if (seen_.subtask.Owns(lane)) witness.watermarks.emplace_back(lane, WatermarkOf(lane));
    };
    for (std::uint32_t i = 0; i < seen_.subtask.key_groups; ++i) record(KeyGroupLane(i));
    for (std::uint32_t i = 0; i < kMaxSplits; ++i) record(SplitLane(i));
    inner_->TakeSnapshot(snapshot);
  }

  bool HasWork() override { return inner_->HasWork(); }
  Instant WakeAt() override { return inner_->WakeAt(); }
  bool IsIdle() override { return inner_->IsIdle(); }
  bool IsExhausted() override { return inner_->IsExhausted(); }
  void Commit(Epoch epoch) override { inner_->Commit(epoch); }

 private:
  Timestamp WatermarkOf(Lane lane) const { return context_->WatermarkOf(lane); }

  void Emit(Batch rows) override {
    if (rows.empty()) return;
    ColumnBuilder stamps(Type::kBigInt);
    for (const Lane lane : rows.lanes()) {
      stamps.AppendInt(static_cast<std::int64_t>(++all_.last_stamp_ << kOriginBits | number_ << 16 |
                                                 static_cast<std::uint64_t>(lane)));
    }
    seen_.emitted_rows += rows.size();
    std::vector<Column> columns = rows.columns();
    columns.push_back(stamps.Finish());
    output_->Emit(rows.WithColumns(std::move(columns)));
  }

  void EmitAside(Batch rows) override {
    if (!rows.empty()) Fail("it set rows aside as late or bad");
  }

  void CheckRestored(const Witness& old) {
    restored_ = &old;
    const bool regrouped = old.subtask.key_groups != seen_.subtask.key_groups;
    for (const auto& [old_lane, watermark] : old.watermarks) {
      // Under another max-parallelism a keyed operator's lanes may hold the keys of any old lane.
      const Lane lane = regrouped ? KeyGroupLane(seen_.subtask.first_key_group()) : old_lane;
      if (!seen_.subtask.Owns(lane) || (regrouped && (!is_keyed_ || IsSplit(old_lane)))) continue;
      if (WatermarkOf(lane) < watermark) {
        Fail(fmt::format("a lane had the watermark {}, and is restored with {}", watermark,
                         WatermarkOf(lane)));
      }
      if (WatermarkOf(lane) > context_->watermark()) NoteOnce(Path::kLaneAhead);
    }
  }

  void CheckRow(const Slice& slice, std::size_t row) {
    const Lane lane = slice.rows.lanes()[row];
    if (!seen_.subtask.Owns(lane)) Fail("it got a row of a lane that it does not own");
    if (!slice.rows.times().empty() && slice.rows.times()[row] <= WatermarkOf(lane)) {
      Fail(fmt::format("a row of time {} came after the watermark {}", slice.rows.times()[row],
                       WatermarkOf(lane)));
    }

    const auto stamp = static_cast<std::uint64_t>(slice.rows.columns().back().ints()[row]);
    const std::uint64_t serial = stamp >> kOriginBits;
    const std::uint64_t origin = stamp - (serial << kOriginBits);
    if (serial <= std::exchange(last_serials_[{origin, lane}], serial)) {
      Fail("a lane's rows came out of order, or one came twice");
    }
    if (serial > seen_.opened_at_stamp) {
      ++seen_.consumed_live_rows;
    } else {
      CheckRestoredRow(slice.input, serial);
    }

    if (slice.input != kTableInput) return;
    const std::uint64_t bit = std::uint64_t{1} << slice.rows.column(0).ints()[row];
    if ((applied_ & bit) != 0) Fail("it got a broadcast row twice");
    applied_ |= bit;
  }

  void CheckRestoredRow(std::size_t input, std::uint64_t serial) {
    if (restored_ == nullptr) return Fail("it got a row of another attempt");
    if (seen_.consumed_live_rows > 0) Fail("a restored row came after a live one");
    if (all_.credited_.contains({context_->job_id(), context_->attempt(), context_->operator_id(),
                                 seen_.subtask.index})) {
      Fail("its task granted credit while it held restored rows");
    }
    NoteOnce(Path::kInFlightRestored);
    if (restored_->subtask.parallelism != seen_.subtask.parallelism) {
      NoteOnce(Path::kInFlightRescaled);
    }
    if (serial <= restored_->opened_at_stamp) NoteOnce(Path::kInFlightRestoredTwice);
    if (input == kTableInput) NoteOnce(Path::kInFlightBroadcast);
  }

  void NoteOnce(Path path) {
    if (noted_.insert(path).second) all_.world_.Note(path);
  }

  void Fail(std::string_view what) {
    all_.world_.Fail(fmt::format("{} ({}/{}) in attempt {}: {}", context_->operator_id(),
                                 seen_.subtask.index + 1, seen_.subtask.parallelism,
                                 context_->attempt(), what));
  }

  Probes& all_;
  std::unique_ptr<Operator> inner_;
  std::uint64_t number_;
  bool is_keyed_;
  bool has_table_;
  Context* context_ = nullptr;
  Output* output_ = nullptr;
  Witness seen_;
  const Witness* restored_ = nullptr;  // Of any one old subtask.
  Timestamp watermark_ = kMinTimestamp;
  std::uint64_t applied_ = 0;  // A bit for each row of the table.
  std::map<std::pair<std::uint64_t, Lane>, std::uint64_t> last_serials_;
  bool is_first_slice_ = true;
  std::set<Path> noted_;
};

void Probes::Declare(proto::JobGraph& graph) {
  for (proto::OperatorNode& node : *graph.mutable_operators()) {
    *node.add_states() = ToProto(StateSpec{std::string(kWitnessState), StateKind::kUnion});
    *node.add_states() = ToProto(StateSpec{std::string(kAppliedState), StateKind::kBroadcast});
    for (proto::Input& input : *node.mutable_inputs()) {
      input.mutable_schema()->MergeFrom(ToProto(Schema{{"probe-stamp", Type::kBigInt}}));
    }
  }
}

Blueprint Probes::Define(std::string_view type, Definition definition) {
  for (StreamType& input : definition.inputs) input.schema.pop_back();
  Blueprint blueprint = operators::Define(type, definition, {});
  blueprint.create = [this, definition, create = std::move(blueprint.create)] {
    return std::make_unique<Probe>(*this, create(), definition);
  };
  return blueprint;
}

void Probes::CheckSavepoint(FileSystem& files, const state::StoredSnapshot& savepoint,
                            const proto::JobGraph& graph) {
  std::vector<std::uint64_t> emitted;
  for (const proto::OperatorState& stored : savepoint.metadata.operators()) {
    std::uint64_t sent = 0;
    for (const proto::Input& input : graph.operators(static_cast<int>(emitted.size())).inputs()) {
      for (const proto::Upstream& upstream : input.upstreams()) {
        sent += emitted.at(upstream.operator_index()) *
                (upstream.exchange() == proto::BROADCAST ? stored.parallelism() : 1);
      }
    }
    std::uint64_t consumed = 0;
    emitted.push_back(0);
    for (const proto::SubtaskState& subtask : stored.subtasks()) {
      proto::Extent extent =
          std::ranges::find(subtask.operator_states(), kWitnessState, &proto::OperatorSection::name)
              ->extent();
      if (!extent.path().empty()) extent.set_path(fs::Join(savepoint.directory, extent.path()));
      state::Records records;
      state::ReadRecords(files, extent, records);
      const Witness& witness = witnesses_.at(NumberIn(records.items.at(0)));
      emitted.back() += witness.emitted_rows;
      consumed += witness.consumed_live_rows;
      if (!subtask.in_flight().empty()) world_.Fail("a savepoint holds in-flight rows");
    }
    if (consumed == sent) continue;
    world_.Fail(fmt::format("in {}, {} has consumed {} of the {} rows sent to it",
                            savepoint.directory, stored.id(), consumed, sent));
  }
}

}  // namespace weir::simulation
