#pragma once

#include <vector>

#include "api/operator.h"
#include "proto/job_graph.pb.h"
#include "state/keyed/remote_reads.h"
#include "taskmanager/task/input/input_gate.h"

namespace weir::taskmanager {

/// Holds an operator's slices back until their remote state is at hand, and meanwhile has the state
/// of the rows behind them read too. Rows never leave their queues early, so they keep their order
/// and an unaligned snapshot finds them there.
///
/// Ownership: held by the stage, from which it borrows everything. Threading: the task's thread.
class FetchAhead {
 public:
  /// `gate` may be null. The configuration says how many queued rows, or due timers, are read for
  /// at once.
  FetchAhead(state::RemoteReads& reads, Operator& op, Context& context,
             const proto::OperatorNode& node, const std::vector<InputQueue>& queues,
             InputGate* gate, const config::Configuration& configuration);

  /// Whether a slice of these rows may run. If so, EndSlice follows it.
  bool BeginRows(std::size_t input, const Batch& rows);
  /// The same for Operator::Work, whose `budget` it may lower.
  bool BeginWork(std::size_t& budget);
  void EndSlice() { reads_.EndSlice(); }

 private:
  struct TimedState {
    Timers* timers;
    KeyedState* state;
  };

  template <typename LookAhead>
  bool Conclude(LookAhead look_ahead);
  void NameRows(std::size_t input, const Batch& rows);
  void NameQueuedRows();
  void NameWork(std::size_t budget);

  state::RemoteReads& reads_;
  Operator& operator_;
  Context& context_;
  const proto::OperatorNode& node_;
  const std::vector<InputQueue>& queues_;
  InputGate* gate_;
  std::size_t rows_ahead_;

  std::vector<KeyedState*> by_key_;  // The states whose key is just the `key-by` fields.
  std::vector<TimedState> by_timer_;
  Keys keys_;
  std::vector<Timestamp> times_;
};

}  // namespace weir::taskmanager
