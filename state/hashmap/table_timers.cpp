#include "state/hashmap/table_timers.h"

namespace weir::state {
namespace {

constexpr std::size_t kTimeFieldBytes = 9;

Timestamp TimeOf(const Cell& cell) { return Key{cell.key()}.LastInt(); }

Key WithoutTime(std::string_view timer, Lane lane) {
  return Key::FromBytes(timer.substr(0, timer.size() - kTimeFieldBytes), lane);
}

}  // namespace

void TableTimers::AppendTimes(const Keys& keys, std::span<const Timestamp> times) {
  timed_keys_.Clear();
  for (std::size_t i = 0; i < keys.size(); ++i) timed_keys_.Append(keys[i], times[i]);
}

void TableTimers::Add(const Keys& keys, std::span<const Timestamp> times) {
  AppendTimes(keys, times);
  cells_.resize(keys.size());
  table_.Insert(timed_keys_, cells_);
  auto due = schedule_.end();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (cells_[i] == 0) continue;
    if (due == schedule_.end() || due->first != times[i])
      due = schedule_.try_emplace(times[i]).first;
    due->second.push_back(cells_[i]);
    ++scheduled_;
  }
}

void TableTimers::Remove(const Keys& keys, std::span<const Timestamp> times) {
  AppendTimes(keys, times);
  table_.Erase(timed_keys_);
  // Rescheduling visits every page, so it waits until the leftovers outweigh them.
  if (scheduled_ - table_.size() > table_.cells().size_bytes() / 16) Reschedule();
}

void TableTimers::Reschedule() {
  schedule_.clear();
  const CellStore& cells = table_.cells();
  for (CellRef ref = cells.NextAfter(0); ref != 0; ref = cells.NextAfter(ref)) {
    schedule_[TimeOf(cells.Get(ref))].push_back(ref);
  }
  scheduled_ = table_.size();
}

bool TableTimers::IsScheduled(CellRef ref, Timestamp time) const {
  return table_.cells().IsLive(ref) && TimeOf(table_.cells().Get(ref)) == time;
}

Timestamp TableTimers::First() {
  for (; !schedule_.empty(); schedule_.erase(schedule_.begin())) {
    auto& [time, refs] = *schedule_.begin();
    for (; !refs.empty(); refs.pop_back(), --scheduled_) {
      if (IsScheduled(refs.back(), time)) return time;
    }
  }
  return kMaxTimestamp;
}

void TableTimers::PopDue(Timestamp time, std::size_t limit, Keys& keys,
                         std::vector<Timestamp>& times) {
  keys.Clear();
  times.clear();
  // A cell can be scheduled twice, so a timer counts only once it has been erased.
  while (keys.size() < limit && First() <= time && !schedule_.empty()) {
    auto& [due, refs] = *schedule_.begin();
    timed_keys_.Clear();
    const std::size_t count = std::min(refs.size(), limit - keys.size());
    for (const CellRef ref : std::span(refs).last(count)) {
      if (!IsScheduled(ref, due)) continue;
      const Cell& cell = table_.cells().Get(ref);
      timed_keys_.Append(Key::FromBytes(cell.key(), KeyGroupLane(cell.key_group)));
    }
    refs.resize(refs.size() - count);
    scheduled_ -= count;
    cells_.resize(timed_keys_.size());
    table_.Locate(timed_keys_, cells_);  // Brings them all into the cache at once.
    for (std::size_t i = 0; i < timed_keys_.size(); ++i) {
      const Key timer = timed_keys_[i];
      if (!table_.Erase(timer)) continue;
      keys.Append(WithoutTime(timer.bytes, timer.lane));
      times.push_back(due);
    }
  }
}

void TableTimers::PeekDue(Timestamp time, std::size_t limit, Keys& keys,
                          std::vector<Timestamp>& times) {
  keys.Clear();
  times.clear();
  for (const auto& [due, refs] : schedule_) {
    if (due > time || keys.size() == limit) return;
    for (const CellRef ref : std::span(refs).last(std::min(refs.size(), limit - keys.size()))) {
      if (!IsScheduled(ref, due)) continue;
      const Cell& cell = table_.cells().Get(ref);
      keys.Append(WithoutTime(cell.key(), KeyGroupLane(cell.key_group)));
      times.push_back(due);
    }
  }
}

}  // namespace weir::state
