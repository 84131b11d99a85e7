#include "tests/simulation/protocol_audit.h"

#include <fmt/core.h>

namespace weir::simulation {
namespace {

/// A slice only aims at its size, and may start on the last byte of credit.
constexpr std::int64_t kMaxOverdraftSlices = 3;

taskmanager::NetworkSettings NetworkOf(const proto::JobGraph& graph) {
  config::Configuration configuration;
  for (const auto& [key, value] : graph.config()) configuration.Set(key, value);
  return taskmanager::NetworkSettings(configuration);
}

}  // namespace

void ProtocolAudit::OnSent(const proto::ToTaskManager& message, const jobmanager::Job& job,
                           std::uint64_t epoch) {
  if (epoch > 0) CheckAgainstRecord(message, job, epoch);
  const AttemptId id{message.attempt_id()};
  if (message.has_deploy() && !attempts_.contains(id)) {
    if (std::ranges::count(job.attempt().tasks(), jobmanager::Task::Phase::kRunning,
                           &jobmanager::Task::phase) > 0) {
      world_.Note(Path::kRegionRestart);
    }
    const proto::JobGraph& graph = message.deploy().graph();
    attempts_.emplace(id, Attempt{message.deploy(), NetworkOf(graph), taskmanager::EdgesOf(graph)});
  } else if (message.has_trigger()) {
    OnTrigger(attempts_.at(id), message.trigger(), job);
  } else if (message.has_abort()) {
    if (attempts_.at(id).aborted.insert(message.abort().checkpoint_id()).second) {
      world_.Note(Path::kAborted);
    }
  } else if (message.has_complete()) {
    const auto* latest = job.store().latest();
    if (latest == nullptr || Number(latest->id()) != message.complete().checkpoint_id()) {
      world_.Fail("sinks are told to commit a snapshot that is not the recovery point");
    }
  }
}

void ProtocolAudit::CheckAgainstRecord(const proto::ToTaskManager& message,
                                       const jobmanager::Job& job, std::uint64_t epoch) {
  const auto use = [&](auto& used, std::uint64_t number, std::string_view what) {
    const auto entry = used.try_emplace(number, epoch).first;
    const bool is_in_order = (entry == used.begin() || std::prev(entry)->second <= epoch) &&
                             (std::next(entry) == used.end() || std::next(entry)->second >= epoch);
    if (entry->second == epoch && is_in_order) return;
    world_.Fail(fmt::format("leader {} uses {} {}, which is not its own", epoch, what, number));
  };
  Numbers& numbers = numbers_[job.id()];
  if (message.has_trigger())
    use(numbers.checkpoints, message.trigger().checkpoint_id(), "checkpoint");
  if (message.has_deploy()) {
    if (message.deploy().restored_checkpoint_id() != 0 && !numbers.attempts.empty() &&
        numbers.attempts.rbegin()->second < epoch) {
      world_.Note(Path::kRecovered);
    }
    use(numbers.attempts, message.deploy().attempt(), "attempt");
  }
  if (!message.has_deploy() && !message.has_complete()) return;

  const auto record = ballot_.RecordOf(disk_, job.id());
  if (!record) return world_.Fail("a job runs without a record");
  if (epoch != ballot_.epoch) return;  // Its successor has moved on.
  if (message.has_deploy() && record->ending() != proto::JobRecord::NOT_ENDING) {
    world_.Fail("a job runs again after its end");
  }
  if (message.has_complete() &&
      std::ranges::count(record->recovery_points(), message.complete().checkpoint_id(),
                         &proto::RecoveryPoint::checkpoint_id) == 0) {
    world_.Fail("sinks are told to commit a snapshot that the next leader would not know");
  }
}

void ProtocolAudit::OnTrigger(Attempt& attempt, const proto::Trigger& trigger,
                              const jobmanager::Job& job) {
  if (attempt.triggers.contains(trigger.checkpoint_id())) return;  // Sent to another TaskManager.
  const bool overlaps = job.statistics().figures().in_progress() > 0;
  if (overlaps) world_.Note(Path::kConcurrent);
  const auto is_stopping = [&](const auto& entry) {
    return entry.second.suspend() && !attempt.aborted.contains(entry.first);
  };
  if ((overlaps && trigger.suspend()) || std::ranges::any_of(attempt.triggers, is_stopping)) {
    world_.Fail("the savepoint that stops the job does not run alone");
  }
  attempt.triggers[trigger.checkpoint_id()] = trigger;
}

void ProtocolAudit::OnSent(const proto::FromTaskManager& message) {
  if (message.has_decline()) world_.Note(Path::kDeclined);
  if (!message.has_acknowledge() || !message.acknowledge().stats().unaligned()) return;
  const Attempt& attempt = attempts_.at(AttemptId{message.acknowledge().task().attempt_id()});
  const proto::Trigger& trigger = attempt.triggers.at(message.acknowledge().checkpoint_id());
  if (trigger.alignment() != proto::Trigger::UNALIGNED) {
    world_.Fail("a snapshot that must be aligned is not");
  }
  if (trigger.aligned_timeout_ns() > 0) world_.Note(Path::kAlignedTimeout);
}

void ProtocolAudit::OnSent(const taskmanager::Envelope& envelope) {
  Attempt& attempt = attempts_.at(envelope.to.attempt);
  if (envelope.credit_bytes > 0) return OnCredit(attempt, envelope);

  Channel& channel = attempt.channels[{envelope.edge, envelope.from_subtask, envelope.to.subtask}];
  if (!envelope.rows.empty()) OnRows(attempt, channel, envelope.charge_bytes);
  if (const auto& status = envelope.status) {
    if (status->watermark < channel.status.watermark || status->ended < channel.status.ended) {
      world_.Fail("a channel's watermark went back");
    }
    channel.status = *status;
  }
  if (envelope.barrier) OnBarrier(channel, *envelope.barrier->trigger);
}

void ProtocolAudit::OnCredit(Attempt& attempt, const taskmanager::Envelope& envelope) {
  const proto::JobGraph& graph = attempt.deploy.graph();
  const std::uint32_t vertex = attempt.edges.at(envelope.edge).to_vertex;
  const std::uint32_t head = graph.vertices(static_cast<int>(vertex)).operators(0);
  probes_.OnCredit({attempt.deploy.job_id(), attempt.deploy.attempt(),
                    graph.operators(static_cast<int>(head)).id(), envelope.from_subtask});

  std::size_t inputs = 0;
  for (const taskmanager::Edge& edge : attempt.edges) {
    if (edge.to_vertex == vertex) inputs += edge.exchange == proto::FORWARD ? 1 : edge.senders;
  }
  Channel& channel = attempt.channels[{envelope.edge, envelope.to.subtask, envelope.from_subtask}];
  channel.credit_bytes += static_cast<std::int64_t>(envelope.credit_bytes);
  if (attempt.network.bounded_by_hand &&
      std::cmp_greater(channel.credit_bytes, attempt.network.BaseBudget(inputs) + 1)) {
    world_.Fail("a channel holds more credit than its task's whole budget");
  }
}

void ProtocolAudit::OnRows(const Attempt& attempt, Channel& channel, std::uint64_t charge_bytes) {
  if (channel.status.ended) world_.Fail("rows follow the end of a channel");
  if (channel.suspended_by != 0 && !attempt.aborted.contains(channel.suspended_by)) {
    world_.Fail("rows follow the savepoint that stops the job");
  }
  channel.credit_bytes -= static_cast<std::int64_t>(charge_bytes);
  if (channel.credit_bytes < 0) world_.Note(Path::kOverdraft);
  const auto slice_bytes = static_cast<std::int64_t>(attempt.network.max_slice_bytes());
  if (-channel.credit_bytes > kMaxOverdraftSlices * slice_bytes) {
    world_.Fail(fmt::format("a channel is overdrawn by {} bytes", -channel.credit_bytes));
  }
}

void ProtocolAudit::OnBarrier(Channel& channel, const proto::Trigger& trigger) {
  const std::uint64_t id = trigger.checkpoint_id();
  if (trigger.suspend()) channel.suspended_by = id;
  if (trigger.kind() != proto::CHECKPOINT) {
    if (id < channel.last_checkpoint) world_.Note(Path::kOvertakenSavepoint);
  } else if (id <= std::exchange(channel.last_checkpoint, id)) {
    world_.Fail(fmt::format("checkpoint {} was overtaken", id));
  }
}

}  // namespace weir::simulation
