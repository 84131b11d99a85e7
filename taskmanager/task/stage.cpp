#include "taskmanager/task/stage.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/error.h"
#include "common/config/keys.h"
#include "common/graph_codec.h"
#include "common/library/factories.h"
#include "taskmanager/task/input/fetch_ahead.h"

namespace weir::taskmanager {
namespace {

// A chained operator is handed this many slices' worth at once. More would be in-flight data that
// no budget covers.
constexpr std::size_t kQueuedSlices = 2;

template <typename Call>
auto InOperator(const std::string& id, Call call) {
  const auto explain = [&](std::string_view cause) {
    return fmt::format("operator '{}': {}", id, cause);
  };
  try {
    return call();
  } catch (const PermanentError& error) {
    throw PermanentError(explain(error.what()));
  } catch (const std::exception& error) {
    throw Error(explain(error.what()));
  } catch (...) {
    throw Error(explain("threw something that is not a std::exception"));
  }
}

/// Lets an exception from deferred work gain the operator's id too.
class GuardedSnapshot final : public Snapshot {
 public:
  GuardedSnapshot(Snapshot& inner, const std::string& id) : inner_(inner), id_(id) {}

  Epoch epoch() const override { return inner_.epoch(); }
  void Put(std::string_view name, OperatorState state) override {
    inner_.Put(name, std::move(state));
  }
  void Defer(std::function<void()> work) override {
    inner_.Defer([id = id_, work = std::move(work)] { InOperator(id, std::cref(work)); });
  }

 private:
  Snapshot& inner_;
  const std::string& id_;
};

}  // namespace

template <typename Call>
auto Stage::Guarded(Call call) {
  return InOperator(node_.id(), call);
}

Stage::Stage(const TaskEnvironment& environment, const proto::OperatorNode& node, InputGate* gate,
             JobLink& job, TaskChangelog& changelog, OperatorMetrics& metrics)
    : node_(node),
      clock_(environment.services.clock),
      max_slice_bytes_(environment.deployment->network.max_slice_bytes()),
      gate_(gate),
      metrics_(metrics),
      queues_(node.inputs().size()) {
  Guarded([&] {
    context_ = std::make_unique<OperatorContext>(environment, node, job, changelog, metrics);
    Create(environment);
  });
  FreshLanes fresh_lanes(environment.subtask());
  for (std::size_t input = 0; input < queues_.size(); ++input) {
    const auto exchange = node.inputs(static_cast<int>(input)).upstreams(0).exchange();
    for (QueuedRows& queued : context_->store().TakeInFlight(input)) {
      if (exchange == proto::BROADCAST) queued.rows = fresh_lanes.Assign(queued.rows);
      queues_[input].Push(std::move(queued));
    }
  }
  for (std::size_t channel = 0; channel < (gate_ ? gate_->channels() : 1); ++channel) {
    const std::size_t input = gate_ ? gate_->InputOf(channel) : 0;
    valve_.AddChannel(input, node.inputs(static_cast<int>(input)).has_event_time());
  }
  if (state::RemoteReads* reads = context_->store().keyed().remote_reads()) {
    fetch_ahead_ = std::make_unique<FetchAhead>(*reads, *operator_, *context_, node, queues_, gate_,
                                                environment.deployment->configuration);
  }
}

Stage::~Stage() = default;

void Stage::Create(const TaskEnvironment& environment) {
  const Registry libraries = environment.LoadLibraries();
  const bool from_library = libraries.types().contains(node_.type());
  Definition definition = FromProto(node_);
  // The graph's and not this TaskManager's, so that the definition is the one that was checked.
  if (from_library)
    definition.config = AsSetting(config::FromEntries(environment.graph().config()));
  const Blueprint blueprint = environment.services.define(node_.type(), definition, libraries);
  const std::vector<SideOutput> sides = blueprint.SideOutputs();
  ports_.resize(1 + std::max<std::size_t>(sides.size(), 1));
  operator_ = blueprint.create();
  if (!from_library) return;
  if (!operator_) throw PermanentError("the Blueprint's 'create' made no operator");
  ports_[0].checked_type = blueprint.output;
  for (std::size_t i = 0; i < sides.size(); ++i) ports_[i + 1].checked_type = sides[i].type;
}

void Stage::Open() {
  Guarded([&] { operator_->Open(*context_); });
}

bool Stage::IsDrained() const { return std::ranges::all_of(queues_, &InputQueue::empty); }

bool Stage::Settle(Instant now) {
  if (gate_ == nullptr) {
    for (InputQueue& queue = queues_[0]; queue.FrontStatus() != nullptr; queue.PopMarker()) {
      OnStatus(0, *queue.FrontStatus());
    }
  } else if (IsDrained()) {
    // Restored rows stand in for the first credit, and come before any live watermark.
    if (!std::exchange(gate_is_open_, true)) gate_->Open();
    gate_->Settle(now, [this](std::size_t channel, StreamStatus s) { OnStatus(channel, s); });
  }
  const StreamStatus status = Guarded([&] { return OutputStatus(); });
  if (status == announced_) return false;
  announced_ = status;
  metrics_.output_watermark.store(status.watermark, std::memory_order_relaxed);
  for (const Port& port : ports_) {
    for (Stage* next : port.stages) next->queues_[0].Push(status);
    for (EdgeWriter* writer : port.writers) writer->Write(status);
  }
  return true;
}

void Stage::OnStatus(std::size_t channel, StreamStatus status) {
  const std::optional<std::size_t> ended_input = valve_.Update(channel, status);
  heard_ = std::max(heard_, valve_.combined().watermark);
  context_->store().watermark().Advance(heard_);
  metrics_.input_watermark.store(context_->watermark(), std::memory_order_relaxed);
  if (ended_input) Guarded([&] { operator_->OnInputEnd(*ended_input); });
}

StreamStatus Stage::OutputStatus() {
  const StreamStatus input = valve_.combined();
  const bool ended = is_source() ? source_stopped_ || operator_->IsExhausted()
                                 : input.ended && !operator_->HasWork();
  if (ended || has_ended()) return {.watermark = kMaxTimestamp, .ended = true};
  // Not the restored watermark: this subtask may now get rows from senders that are further behind.
  const Timestamp watermark = operator_->OutputWatermark(heard_);
  // An operator that holds the watermark back still has rows to emit, so it is not idle.
  const bool idle = is_source() ? operator_->IsIdle() : input.idle && watermark >= input.watermark;
  return {std::max(watermark, announced_.watermark), idle};
}

bool Stage::OperatorHasWork() {
  return !has_ended() && Guarded([&] { return operator_->HasWork(); });
}

bool Stage::HasWork(bool draining) {
  if (!IsDrained()) return true;
  return !draining && ((gate_ != nullptr && gate_->HasRows()) || OperatorHasWork());
}

Instant Stage::WakeAt() {
  return has_ended() ? kNever : Guarded([&] { return operator_->WakeAt(); });
}

std::size_t Stage::RoomBytes() const {
  std::size_t room = max_slice_bytes_;
  for (const Port& port : ports_) {
    for (const Stage* next : port.stages) room = std::min(room, next->AppetiteBytes());
    for (const EdgeWriter* writer : port.writers) room = std::min(room, writer->room_bytes());
  }
  return room;
}

bool Stage::MakeRoomForState() {
  return Guarded([&] { return context_->store().keyed().MakeRoom(); });
}

std::size_t Stage::AppetiteBytes() const {
  const std::size_t room = IsDrained() ? RoomBytes() : 0;
  return room == 0 ? 0 : kQueuedSlices * input_sizer_.Limit(room) * input_row_bytes_;
}

void Stage::RunSlice(std::size_t room_bytes) {
  Instant now = clock_.Now();
  emitted_bytes_ = 0;
  if (OperatorHasWork()) return RunWork(room_bytes, now);
  // From the last input, so that a table's restored rows come before the stream's.
  for (std::size_t input = queues_.size(); input-- > 0;) {
    if (!queues_[input].StartsWithRows()) continue;
    const auto progress = Process(input, queues_[input], room_bytes, now);
    if (progress) queues_[input].Consume(*progress);
    return;
  }
  if (gate_ == nullptr || !gate_->HasRows()) return;
  const std::size_t channel = gate_->NextChannel();
  const auto progress = Process(gate_->InputOf(channel), gate_->queue(channel), room_bytes, now);
  if (progress) gate_->Consume(channel, *progress, now);
}

void Stage::RunWork(std::size_t room_bytes, Instant& now) {
  std::size_t budget = work_sizer_.Limit(room_bytes);
  if (fetch_ahead_ && !Guarded([&] { return fetch_ahead_->BeginWork(budget); })) return;
  Record(work_sizer_, Guarded([&] { return operator_->Work(budget, *this); }), now);
  if (fetch_ahead_) fetch_ahead_->EndSlice();
}

std::optional<Progress> Stage::Process(std::size_t input, InputQueue& queue, std::size_t room_bytes,
                                       Instant& now) {
  const auto [rows, resume] = queue.Peek(input_sizer_.Limit(room_bytes));
  const Slice slice{input, rows, resume, room_bytes};
  if (fetch_ahead_ && !Guarded([&] { return fetch_ahead_->BeginRows(input, slice.rows); })) {
    return std::nullopt;
  }
  const Progress progress = Guarded([&] {
    const Progress made = operator_->Process(slice, *this);
    if (made.rows + (made.resume != 0 ? 1 : 0) <= slice.rows.size()) return made;
    throw PermanentError("Process reported more rows than its slice has");
  });
  if (fetch_ahead_) fetch_ahead_->EndSlice();
  input_row_bytes_ = rows.size_bytes() / rows.size();
  metrics_.records_in.Add(progress.rows);
  Record(input_sizer_, progress.rows, now);
  return progress;
}

void Stage::Record(SliceSizer& sizer, std::size_t rows, Instant& now) {
  const Instant began = std::exchange(now, clock_.Now());
  sizer.Record(rows, now - began, emitted_bytes_);
  metrics_.busy_ns.Add(static_cast<std::uint64_t>((now - began).count()));
}

void Stage::Send(const Port& port, const Batch& rows) {
  if (rows.empty()) return;
  if (port.checked_type) RequireFit(rows, *port.checked_type);
  metrics_.records_out.Add(rows.size());
  emitted_bytes_ += rows.size_bytes();
  for (Stage* next : port.stages) next->queues_[0].Push({rows});
  for (EdgeWriter* writer : port.writers) writer->Write(rows);
}

std::unique_ptr<state::OperatorSnapshot> Stage::TakeSnapshot(
    Epoch epoch, const std::optional<state::FreezeRequest>& request) {
  return Guarded([&] {
    auto snapshot = context_->store().BeginSnapshot(epoch, request);
    GuardedSnapshot guarded(*snapshot, node_.id());
    operator_->TakeSnapshot(guarded);
    // A snapshot that only commits has no use for a table, and may have no room for it.
    for (const proto::StateSpec& spec : node_.states()) {
      const bool is_table = static_cast<StateKind>(spec.kind()) == StateKind::kBroadcast;
      if (is_table && !request) snapshot->Put(spec.name(), {});
    }
    return snapshot;
  });
}

InFlightRows Stage::CopyQueuedRows(CheckpointId id) {
  InFlightRows rows(queues_.size());
  for (std::size_t input = 0; input < queues_.size(); ++input) {
    queues_[input].CopyRowsBefore(id, rows[input]);
  }
  for (std::size_t channel = 0; gate_ != nullptr && channel < gate_->channels(); ++channel) {
    gate_->queue(channel).CopyRowsBefore(id, rows[gate_->InputOf(channel)]);
  }
  return rows;
}

void Stage::Commit(Epoch epoch) {
  Guarded([&] { operator_->Commit(epoch); });
}

void Stage::AwaitCommitted() {
  Guarded([&] { operator_->AwaitCommitted(); });
}

}  // namespace weir::taskmanager
