#include <algorithm>

#include "operators/keyed/window/window_operator.h"

namespace weir::operators {
namespace {

void Extend(char* slice, std::int64_t rows, Timestamp first, Timestamp last) {
  const std::int64_t before = kSliceRows.Get(slice);
  kSliceRows.Set(slice, before + rows);
  kSliceFirst.Set(slice, before == 0 ? first : std::min(first, kSliceFirst.Get(slice)));
  kSliceLast.Set(slice, before == 0 ? last : std::max(last, kSliceLast.Get(slice)));
}

/// Session windows, without a list of each key's sessions.
///
/// Time is cut into slices one gap long, so the rows of a slice share a session, and a session's
/// slices are consecutive. Each slice has one timer, a gap after its last row. It then either
/// reaches the next slice's first row and moves into that slice, or ends its session. So a row
/// costs one record however many sessions are open.
class SessionWindow final : public WindowOperator {
 public:
  SessionWindow(WindowPlan plan, Timestamp gap) : WindowOperator(std::move(plan)), gap_(gap) {}

 private:
  /// When a session that ends with a row at `time` fires.
  Timestamp DueAfter(Timestamp time) const { return time + gap_ - 1; }

  bool Reaches(Timestamp time, const char* slice) const {
    return kSliceRows.Get(slice) > 0 && time + gap_ >= kSliceFirst.Get(slice);
  }

  Timestamp SliceStart(Timestamp time) const override { return FloorTo(time, gap_); }

  void AppendSlices(Key timer, Timestamp /*time*/, Keys& slices) const override {
    slices.Append(timer);
    slices.Append(timer.Prefix(key_by().size()), timer.LastInt() + gap_);
  }

  void FetchValues(const Keys& due, RecordSpan pairs, std::size_t budget) override {
    accumulators().FetchForAbsorb({due, pairs, 2});
    std::vector<char*> slices;
    for (std::size_t i = 0; i < due.size(); ++i) slices.push_back(pairs[2 * i]);
    accumulators().FetchForResults({due, slices}, budget);
  }

  void Place(const Batch& rows, std::span<const Timestamp> times,
             std::span<Timestamp> slices) override {
    const Timestamp highest = HighestWatermark();
    bool any_overdue = false;
    for (std::size_t row = 0; row < times.size(); ++row) {
      const Timestamp due = DueAfter(times[row]);
      const bool overdue = due <= highest && due <= WatermarkOf(rows.lanes()[row]);
      slices[row] = overdue ? kLate : FloorTo(times[row], gap_);
      any_overdue |= overdue;
    }
    if (any_overdue) Rescue(rows, times, slices);
  }

  /// A row whose own session would have fired still counts if it reaches an open one. All that is
  /// left of such a session has moved into the slice just after the watermark or the one before.
  /// Earlier rows of the batch count too, so this plays the batch through on copies of the records.
  void Rescue(const Batch& rows, std::span<const Timestamp> times, std::span<Timestamp> slices) {
    owners_.Assign(key_by().ColumnsOf(rows), rows.lanes());
    slice_keys_.Clear();
    for (std::size_t row = 0; row < times.size(); ++row) {
      const Key owner = owners_[row];
      if (slices[row] != kLate) {
        slice_keys_.Append(owner, slices[row]);
        continue;
      }
      const Timestamp current = FloorTo(WatermarkOf(owner.lane) + 1, gap_);
      slice_keys_.Append(owner, current - gap_);
      slice_keys_.Append(owner, current);
    }
    const RecordSpan copies = records().Load(slice_keys_);
    for (std::size_t row = 0, next = 0; row < times.size(); ++row) {
      std::size_t chosen = next++;
      if (slices[row] == kLate) {
        ++next;
        if (!Reaches(times[row], copies[chosen]) && !Reaches(times[row], copies[++chosen]))
          continue;
        slices[row] = slice_keys_[chosen].LastInt();
      }
      Extend(copies[chosen], 1, times[row], times[row]);
    }
  }

  void Enter(const Keys& keys, RecordSpan opened, std::span<const Timestamp> times) override {
    for (std::size_t row = 0; row < opened.size(); ++row) {
      if (kSliceRows.Get(opened[row]) == 0) SetTimer(keys[row], DueAfter(times[row]));
      Extend(opened[row], 1, times[row], times[row]);
    }
  }

  /// What becomes of the slices in one round of firing.
  struct Outcome {
    Keys moved_keys;
    std::vector<char*> moved;
    Keys target_keys;
    std::vector<char*> targets;
    Keys ended_keys;
    std::vector<char*> ended;
    std::vector<Timestamp> starts;
    std::vector<Timestamp> ends;
  };

  std::size_t Fire(Timestamp watermark, std::size_t limit) override {
    timers().PopDue(watermark, limit, due_, due_times_);
    slice_keys_.Clear();
    for (std::size_t i = 0; i < due_.size(); ++i) AppendSlices(due_[i], due_times_[i], slice_keys_);
    const Outcome outcome = Decide(records().Load(slice_keys_), watermark);
    accumulators().Absorb(outcome.target_keys, outcome.targets, outcome.moved);
    Report({outcome.ended_keys, outcome.ended}, outcome.starts, outcome.ends);
    // A target may itself have moved or ended, so erasing comes last.
    records().Store(outcome.target_keys, outcome.targets);
    records().state().Erase(outcome.moved_keys);
    Drop(outcome.ended_keys, outcome.ended);
    return due_.size();
  }

  /// `pairs` holds each due slice and the one after it. A key's slices come in order of time.
  Outcome Decide(RecordSpan pairs, Timestamp watermark) {
    Outcome outcome;
    for (std::size_t i = 0; i < due_.size(); ++i) {
      char* slice = pairs[2 * i];
      char* next = pairs[2 * i + 1];
      const Timestamp first = kSliceFirst.Get(slice);
      const Timestamp last = kSliceLast.Get(slice);
      if (DueAfter(last) > watermark) {  // It has had later rows since its timer was set.
        SetTimer(due_[i], DueAfter(last));
      } else if (Reaches(last, next)) {
        Extend(next, kSliceRows.Get(slice), first, last);
        outcome.moved_keys.Append(due_[i]);
        outcome.moved.push_back(slice);
        outcome.target_keys.Append(slice_keys_[2 * i + 1]);
        outcome.targets.push_back(next);
      } else {
        outcome.ended_keys.Append(due_[i]);
        outcome.ended.push_back(slice);
        outcome.starts.push_back(first);
        outcome.ends.push_back(last + gap_);
      }
    }
    return outcome;
  }

  const Timestamp gap_;
  Keys owners_;
  Keys slice_keys_;
  Keys due_;
  std::vector<Timestamp> due_times_;
};

}  // namespace

std::unique_ptr<Operator> MakeSessionWindow(WindowPlan plan, Millis gap) {
  return std::make_unique<SessionWindow>(std::move(plan), gap.count());
}

}  // namespace weir::operators
