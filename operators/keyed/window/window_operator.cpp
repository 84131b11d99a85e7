#include "operators/keyed/window/window_operator.h"

#include <algorithm>
#include <utility>

namespace weir::operators {
namespace {

constexpr Timestamp kWatermarkLimit = kTimeLimit + (Timestamp{1} << 48);
/// The wall clock may be set forward during a wait.
constexpr Millis kLongestWait = std::chrono::seconds(1);

Timestamp Bounded(Timestamp watermark) {
  return std::clamp(watermark, -kWatermarkLimit, kWatermarkLimit);
}

template <typename T>
Buffer ToBuffer(std::span<const T> values) {
  return Buffer::Copy({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

Buffer TakeTimes(const Buffer& times, RowIndices rows) {
  return Column::Fixed(Type::kTimestamp, times).Take(rows).values_buffer();
}

}  // namespace

void WindowOperator::Open(Context& context) {
  context_ = &context;
  timers_ = &context.GetTimers(WindowPlan::kTimers);
  late_rows_ = &context.Metric("numLateRecordsDropped");
  records_.emplace(context, plan_.aggregation.record);
  accumulators_.emplace(plan_.aggregation, context);
  if (!plan_.event_time) processing_time_.emplace(context, WindowPlan::kClock);
}

Progress WindowOperator::Process(const Slice& slice, Output& output) {
  const Batch& rows = slice.rows;
  const Buffer times = TimesOf(rows);
  BufferBuilder builder;
  Place(rows, times.as<Timestamp>(), {builder.Extend<Timestamp>(rows.size()), rows.size()});
  const Buffer slices = builder.Finish();
  const auto starts = slices.as<Timestamp>();
  if (std::ranges::none_of(starts, [](Timestamp start) { return start <= kNowhere; })) {
    Accumulate(rows, times, slices);
    return {rows.size()};
  }
  std::vector<std::uint32_t> kept;
  std::vector<std::uint32_t> late;
  for (std::uint32_t row = 0; row < starts.size(); ++row) {
    if (starts[row] != kNowhere) (starts[row] == kLate ? late : kept).push_back(row);
  }
  if (!kept.empty()) Accumulate(rows.Take(kept), TakeTimes(times, kept), TakeTimes(slices, kept));
  late_rows_->Add(late.size());
  if (!late.empty()) output.EmitAside(rows.Take(late));
  return {rows.size()};
}

Buffer WindowOperator::TimesOf(const Batch& rows) {
  if (plan_.event_time) {
    CheckRange(rows.times());
    return rows.times_buffer();
  }
  BufferBuilder times;
  std::fill_n(times.Extend<Timestamp>(rows.size()), rows.size(),
              processing_time_->RaiseTo(context_->clock().WallTime()));
  return times.Finish();
}

void WindowOperator::Accumulate(const Batch& rows, const Buffer& times, Buffer slices) {
  std::vector<Column> key = key_by().ColumnsOf(rows);
  key.push_back(Column::Fixed(Type::kTimestamp, std::move(slices)));
  keys_.Assign(key, rows.lanes());
  const RecordSpan opened = records_->Open(keys_);
  Enter(keys_, opened, times.as<Timestamp>());
  accumulators_->Add(rows, keys_, opened, *records_);
  FlushTimers();
}

void WindowOperator::FetchAhead(std::size_t /*input*/, const Batch& rows) {
  const Timestamp now = context_->clock().WallTime();
  BufferBuilder builder;
  auto* starts = builder.Extend<Timestamp>(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Timestamp time = plan_.event_time ? rows.times()[row] : now;
    starts[row] = SliceStart(std::clamp(time, -kTimeLimit, kTimeLimit));
  }
  std::vector<Column> key = key_by().ColumnsOf(rows);
  key.push_back(Column::Fixed(Type::kTimestamp, builder.Finish()));
  keys_.Assign(key, rows.lanes());
  accumulators_->FetchForAdd(rows, keys_, *records_);
}

void WindowOperator::FetchAheadOfWork(std::size_t budget) {
  constexpr std::size_t kMaxFetchedSlices = 16384;
  work_was_fetched_ = true;
  if (accumulators_->HasGarbage()) return accumulators_->FetchForGarbage(budget);
  Keys due;
  std::vector<Timestamp> times;
  timers_->PeekDue(FiringWatermark(), budget, due, times);
  Keys named;
  keys_.Clear();
  for (std::size_t i = 0; i < due.size() && keys_.size() < kMaxFetchedSlices; ++i) {
    named.Append(due[i]);
    AppendSlices(due[i], times[i], keys_);
  }
  if (records_->state().FetchAhead(keys_) && accumulators_->HasElements()) {
    FetchValues(named, records_->Copy(keys_), budget);
  }
}

Timestamp WindowOperator::HighestWatermark() const {
  return plan_.event_time ? Bounded(context_->highest_watermark()) : processing_time_->value() - 1;
}

Timestamp WindowOperator::WatermarkOf(Lane lane) const {
  return plan_.event_time ? Bounded(context_->WatermarkOf(lane)) : processing_time_->value() - 1;
}

Timestamp WindowOperator::FiringWatermark() {
  if (plan_.event_time) return Bounded(context_->watermark());
  return ended_ ? kWatermarkLimit : processing_time_->RaiseTo(context_->clock().WallTime()) - 1;
}

bool WindowOperator::HasWork() {
  return timers_->First() <= FiringWatermark() || accumulators_->HasGarbage();
}

std::size_t WindowOperator::Work(std::size_t budget, Output& output) {
  // A round sets timers for the next, whose state nobody has fetched.
  const bool one_round = std::exchange(work_was_fetched_, false);
  if (accumulators_->HasGarbage()) return accumulators_->CollectGarbage(budget);
  const Timestamp watermark = FiringWatermark();
  std::size_t done = 0;
  while (done < budget && timers_->First() <= watermark) {
    done += Fire(watermark, budget - done);
    FlushTimers();
    if (one_round) break;
  }
  if (!results_.empty()) output.Emit(results_.size() == 1 ? results_[0] : Batch::Concat(results_));
  results_.clear();
  return done;
}

Instant WindowOperator::WakeAt() {
  if (plan_.event_time || timers_->First() == kMaxTimestamp) return kNever;
  const Clock& clock = context_->clock();
  const Millis wait(timers_->First() + 1 - clock.WallTime());
  return clock.Now() + std::clamp(wait, Millis::zero(), kLongestWait);
}

Timestamp WindowOperator::OutputWatermark(Timestamp input) {
  const Timestamp first = timers_->First();
  return plan_.event_time && first != kMaxTimestamp ? std::min(input, first - 1) : input;
}

void WindowOperator::TakeSnapshot(Snapshot& snapshot) {
  accumulators_->Save(snapshot);
  if (processing_time_) processing_time_->Save(snapshot);
}

void WindowOperator::SetTimer(Key key, Timestamp time) {
  new_timer_keys_.Append(key);
  new_timer_times_.push_back(time);
}

void WindowOperator::FlushTimers() {
  if (new_timer_times_.empty()) return;
  timers_->Add(new_timer_keys_, new_timer_times_);
  new_timer_keys_.Clear();
  new_timer_times_.clear();
}

void WindowOperator::Report(const Accumulator::Windows& windows, std::span<const Timestamp> starts,
                            std::span<const Timestamp> ends) {
  if (ends.empty()) return;
  std::vector<Column> columns = key_by().ColumnsOf(windows.keys);
  columns.push_back(Column::Fixed(Type::kTimestamp, ToBuffer(starts)));
  columns.push_back(Column::Fixed(Type::kTimestamp, ToBuffer(ends)));
  accumulators_->AppendResults(windows, columns);
  BufferBuilder times;
  if (plan_.event_time) {
    std::ranges::transform(ends, times.Extend<Timestamp>(ends.size()),
                           [](Timestamp end) { return end - 1; });
  }
  results_.emplace_back(std::move(columns), ToBuffer(windows.keys.lanes()), times.Finish());
}

void WindowOperator::Drop(const Keys& keys, RecordSpan slices) {
  accumulators_->Discard(keys, slices);
  records_->state().Erase(keys);
}

}  // namespace weir::operators
