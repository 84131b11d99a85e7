#pragma once

#include <deque>

#include "taskmanager/task/stage.h"

namespace weir::taskmanager {

/// A task's operators and outgoing edges, and the choice of which operator runs next.
/// Threading: the task's thread.
class Chain {
 public:
  /// Restores and opens the operators.
  Chain(const TaskEnvironment& environment, InputGate& gate, JobLink& job, TaskChangelog& changelog,
        TaskMetrics& metrics);

  /// The head is first.
  std::deque<Stage>& stages() { return stages_; }

  void OnCredit(const Envelope& envelope);
  /// Returns whether any operator's output changed status.
  bool Settle(Instant now);
  /// Runs one slice of the most downstream operator that has work and room. If there is none,
  /// says why. With `draining`, only rows already in the chain count as work.
  Activity RunSlice(bool draining);
  /// Whether the last RunSlice passed over an operator whose state backend is behind.
  bool awaits_state() const { return awaits_state_; }
  /// When an operator that has room may next have work. An idle chain also wakes for one that has
  /// none, because from then on it is backpressured.
  Instant WakeAt(Activity activity);

  bool IsDrained() const;
  bool HasEnded() const;

  void Flush();
  /// Flushes output that has waited for the buffer timeout.
  void FlushIfDue(Instant now);
  void Send(const Barrier& barrier);

 private:
  void Wire(const TaskEnvironment& environment, TaskMetrics& metrics);

  JobLink& job_;
  const TaskChangelog& changelog_;
  std::optional<Duration> buffer_timeout_;
  std::optional<Instant> pending_since_;
  bool awaits_state_ = false;
  std::deque<EdgeWriter> writers_;
  std::deque<Stage> stages_;
};

}  // namespace weir::taskmanager
