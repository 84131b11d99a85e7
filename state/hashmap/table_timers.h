#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/inlined_vector.h>

#include "state/hashmap/table.h"

namespace weir::state {

/// Timers in memory: cells of a Table, which snapshots them like any state, and a schedule of those
/// cells by time. Removing a timer leaves its place in the schedule, to be skipped.
class TableTimers final : public Timers {
 public:
  explicit TableTimers(bool log_erasures) : table_(0, log_erasures) {}

  void Add(const Keys& keys, std::span<const Timestamp> times) override;
  void Remove(const Keys& keys, std::span<const Timestamp> times) override;
  Timestamp First() override;
  void PopDue(Timestamp time, std::size_t limit, Keys& keys,
              std::vector<Timestamp>& times) override;
  void PeekDue(Timestamp time, std::size_t limit, Keys& keys,
               std::vector<Timestamp>& times) override;

  Table& table() { return table_; }

 private:
  void AppendTimes(const Keys& keys, std::span<const Timestamp> times);
  bool IsScheduled(CellRef ref, Timestamp time) const;
  void Reschedule();

  Table table_;
  absl::btree_map<Timestamp, absl::InlinedVector<CellRef, 4>> schedule_;
  std::size_t scheduled_ = 0;
  Keys timed_keys_;
  std::vector<CellRef> cells_;
};

}  // namespace weir::state
