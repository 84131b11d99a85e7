#pragma once

#include <functional>
#include <vector>

#include "api/batch.h"
#include "taskmanager/network/topology.h"

namespace weir::taskmanager {

/// Divides one sender's rows among the channels of an edge, keeping their order in each.
class Partitioner {
 public:
  Partitioner(const Edge& edge, Subtask sender);

  /// Sets one batch per channel; some may be empty.
  void Split(const Batch& rows, std::span<Batch> by_channel);

 private:
  Batch WithKeyGroups(const Batch& rows);
  void SplitByLane(const Batch& rows, std::span<Batch> by_channel);
  /// Fills `order_` with the rows' positions, and `ends_` with where each channel's end.
  void SortByOwner(std::uint32_t channels);
  void SplitEvenly(const Batch& rows, std::span<Batch> by_channel);

  proto::Exchange exchange_;
  std::vector<std::uint32_t> key_by_;
  std::uint32_t key_groups_;
  std::vector<std::uint16_t> key_group_owners_;
  std::size_t next_channel_;

  std::vector<std::uint64_t> hashes_;
  std::vector<std::uint16_t> owners_;
  std::vector<std::uint32_t> ends_;
  std::vector<std::uint32_t> order_;
};

}  // namespace weir::taskmanager
