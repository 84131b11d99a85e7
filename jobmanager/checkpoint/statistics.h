#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/time.h"
#include "common/ids.h"
#include "common/metrics/histogram.h"
#include "proto/control.pb.h"

namespace weir::jobmanager {

/// A series' extremes and mean, and percentiles of its latest 10,000 values.
class Distribution {
 public:
  void Add(std::int64_t value);

  std::int64_t min() const { return min_; }
  std::int64_t max() const { return max_; }
  std::int64_t sum() const { return sum_; }
  std::int64_t mean() const { return count_ == 0 ? 0 : sum_ / count_; }
  /// For each fraction from 0 to 1. NaN while the series is empty.
  std::vector<double> Percentiles(std::initializer_list<double> fractions) const;

 private:
  std::deque<std::int64_t> recent_;
  std::int64_t min_ = 0;
  std::int64_t max_ = 0;
  std::int64_t sum_ = 0;
  std::int64_t count_ = 0;
};

struct SubtaskRecord {
  Timestamp acknowledged_at = 0;
  proto::SubtaskCheckpointStats stats;
};

struct VertexRecord {
  std::string id;
  /// Empty until the subtask acknowledges.
  std::vector<std::optional<SubtaskRecord>> subtasks;
};

struct Diagnosis;

/// What was measured of one checkpoint or savepoint.
struct CheckpointRecord {
  enum class Status { kInProgress, kCompleted, kFailed };
  /// Sums over the subtasks that have acknowledged.
  struct Totals {
    std::size_t subtasks = 0;
    std::size_t acknowledged = 0;
    Timestamp last_acknowledged_at = -1;
    std::int64_t duration_ms = -1;
    std::int64_t checkpointed_bytes = 0;
    std::int64_t state_bytes = 0;
    std::int64_t processed_bytes = 0;
    std::int64_t persisted_bytes = 0;
    bool unaligned = false;
  };

  proto::Trigger trigger;
  std::vector<VertexRecord> vertices;
  Status status = Status::kInProgress;
  Timestamp ended_at = -1;
  std::string failure;
  /// While it is in progress: a report from before the trigger, for each of the attempt's tasks.
  std::vector<proto::TaskReport> reports_before;
  /// Once it has ended.
  std::shared_ptr<const Diagnosis> diagnosis;

  CheckpointId id() const { return CheckpointId{trigger.checkpoint_id()}; }
  bool is_savepoint() const { return trigger.kind() != proto::CHECKPOINT; }
  Totals Sum(std::span<const VertexRecord> some) const;
  Totals Sum() const { return Sum(vertices); }
};

/// How long one vertex's subtasks have spent in each phase of their snapshots.
struct PhaseHistograms {
  metrics::Histogram start_delay, alignment, sync, async;
};

struct RestoreRecord {
  CheckpointId id{};
  Timestamp at = 0;
  bool is_savepoint = false;
  std::string directory;
};

/// One job's checkpoint figures, over all its attempts. Threading: the event loop.
class CheckpointStatistics {
 public:
  /// A record may be in progress, in the history and the latest of its kind at once.
  using Record = std::shared_ptr<CheckpointRecord>;
  struct Figures {
    std::uint64_t triggered = 0;
    std::uint64_t completed = 0;
    std::uint64_t failed = 0;
    std::uint64_t restored = 0;
    /// Of those that completed.
    Distribution duration_ms, checkpointed_bytes, state_bytes, processed_bytes, persisted_bytes;
    metrics::Histogram durations;
    /// By vertex id. They include acknowledgements that came too late.
    std::map<std::string, PhaseHistograms> phases;
    Record latest_completed, latest_savepoint, latest_failed;
    std::optional<RestoreRecord> latest_restore;
    /// Newest first.
    std::deque<Record> history;

    std::uint64_t in_progress() const { return triggered - completed - failed; }
  };

  explicit CheckpointStatistics(std::size_t history_size) : history_size_(history_size) {}

  Record Begin(const proto::Trigger& trigger, const proto::JobGraph& graph);
  void Observe(const std::string& vertex_id, const proto::SubtaskCheckpointStats& stats);
  void Complete(const Record& record, Timestamp now);
  void Fail(const Record& record, Timestamp now, std::string reason);
  void Restore(RestoreRecord restore);
  /// These two are for what an earlier JobManager measured. Add stands in for Begin.
  void Add(Record record);
  void SetCounts(std::uint64_t completed, std::uint64_t failed, std::uint64_t restored);

  const Figures& figures() const { return figures_; }
  /// Null if it is neither in the history nor the latest of its kind.
  const CheckpointRecord* Find(CheckpointId id) const;

 private:
  std::size_t history_size_;
  Figures figures_;
};

}  // namespace weir::jobmanager
