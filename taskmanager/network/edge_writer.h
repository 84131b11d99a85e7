#pragma once

#include <span>
#include <vector>

#include "api/operator.h"
#include "taskmanager/network/envelope.h"
#include "taskmanager/network/partitioner.h"
#include "taskmanager/network/settings.h"

namespace weir::taskmanager {

/// One task's end of an outgoing edge.
///
/// It gathers small outputs into a frame, and holds nothing else: Flush sends at once, overdrawing
/// its credit if need be. So a barrier never waits here, and a snapshot has no output state.
///
/// Threading: the task's thread.
class EdgeWriter {
 public:
  struct Totals {
    Counter& rows;
    Counter& bytes;
    Counter& frames;
  };

  /// `links` leads to each slot of the job.
  EdgeWriter(const Edge& edge, AttemptId attempt, Subtask sender, std::span<Link* const> links,
             const NetworkSettings& settings, Totals totals);

  std::uint32_t edge() const { return edge_; }
  void OnCredit(std::uint32_t receiver, std::uint64_t bytes);
  /// How much a slice may emit. No slice starts while it is 0.
  std::size_t room_bytes() const;

  void Write(Batch rows);
  /// Goes out behind the rows of the next frame, except that the end of idleness goes at once.
  void Write(StreamStatus status);
  void Write(const Barrier& barrier) { Send(barrier); }

  bool has_pending() const { return !rows_.empty() || status_; }
  void Flush() {
    if (has_pending()) Send(std::nullopt);
  }

 private:
  struct Channel {
    TaskAddress to;
    Link* link = nullptr;
    std::int64_t credit_bytes = 0;
  };

  void Send(const std::optional<Barrier>& barrier);
  void UpdateAllowance();

  std::uint32_t edge_;
  std::uint32_t sender_;
  bool broadcast_;
  std::size_t max_slice_bytes_;
  std::size_t gathered_bytes_ = 0;  // What makes a full frame, given the credit.
  Totals totals_;
  Partitioner partitioner_;
  std::vector<Channel> channels_;
  std::int64_t least_credit_bytes_ = 0;
  std::size_t channels_with_least_ = 0;
  std::size_t allowance_bytes_ = 0;  // What can be sent if the rows spread evenly.

  std::vector<Batch> rows_;
  std::size_t rows_bytes_ = 0;
  std::optional<StreamStatus> status_;
  bool idle_ = false;
  std::vector<Batch> by_channel_;
};

}  // namespace weir::taskmanager
