#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "jobmanager/environment.h"
#include "jobmanager/job/regions.h"
#include "jobmanager/slot_pool.h"
#include "state/snapshot/metadata.h"

namespace weir::jobmanager {

/// With slot sharing, the parallelism of the widest vertex.
std::size_t SlotsNeeded(const proto::JobGraph& graph);

/// What the JobManager knows of one subtask of one vertex.
struct Task {
  /// A task only moves forward through these.
  enum class Phase { kScheduled, kDeploying, kReady, kRunning, kEnded, kClosed, kFailed };
  struct Sample {
    proto::TaskReport report;
    Instant at;
  };

  std::uint32_t vertex = 0;
  std::uint32_t subtask = 0;
  std::size_t region = 0;
  Phase phase = Phase::kScheduled;
  /// The last two reports, from which rates follow.
  Sample latest;
  Sample previous;
  proto::SubtaskCheckpointStats last_checkpoint;
  CheckpointId committed{};
  std::optional<Timestamp> source_watermark;
  Timestamp stopped_at = -1;
  /// The stored files that it uses as working state.
  std::multiset<std::string> held_files;

  bool stopped() const { return phase >= Phase::kClosed; }
};

/// Tasks that are deployed, started and cancelled together. TaskManagers know it as an attempt.
struct Region {
  enum class Phase { kScheduled, kDeployed, kStarted, kCancelled };

  RegionShape shape;
  AttemptId id{};
  std::uint32_t number = 0;
  Phase phase = Phase::kScheduled;
  /// Its TaskManagers that are still there.
  std::set<StreamId> streams;
  /// -1 until it has happened.
  Timestamp deployed_at = -1;
  Timestamp started_at = -1;
};

/// A job's tasks, and the way to reach them, until all have to restart at once. Meanwhile regions
/// may be cancelled and deployed again.
///
/// Ownership: held by the job. Threading: the event loop.
class Attempt {
 public:
  /// Without `in_regions`, the whole job is one.
  Attempt(const Environment& environment, proto::JobGraph graph, bool in_regions,
          std::uint32_t number);

  /// How many slots Deploy needs: all at first, and later those that were lost.
  std::size_t MissingSlots() const;
  /// Completes `deploy` for each scheduled region and sends it. `restored` is null on a fresh
  /// start.
  void Deploy(std::vector<Slot> slots, const proto::Deploy& deploy,
              const state::StoredSnapshot* restored);
  /// Starts the regions that are deployed.
  void Start();
  /// These three send their message once, however often they are called.
  void Drain();
  void Cancel();
  void CancelRegionOf(const Task& task) { Cancel(regions_[task.region]); }
  /// Replaces the cancelled regions, which have stopped. Returns the files that their tasks held.
  std::vector<std::string> Reschedule(std::uint32_t number);
  /// To every region that is deployed and not cancelled.
  void Broadcast(proto::ToTaskManager message);
  void GrantPrintCredit(const proto::TaskId& task, std::uint64_t size_bytes);

  bool Has(AttemptId region) const { return region_by_id_.contains(region); }
  /// Null unless `id` names a task of this attempt that `sender` runs and that has not stopped.
  Task* Find(const proto::TaskId& id, StreamId sender);
  void OnStatus(Task& task, const proto::TaskStatus& status);
  void OnReport(Task& task, const proto::TaskReport& report);
  void OnSourceWatermark(Task& task, Timestamp watermark);
  /// Fails the tasks behind `stream` that had not stopped, and returns them.
  std::vector<const Task*> OnStreamLost(StreamId stream);

  bool AllReached(Task::Phase phase) const;
  bool AllCommitted(CheckpointId checkpoint) const;
  bool AllCancelled() const;
  bool AnyCancelled() const;
  bool IsCancelled(const Task& task) const;
  bool CancelledHaveStopped() const;
  std::map<std::string, std::uint64_t> Accumulators() const;
  /// For a job whose tasks ended under another JobManager.
  void RecallAccumulators(const google::protobuf::Map<std::string, std::uint64_t>& sums);
  /// Such as `count -> out (2/4)`.
  std::string NameOf(const Task& task) const;
  /// Null until the attempt is deployed.
  const proto::Slot* SlotOf(const Task& task) const;
  const Region& RegionOf(const Task& task) const { return regions_[task.region]; }

  /// Of the regions that were scheduled last.
  std::uint32_t number() const { return number_; }
  const proto::JobGraph& graph() const { return graph_; }
  /// By vertex, then subtask.
  const std::vector<Task>& tasks() const { return tasks_; }
  std::span<const Task> TasksOf(std::uint32_t vertex) const;
  bool has_deployed() const { return !slots_.empty(); }
  /// Of the latest deployment, and -1 until it has happened.
  Timestamp deployed_at() const { return deployed_at_; }
  Timestamp started_at() const { return started_at_; }

 private:
  std::vector<Task*> TasksIn(const Region& region);
  void Schedule(std::size_t index);
  void Deploy(Region& region, proto::Deploy deploy, const state::StoredSnapshot* restored);
  void Cancel(Region& region);
  void Send(const Region& region, proto::ToTaskManager& message);
  void Stop(Task& task, Task::Phase phase);

  Environment environment_;
  proto::JobGraph graph_;
  std::uint32_t number_;
  std::vector<Task> tasks_;
  std::vector<std::size_t> first_task_;  // By vertex.
  std::vector<Region> regions_;
  std::map<AttemptId, std::size_t> region_by_id_;
  std::vector<Slot> slots_;
  std::set<StreamId> streams_;  // Of the slots that are not lost.
  Timestamp slowest_watermark_ = kMinTimestamp;
  Timestamp deployed_at_ = -1;
  Timestamp started_at_ = -1;
  bool drained_ = false;
};

}  // namespace weir::jobmanager
