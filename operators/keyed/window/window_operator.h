#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "operators/keyed/aggregate/accumulators.h"
#include "operators/keyed/time_range.h"

namespace weir::operators {

/// A checked `window`.
struct WindowPlan {
  static constexpr std::string_view kTimers = "timers";
  /// The HighWaterMark that keeps processing time from running backwards.
  static constexpr std::string_view kClock = "clock";

  /// Its record is keyed by the `key-by` fields and the start of a slice of time.
  Aggregation aggregation;
  bool event_time = true;
};

/// The fields that start a slice's record. Only a session has the last two.
inline constexpr Cell<std::int64_t> kSliceRows{0};
inline constexpr Cell<Timestamp> kSliceFirst{8};
inline constexpr Cell<Timestamp> kSliceLast{16};

/// What all windows share. A row is aggregated once, into the record of its key and time slice;
/// a subclass says which slice that is, and makes windows from slices when timers fire.
///
/// Every time and watermark that a subclass sees leaves room to add or subtract a few window
/// lengths. Processing time is treated as event time whose watermark is a millisecond ago.
class WindowOperator : public Operator {
 public:
  void Open(Context& context) final;
  Progress Process(const Slice& slice, Output& output) final;
  void OnInputEnd(std::size_t /*input*/) final { ended_ = true; }
  bool HasWork() final;
  std::size_t Work(std::size_t budget, Output& output) final;
  Instant WakeAt() final;
  Timestamp OutputWatermark(Timestamp input) final;
  void TakeSnapshot(Snapshot& snapshot) final;
  void FetchAhead(std::size_t input, const Batch& rows) final;
  void FetchAheadOfWork(std::size_t budget) final;

 protected:
  /// In place of a slice: every window of the row has fired, or it falls between windows.
  static constexpr Timestamp kLate = kMinTimestamp;
  static constexpr Timestamp kNowhere = kMinTimestamp + 1;

  explicit WindowOperator(WindowPlan plan) : plan_(std::move(plan)) {}

  /// Sets the start of each row's slice.
  virtual void Place(const Batch& rows, std::span<const Timestamp> times,
                     std::span<Timestamp> slices) = 0;
  /// Notes the rows in their slices' records, and calls SetTimer for each slice that is new.
  virtual void Enter(const Keys& keys, RecordSpan records, std::span<const Timestamp> times) = 0;
  /// Handles at least one and at most `limit` of the timers at or before `watermark`. Returns how
  /// many, or how many values it read for them if that is more.
  virtual std::size_t Fire(Timestamp watermark, std::size_t limit) = 0;

  /// For fetching ahead: where Place puts a row that is on time, the slices that Fire reads for one
  /// timer, and the values that it reads for `due` timers, which have those `slices`.
  virtual Timestamp SliceStart(Timestamp time) const = 0;
  virtual void AppendSlices(Key timer, Timestamp time, Keys& slices) const = 0;
  virtual void FetchValues(const Keys& due, RecordSpan slices, std::size_t budget) = 0;

  /// For use in Place and Enter.
  Timestamp HighestWatermark() const;
  Timestamp WatermarkOf(Lane lane) const;
  /// Takes effect when Enter or Fire returns.
  void SetTimer(Key key, Timestamp time);
  /// Emits the windows' results.
  void Report(const Accumulator::Windows& windows, std::span<const Timestamp> starts,
              std::span<const Timestamp> ends);
  /// Erases slices, with all that their records own.
  void Drop(const Keys& keys, RecordSpan slices);

  const KeyBy& key_by() const { return plan_.aggregation.key_by; }
  Records& records() { return *records_; }
  Accumulators& accumulators() { return *accumulators_; }
  Timers& timers() { return *timers_; }

 private:
  Buffer TimesOf(const Batch& rows);
  void Accumulate(const Batch& rows, const Buffer& times, Buffer slices);
  Timestamp FiringWatermark();
  void FlushTimers();

  const WindowPlan plan_;
  Context* context_ = nullptr;
  Timers* timers_ = nullptr;
  Counter* late_rows_ = nullptr;
  std::optional<Records> records_;
  std::optional<Accumulators> accumulators_;
  std::optional<HighWaterMark> processing_time_;
  bool ended_ = false;
  bool work_was_fetched_ = false;

  Keys keys_;
  Keys new_timer_keys_;
  std::vector<Timestamp> new_timer_times_;
  std::vector<Batch> results_;
};

/// Windows of `size` that start every `slide`. Timers are keyed by the `key-by` fields.
std::unique_ptr<Operator> MakeHopWindow(WindowPlan plan, Millis size, Millis slide);
/// Timers are keyed as the records are.
std::unique_ptr<Operator> MakeSessionWindow(WindowPlan plan, Millis gap);

}  // namespace weir::operators
