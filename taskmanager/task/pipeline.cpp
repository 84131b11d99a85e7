#include "taskmanager/task/pipeline.h"

#include "common/config/options/forst_options.h"

namespace weir::taskmanager {
namespace {

// How often to ask a state backend that is behind with its writes.
constexpr Duration kStatePollInterval = Millis(1);

std::uint64_t Nanos(Duration duration) {
  return static_cast<std::uint64_t>(std::max(duration, Duration::zero()).count());
}

std::optional<state::FreezeRequest> FreezeRequestFor(const proto::Trigger& trigger,
                                                     const config::Configuration& configuration) {
  if (trigger.commit_only()) return std::nullopt;
  state::FreezeRequest request{CheckpointId{trigger.checkpoint_id()}, trigger.kind()};
  request.incremental = trigger.kind() == proto::CHECKPOINT && !trigger.directory().empty() &&
                        config::IsIncremental(configuration);
  if (request.incremental && trigger.base_checkpoint_id() != 0) {
    request.base = CheckpointId{trigger.base_checkpoint_id()};
  }
  request.full = trigger.full();
  return request;
}

}  // namespace

Pipeline::Pipeline(const TaskEnvironment& environment, CheckpointWriter& writer,
                   TaskChangelog& changelog, TaskMetrics& metrics)
    : environment_(environment),
      clock_(environment.services.clock),
      writer_(writer),
      metrics_(metrics),
      job_(environment),
      gate_(environment, metrics),
      barriers_(gate_.barriers()),
      chain_(environment, gate_, job_, changelog, metrics) {}

void Pipeline::Receive(Envelope& envelope, Instant now) {
  if (envelope.credit_bytes > 0) return chain_.OnCredit(envelope);
  const std::size_t channel = gate_.Receive(envelope);
  if (!envelope.rows.empty()) {
    for (const CheckpointId id : barriers_.Collecting(channel)) {
      writer_.AddInFlight(id, gate_.InputOf(channel), envelope.rows);
    }
  }
  if (envelope.barrier) barriers_.OnArrival(channel, *envelope.barrier, now);
}

void Pipeline::Obey(const Command& command, Instant now) {
  const TaskAddress& address = environment_.address;
  switch (command->message_case()) {
    case proto::ToTaskManager::kTrigger:
      return barriers_.OnTrigger({command, &command->trigger()}, now);
    case proto::ToTaskManager::kComplete:
      return Complete(command->complete());
    case proto::ToTaskManager::kAbort:
      return Abort(command->abort());
    case proto::ToTaskManager::kDrain:
      return chain_.stages().front().EndSource();
    case proto::ToTaskManager::kPrintCredit:
      if (const auto& credit = command->print_credit();
          credit.vertex() == address.vertex && credit.subtask() == address.subtask) {
        job_.OnPrintCredit(credit.bytes());
      }
      return;
    case proto::ToTaskManager::kDetach:
      return job_.OnDetach();
    case proto::ToTaskManager::kSlowestWatermark:
      return job_.OnSlowest(command->slowest_watermark().watermark());
    default:
      return;
  }
}

Instant Pipeline::Step(Instant now) {
  chain_.Settle(now);
  if (!barriers_.empty()) TakeDueSnapshots(now);
  metrics_.watermark.store(chain_.stages().front().watermark(), std::memory_order_relaxed);
  chain_.FlushIfDue(now);

  const bool draining = suspended_by_ || barriers_.IsDraining();
  const Activity activity = chain_.RunSlice(draining);
  metrics_.Switch(activity, now);
  // Asking a source for work can turn it idle, which may give the others work.
  const bool progressed = activity == Activity::kBusy || chain_.Settle(now);
  const Instant next_report = job_.ReportWatermark(now);
  if (progressed) return now;
  chain_.Flush();
  if (chain_.awaits_state()) return now + kStatePollInterval;
  return std::min(
      {draining ? kNever : chain_.WakeAt(activity), barriers_.NextTimeout(), next_report});
}

void Pipeline::TakeDueSnapshots(Instant now) {
  while (const auto barrier = barriers_.TakeDue(now, chain_.IsDrained())) {
    TakeSnapshot(*barrier);
    gate_.Unblock();
    chain_.Settle(now);
  }
  while (const auto sealed = barriers_.TakeSealed()) Seal(sealed->first, sealed->second);
  for (const CheckpointId id : barriers_.Aligning()) {
    metrics_.EnterPhase(id, proto::CheckpointProgress::ALIGNMENT, now);
  }
}

void Pipeline::TakeSnapshot(const Barrier& barrier) {
  const proto::Trigger& trigger = *barrier.trigger;
  const CheckpointId id{trigger.checkpoint_id()};
  const Instant began = clock_.Now();
  metrics_.EnterPhase(id, proto::CheckpointProgress::SYNCHRONOUS, began);
  chain_.Send(barrier);

  const Epoch epoch{++epochs_};
  const auto request = FreezeRequestFor(trigger, environment_.deployment->configuration);
  std::vector<std::unique_ptr<state::OperatorSnapshot>> snapshots;
  std::vector<InFlightRows> in_flight;
  for (Stage& stage : chain_.stages()) {
    snapshots.push_back(stage.TakeSnapshot(epoch, request));
    in_flight.push_back(barrier.unaligned ? stage.CopyQueuedRows(id) : InFlightRows());
  }
  taken_[id] = {epoch, trigger.trigger_time()};
  if (trigger.suspend()) suspended_by_ = id;

  proto::SubtaskCheckpointStats stats;
  stats.set_unaligned(barrier.unaligned);
  stats.set_sync_ns(Nanos(clock_.Now() - began));
  metrics_.EnterPhase(id, proto::CheckpointProgress::ALIGNMENT, clock_.Now());
  writer_.Begin(trigger, std::move(snapshots), std::move(in_flight), stats);
}

void Pipeline::Seal(CheckpointId id, const BarrierTimes& times) {
  const Instant first = times.first.value_or(times.last);
  const Duration since_trigger = Millis(clock_.WallTime() - taken_.at(id).trigger_time);
  proto::SubtaskCheckpointStats stats;
  stats.set_start_delay_ns(Nanos(since_trigger - (clock_.Now() - first)));
  stats.set_alignment_ns(Nanos(times.last - first));
  stats.set_processed_bytes(times.processed_bytes);
  metrics_.start_delay_ns.Set(stats.start_delay_ns());
  metrics_.alignment_ns.Set(stats.alignment_ns());
  metrics_.EnterPhase(id, proto::CheckpointProgress::UPLOAD, clock_.Now());
  writer_.Seal(id, stats, [&metrics = metrics_, id] { metrics.EndCheckpoint(id); });
}

void Pipeline::Complete(const proto::Complete& complete) {
  const CheckpointId id{complete.checkpoint_id()};
  barriers_.OnCompleted(id);
  if (const auto taken = taken_.find(id); taken != taken_.end()) {
    for (Stage& stage : chain_.stages()) stage.Commit(taken->second.epoch);
    taken_.erase(taken_.begin(), std::next(taken));
  }
  if (!complete.reply()) return;
  for (Stage& stage : chain_.stages()) stage.AwaitCommitted();
  proto::FromTaskManager message;
  *message.mutable_committed()->mutable_task() = environment_.id();
  message.mutable_committed()->set_checkpoint_id(complete.checkpoint_id());
  environment_.services.control.Send(std::move(message));
}

void Pipeline::Abort(const proto::Abort& abort) {
  const CheckpointId id{abort.checkpoint_id()};
  barriers_.OnAborted(id, abort.savepoint());
  gate_.Unblock();
  writer_.Abort(id);
  metrics_.EndCheckpoint(id);
  taken_.erase(id);
  if (suspended_by_ == id) suspended_by_.reset();
}

}  // namespace weir::taskmanager
