#pragma once

#include <functional>
#include <vector>

#include "taskmanager/network/input_budget.h"
#include "taskmanager/task/checkpoint/barrier_tracker.h"
#include "taskmanager/task/environment.h"
#include "taskmanager/task/input/input_queue.h"
#include "taskmanager/task/task_metrics.h"

namespace weir::taskmanager {

/// Gives rows from a rebalance or broadcast edge a lane that this subtask owns. It takes the lanes
/// in turn, so that a rescale spreads the rows.
class FreshLanes {
 public:
  explicit FreshLanes(Subtask subtask) : subtask_(subtask) {}
  Batch Assign(const Batch& rows);

 private:
  Subtask subtask_;
  std::uint32_t turn_ = 0;
};

/// The channels into one task: all the data that is in flight to it, and the credit for more.
/// Threading: the task's thread.
class InputGate {
 public:
  using StatusHandler = std::function<void(std::size_t channel, StreamStatus)>;

  InputGate(const TaskEnvironment& environment, TaskMetrics& metrics);

  std::size_t channels() const { return channels_.size(); }
  std::size_t InputOf(std::size_t channel) const { return channels_[channel].edge->input; }
  BarrierTracker& barriers() { return barriers_; }

  /// Grants the first credit.
  void Open();

  /// Queues what came, and returns its channel. Leaves the rows in `envelope`, with their lanes.
  /// The caller tells `barriers()` of a barrier, once it has dealt with the rows ahead of it.
  std::size_t Receive(Envelope& envelope);
  /// Takes the statuses, and the barriers that need not wait, off the fronts of the queues.
  void Settle(Instant now, const StatusHandler& on_status);
  /// For when a snapshot is taken or aborted, so that channels may stop waiting.
  void Unblock();

  bool HasRows() const { return channels_with_rows_ > 0; }
  /// The next channel in turn that StartsWithRows. There is one.
  std::size_t NextChannel();
  InputQueue& queue(std::size_t channel) { return channels_[channel].queue; }
  void Consume(std::size_t channel, Progress progress, Instant now);

 private:
  struct Channel {
    const Edge* edge = nullptr;
    std::uint32_t sender = 0;
    InputQueue queue;
    bool has_rows = false;  // At its front, as of the last Settle.
  };

  static std::vector<Channel> ChannelsInto(const TaskEnvironment& environment);
  void Grant(std::size_t channel);

  const TaskEnvironment& environment_;
  TaskMetrics& metrics_;
  std::vector<Channel> channels_;
  InputBudget budget_;
  BarrierTracker barriers_;
  FreshLanes fresh_lanes_;
  std::vector<std::size_t> unsettled_;
  std::size_t channels_with_rows_ = 0;
  std::size_t turn_ = 0;
};

}  // namespace weir::taskmanager
