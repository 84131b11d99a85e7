#include <algorithm>

#include "operators/keyed/window/window_operator.h"

namespace weir::operators {
namespace {

/// Bounds the scratch memory of one round of firing.
constexpr std::size_t kMaxSlicesPerRound = 16384;

/// Tumbling and hopping windows.
///
/// Time is cut wherever a window starts or ends, which makes one slice per slide, or two if the
/// size is not a multiple of it. A new slice sets a timer for its first window that has not fired,
/// and a window that fires sets one for the next if they share a slice that has rows. Timers are a
/// set, so these chains merge into one per key.
class HopWindow final : public WindowOperator {
 public:
  HopWindow(WindowPlan plan, Timestamp size, Timestamp slide)
      : WindowOperator(std::move(plan)), size_(size), slide_(slide), cut_(size % slide) {
    for (Timestamp offset = 0; offset < size; offset += slide) {
      offsets_.push_back(offset);
      if (cut_ > 0 && offset + cut_ < size) offsets_.push_back(offset + cut_);
    }
  }

 private:
  struct TimeSlice {
    Timestamp start = 0;
    Timestamp end = 0;
    /// When its last window fires. Before `start` if it lies between windows.
    Timestamp last_due = 0;
  };

  TimeSlice SliceAt(Timestamp time) const {
    const Timestamp base = FloorTo(time, slide_);
    const Timestamp last_due = base + size_ - 1;
    if (time < base + cut_) return {base, base + cut_, last_due};
    return {base + cut_, base + slide_, last_due};
  }

  Timestamp SliceStart(Timestamp time) const override { return SliceAt(time).start; }

  void AppendSlices(Key timer, Timestamp time, Keys& slices) const override {
    for (const Timestamp offset : offsets_) slices.Append(timer, time + 1 - size_ + offset);
  }

  void FetchValues(const Keys& due, RecordSpan slices, std::size_t budget) override {
    accumulators().FetchForResults({due, slices, offsets_.size()}, budget);
  }

  void Place(const Batch& rows, std::span<const Timestamp> times,
             std::span<Timestamp> slices) override {
    const Timestamp highest = HighestWatermark();
    TimeSlice slice;
    for (std::size_t row = 0; row < times.size(); ++row) {
      // Neighbours mostly share a slice, which saves the division.
      if (times[row] < slice.start || times[row] >= slice.end) slice = SliceAt(times[row]);
      if (slice.last_due < slice.start) {
        slices[row] = kNowhere;
      } else if (slice.last_due <= highest && slice.last_due <= WatermarkOf(rows.lanes()[row])) {
        slices[row] = kLate;
      } else {
        slices[row] = slice.start;
      }
    }
  }

  void Enter(const Keys& keys, RecordSpan opened, std::span<const Timestamp> times) override {
    const Timestamp highest = HighestWatermark();
    for (std::size_t row = 0; row < opened.size(); ++row) {
      const std::int64_t count = kSliceRows.Get(opened[row]);
      kSliceRows.Set(opened[row], count + 1);
      if (count > 0) continue;
      const Key key = keys[row];
      Timestamp after = times[row];
      if (after <= highest) after = std::max(after, WatermarkOf(key.lane) + 1);
      const Timestamp first_end = FloorTo(after - size_, slide_) + slide_ + size_;
      SetTimer(key.Prefix(key_by().size()), first_end - 1);
    }
  }

  std::size_t Fire(Timestamp watermark, std::size_t limit) override {
    if (gathering_) return Gather(limit);
    // Overlapping windows go one end at a time, since each decides whether the next one fires.
    const Timestamp until = size_ > slide_ ? timers().First() : watermark;
    const std::size_t most = std::max<std::size_t>(kMaxSlicesPerRound / offsets_.size(), 1);
    timers().PopDue(until, std::min(limit, most), due_, ends_);
    starts_.clear();
    for (Timestamp& end : ends_) starts_.push_back(++end - size_);
    const RecordSpan slices = ReadSlices();
    if (!accumulators().HasElements()) return Emit(slices);

    const Accumulator::Windows windows{due_, slices, offsets_.size()};
    std::size_t count = 0;
    std::size_t values = 0;
    for (; count < due_.size(); ++count) {
      const std::size_t more = accumulators().ValuesToRead(windows.PartsOf(count));
      if (values + more > kMaxValuesPerRound) break;
      values += more;
    }
    if (count == due_.size()) return std::max(Emit(slices), values);
    // A window that is being gathered keeps its timer, for snapshots and for the watermark.
    for (std::size_t i = count; i < due_.size(); ++i) SetTimer(due_[i], ends_[i] - 1);
    KeepFirst(std::max<std::size_t>(count, 1));
    if (count > 0) return std::max(Emit(ReadSlices()), values);
    accumulators().BeginGathering(due_[0], windows.PartsOf(0));
    gathering_ = true;
    return 1;
  }

  /// Due work comes before input, so the window's slices stay as they are until it is emitted.
  std::size_t Gather(std::size_t limit) {
    const std::size_t read = accumulators().Gather(std::min(limit, kMaxValuesPerRound));
    if (read > 0) return read;
    gathering_ = false;
    const Timestamp due = ends_[0] - 1;
    timers().Remove(due_, {&due, 1});
    return Emit(ReadSlices());
  }

  void KeepFirst(std::size_t windows) {
    Keys kept;
    for (std::size_t i = 0; i < windows; ++i) kept.Append(due_[i]);
    due_ = std::move(kept);
    starts_.resize(windows);
    ends_.resize(windows);
  }

  RecordSpan ReadSlices() {
    slice_keys_.Clear();
    for (std::size_t i = 0; i < due_.size(); ++i) {
      for (const Timestamp offset : offsets_) slice_keys_.Append(due_[i], starts_[i] + offset);
    }
    return records().Copy(slice_keys_);
  }

  std::size_t Emit(RecordSpan slices) {
    Report({due_, slices, offsets_.size()}, starts_, ends_);
    if (size_ > slide_) {
      Advance(slices);
    } else {
      Drop(slice_keys_, slices);
    }
    return due_.size();
  }

  /// Drops the slices that no later window covers, and goes on with the keys that have others.
  void Advance(RecordSpan slices) {
    spent_keys_.Clear();
    spent_.clear();
    for (std::size_t i = 0; i < due_.size(); ++i) {
      for (std::size_t part = 0; part < offsets_.size(); ++part) {
        const std::size_t at = i * offsets_.size() + part;
        if (kSliceRows.Get(slices[at]) == 0) continue;
        if (offsets_[part] >= slide_) {
          SetTimer(due_[i], ends_[i] + slide_ - 1);
          break;
        }
        spent_keys_.Append(slice_keys_[at]);
        spent_.push_back(slices[at]);
      }
    }
    Drop(spent_keys_, spent_);
  }

  const Timestamp size_;
  const Timestamp slide_;
  const Timestamp cut_;             // Where in a slide the windows end.
  std::vector<Timestamp> offsets_;  // Of a window's slices, from its start.

  bool gathering_ = false;  // The values of the one window in `due_`.
  Keys due_;
  std::vector<Timestamp> starts_;
  std::vector<Timestamp> ends_;
  Keys slice_keys_;
  Keys spent_keys_;
  std::vector<char*> spent_;
};

}  // namespace

std::unique_ptr<Operator> MakeHopWindow(WindowPlan plan, Millis size, Millis slide) {
  return std::make_unique<HopWindow>(std::move(plan), size.count(), slide.count());
}

}  // namespace weir::operators
