#pragma once

#include <list>
#include <variant>
#include <vector>

#include "api/operator.h"
#include "state/storage/records.h"
#include "taskmanager/network/envelope.h"

namespace weir::taskmanager {

using state::QueuedRows;

/// What waits on one channel or chained input, in the order it was sent. Credit bounds a channel's
/// queue, and a chained one is refilled only when empty.
class InputQueue {
 public:
  bool empty() const { return elements_.empty(); }
  /// The credit that its rows hold.
  std::uint64_t charge_bytes() const { return charge_bytes_; }

  void Push(QueuedRows rows, std::uint64_t charge_bytes = 0);
  void Push(StreamStatus status);
  void Push(CheckpointId barrier) { elements_.emplace_back(barrier); }

  bool StartsWithRows() const { return Front<Rows>() != nullptr; }
  const StreamStatus* FrontStatus() const { return Front<StreamStatus>(); }
  const CheckpointId* FrontBarrier() const { return Front<CheckpointId>(); }
  /// Removes a status or a barrier.
  void PopMarker() { elements_.pop_front(); }

  /// Up to `limit` rows from the front, which StartsWithRows.
  QueuedRows Peek(std::size_t limit);
  /// Removes what an operator did of those rows, and returns the credit that this frees.
  std::uint64_t Consume(Progress progress);

  /// Appends the first `limit` rows, whatever markers lie among them.
  void CopyFirstRows(std::size_t limit, std::vector<Batch>& into) const;
  /// Appends the rows ahead of `barrier`: all of them if it is not in the queue.
  void CopyRowsBefore(CheckpointId barrier, std::vector<QueuedRows>& into) const;

 private:
  struct Rows {
    QueuedRows queued;
    std::uint64_t charge_bytes = 0;
  };

  template <typename T>
  const T* Front() const {
    return empty() ? nullptr : std::get_if<T>(&elements_.front());
  }
  void MergeSmallFrames(std::size_t limit);

  // An empty deque holds 576 bytes, and a task has a queue for each sender.
  std::list<std::variant<Rows, StreamStatus, CheckpointId>> elements_;
  std::uint64_t charge_bytes_ = 0;
};

}  // namespace weir::taskmanager
