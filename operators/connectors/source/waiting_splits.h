#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <set>

#include "api/source.h"

namespace weir::operators {

/// The splits that await their turn, and the watermark that they allow meanwhile.
class WaitingSplits {
 public:
  bool empty() const { return all_.empty(); }

  void Push(std::unique_ptr<Split> split) {
    unknown_.push_back(&all_.emplace_back(Entry{std::move(split)}));
  }

  std::unique_ptr<Split> Pop() {
    Entry first = std::move(all_.front());
    all_.pop_front();
    if (first.floor) {
      floors_.erase(floors_.find(*first.floor));
    } else {
      unknown_.pop_front();
    }
    return std::move(first.split);
  }

  /// Learns one more floor. It starts from the back, since short splits at the front are read in
  /// the meantime and need none.
  template <typename FloorOf>
  void PeekAtOne(FloorOf floor_of) {
    if (unknown_.empty()) return;
    Entry& last = *unknown_.back();
    last.floor = *floors_.insert(floor_of(*last.split));
    unknown_.pop_back();
  }

  /// kMinTimestamp until every floor is known, and kMaxTimestamp if there is no split.
  Timestamp floor() const {
    if (!unknown_.empty()) return kMinTimestamp;
    return floors_.empty() ? kMaxTimestamp : *floors_.begin();
  }

 private:
  struct Entry {
    std::unique_ptr<Split> split;
    std::optional<Timestamp> floor;
  };

  std::deque<Entry> all_;
  std::deque<Entry*> unknown_;  // Those without a floor, in the same order.
  std::multiset<Timestamp> floors_;
};

}  // namespace weir::operators
