#include "jobmanager/diagnosis/timeline.h"

#include <algorithm>

namespace weir::jobmanager {
namespace {

using Progress = proto::CheckpointProgress;

/// Shares out a total, so that figures which overlap or come from other clocks cannot exceed it.
class Budget {
 public:
  explicit Budget(std::int64_t total_ms) : left_ms_(std::max<std::int64_t>(total_ms, 0)) {}

  std::int64_t Take(std::uint64_t wanted_ns) {
    const auto taken = std::min(static_cast<std::int64_t>(wanted_ns / 1'000'000), left_ms_);
    left_ms_ -= taken;
    return taken;
  }
  std::int64_t left_ms() const { return left_ms_; }

 private:
  std::int64_t left_ms_;
};

}  // namespace

Timeline Timeline::Of(const SubtaskRecord& subtask, Timestamp triggered) {
  const proto::SubtaskCheckpointStats& stats = subtask.stats;
  Budget budget(subtask.acknowledged_at - triggered);
  Timeline timeline;
  timeline.sync_ms = budget.Take(stats.sync_ns());
  // The asynchronous part of an unaligned snapshot includes its wait for the other barriers.
  if (!stats.unaligned()) timeline.upload_ms = budget.Take(stats.async_ns());
  timeline.travel_ms = budget.Take(stats.start_delay_ns());
  timeline.alignment_ms = budget.Take(stats.alignment_ns());
  if (stats.unaligned()) timeline.upload_ms = budget.Take(stats.async_ns());
  timeline.chain_ms = budget.left_ms();
  return timeline;
}

Timeline Timeline::Of(const proto::TaskReport& report, CheckpointId id, std::int64_t reported_ms) {
  Budget budget(reported_ms);
  Timeline timeline{.pending = Progress::TRAVEL};
  for (const Progress& progress : report.checkpoints()) {
    if (progress.checkpoint_id() != Number(id)) continue;
    const auto spent_ns = [&](Phase phase) {
      return phase < progress.spent_ns_size() ? progress.spent_ns(phase) : 0;
    };
    timeline.pending = progress.phase();
    timeline.upload_ms = budget.Take(spent_ns(Progress::UPLOAD));
    timeline.sync_ms = budget.Take(spent_ns(Progress::SYNCHRONOUS));
    timeline.alignment_ms = budget.Take(spent_ns(Progress::ALIGNMENT));
  }
  timeline.travel_ms = budget.left_ms();
  return timeline;
}

std::int64_t Timeline::Spent(Phase phase) const {
  if (phase == Progress::TRAVEL) return travel_ms + chain_ms;
  if (phase == Progress::ALIGNMENT) return alignment_ms;
  return phase == Progress::SYNCHRONOUS ? sync_ms : upload_ms;
}

Timeline::Phase Timeline::Longest() const {
  return std::ranges::max(
      {Progress::UPLOAD, Progress::SYNCHRONOUS, Progress::ALIGNMENT, Progress::TRAVEL}, {},
      [this](Phase phase) { return Spent(phase); });
}

}  // namespace weir::jobmanager
