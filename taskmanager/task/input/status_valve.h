#pragma once

#include <vector>

#include "taskmanager/network/envelope.h"

namespace weir::taskmanager {

/// Combines the statuses of the channels into one operator.
///
/// The watermark is the least of the channels that have event time and are active. While all that
/// have not ended are idle, it is the latest of those, and the operator is idle too.
class StatusValve {
 public:
  /// Before the first Update.
  void AddChannel(std::size_t input, bool has_event_time);

  /// Returns the channel's input if this ended it. Its cost is logarithmic in the channels.
  std::optional<std::size_t> Update(std::size_t channel, StreamStatus status);
  StreamStatus combined() const { return combined_; }

 private:
  struct Channel {
    std::size_t input = 0;
    bool has_event_time = false;
    bool ended = false;
  };

  /// Of some channels with event time, leaving out those at the end of time.
  struct Summary {
    Timestamp least_active = kMaxTimestamp;
    std::optional<Timestamp> latest_idle;
  };

  static Summary Summarise(const Channel& channel, StreamStatus status);
  void PlantTree();
  void Join(std::size_t node);
  StreamStatus Combine() const;

  std::vector<Channel> channels_;
  std::vector<std::size_t> open_by_input_;
  bool has_event_time_ = false;
  /// Node n covers nodes 2n and 2n + 1. The root is 1, and the second half are the channels.
  std::vector<Summary> tree_;
  StreamStatus combined_;
};

}  // namespace weir::taskmanager
