#include "jobmanager/checkpoint/statistics.h"

#include <algorithm>
#include <cmath>

namespace weir::jobmanager {

void Distribution::Add(std::int64_t value) {
  constexpr std::size_t kWindow = 10'000;
  min_ = count_ == 0 ? value : std::min(min_, value);
  max_ = count_ == 0 ? value : std::max(max_, value);
  sum_ += value;
  ++count_;
  recent_.push_back(value);
  if (recent_.size() > kWindow) recent_.pop_front();
}

std::vector<double> Distribution::Percentiles(std::initializer_list<double> fractions) const {
  if (recent_.empty()) return std::vector<double>(fractions.size(), std::nan(""));
  std::vector<double> sorted(recent_.begin(), recent_.end());
  std::ranges::sort(sorted);
  const auto size = static_cast<double>(sorted.size());
  std::vector<double> percentiles;
  for (const double fraction : fractions) {
    const double rank = std::clamp(fraction * (size + 1), 1.0, size) - 1;
    percentiles.push_back(std::lerp(sorted[static_cast<std::size_t>(rank)],
                                    sorted[static_cast<std::size_t>(std::ceil(rank))],
                                    rank - std::floor(rank)));
  }
  return percentiles;
}

CheckpointRecord::Totals CheckpointRecord::Sum(std::span<const VertexRecord> some) const {
  Totals totals;
  for (const VertexRecord& vertex : some) {
    totals.subtasks += vertex.subtasks.size();
    for (const auto& subtask : vertex.subtasks) {
      if (!subtask) continue;
      ++totals.acknowledged;
      totals.last_acknowledged_at = std::max(totals.last_acknowledged_at, subtask->acknowledged_at);
      totals.checkpointed_bytes += static_cast<std::int64_t>(subtask->stats.checkpointed_bytes());
      totals.state_bytes += static_cast<std::int64_t>(subtask->stats.state_bytes());
      totals.processed_bytes += static_cast<std::int64_t>(subtask->stats.processed_bytes());
      totals.persisted_bytes += static_cast<std::int64_t>(subtask->stats.persisted_bytes());
      totals.unaligned |= subtask->stats.unaligned();
    }
  }
  if (totals.acknowledged > 0) {
    totals.duration_ms =
        std::max<std::int64_t>(totals.last_acknowledged_at - trigger.trigger_time(), 0);
  }
  return totals;
}

CheckpointStatistics::Record CheckpointStatistics::Begin(const proto::Trigger& trigger,
                                                         const proto::JobGraph& graph) {
  auto record = std::make_shared<CheckpointRecord>();
  record->trigger = trigger;
  for (const proto::Vertex& vertex : graph.vertices()) {
    record->vertices.push_back({.id = vertex.id()});
    record->vertices.back().subtasks.resize(vertex.parallelism());
  }
  Add(record);
  return record;
}

void CheckpointStatistics::Add(Record record) {
  ++figures_.triggered;
  figures_.history.push_front(std::move(record));
  if (figures_.history.size() > history_size_) figures_.history.pop_back();
}

void CheckpointStatistics::SetCounts(std::uint64_t completed, std::uint64_t failed,
                                     std::uint64_t restored) {
  figures_.triggered = completed + failed;
  figures_.completed = completed;
  figures_.failed = failed;
  figures_.restored = restored;
}

void CheckpointStatistics::Observe(const std::string& vertex_id,
                                   const proto::SubtaskCheckpointStats& stats) {
  PhaseHistograms& phases = figures_.phases[vertex_id];
  phases.start_delay.Add(Duration(stats.start_delay_ns()));
  phases.alignment.Add(Duration(stats.alignment_ns()));
  phases.sync.Add(Duration(stats.sync_ns()));
  phases.async.Add(Duration(stats.async_ns()));
}

void CheckpointStatistics::Complete(const Record& record, Timestamp now) {
  record->status = CheckpointRecord::Status::kCompleted;
  record->ended_at = now;
  ++figures_.completed;
  (record->is_savepoint() ? figures_.latest_savepoint : figures_.latest_completed) = record;
  const CheckpointRecord::Totals totals = record->Sum();
  figures_.duration_ms.Add(totals.duration_ms);
  figures_.durations.Add(Millis(totals.duration_ms));
  figures_.checkpointed_bytes.Add(totals.checkpointed_bytes);
  figures_.state_bytes.Add(totals.state_bytes);
  figures_.processed_bytes.Add(totals.processed_bytes);
  figures_.persisted_bytes.Add(totals.persisted_bytes);
}

void CheckpointStatistics::Fail(const Record& record, Timestamp now, std::string reason) {
  record->status = CheckpointRecord::Status::kFailed;
  record->ended_at = now;
  record->failure = std::move(reason);
  ++figures_.failed;
  figures_.latest_failed = record;
}

void CheckpointStatistics::Restore(RestoreRecord restore) {
  ++figures_.restored;
  figures_.latest_restore = std::move(restore);
}

const CheckpointRecord* CheckpointStatistics::Find(CheckpointId id) const {
  for (const Record& record : figures_.history) {
    if (record->id() == id) return record.get();
  }
  for (const Record& record :
       {figures_.latest_completed, figures_.latest_savepoint, figures_.latest_failed}) {
    if (record && record->id() == id) return record.get();
  }
  return nullptr;
}

}  // namespace weir::jobmanager
