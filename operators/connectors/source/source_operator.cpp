#include "operators/connectors/source/source_operator.h"

#include <algorithm>

#include "operators/connectors/source/rate_limiter.h"
#include "operators/connectors/source/source_options.h"
#include "operators/connectors/source/source_output.h"
#include "operators/connectors/source/split_log.h"
#include "operators/connectors/source/waiting_splits.h"

namespace weir::operators {
namespace {

constexpr Instant kAtOnce = Instant::min();
/// How often a split that had nothing is asked again.
constexpr Duration kPollInterval = Millis(10);
/// Gives subtasks that wake together the time to say so, before one's watermark passes the rest.
constexpr Duration kWakingPause = Millis(50);
/// Ends a slice early if its rows turn out to be far larger than those before.
constexpr std::size_t kMaxSliceBytes = std::size_t{4} << 20;

Timestamp SaturatingSubtract(Timestamp time, Millis amount) {
  return time < kMinTimestamp + amount.count() ? kMinTimestamp : time - amount.count();
}

struct Plan {
  SourceBlueprint source;
  SourceOptions options;
};

class SourceOperator final : public Operator {
 public:
  explicit SourceOperator(std::shared_ptr<const Plan> plan)
      : plan_(std::move(plan)),
        time_(plan_->options.event_time.value_or(SourceOptions::EventTime{})) {}

  void Open(Context& context) override {
    context_ = &context;
    source_ = plan_->source.create(context);
    output_.emplace(plan_->options, plan_->source.position_name, context);
    last_had_splits_ = context.clock().Now();
    if (plan_->options.rows_per_second) limiter_.emplace(last_had_splits_);
    SplitLog::ForEach(context.TakeRestored(SplitLog::kStateName),
                      [this](const SplitLog::Entry& stored) { Resume(stored); });
    Discover();
  }

  bool HasWork() override {
    const Instant at = WakeAt();
    return at == kAtOnce || at <= context_->clock().Now();
  }

  Instant WakeAt() override {
    ExchangeSlowest();
    Instant readable = kNever;
    for (const Reader& reader : readers_) {
      readable = std::min(readable, ReadableAt(reader));
      if (readable == kAtOnce) break;
    }
    if (limiter_) readable = std::max(readable, limiter_->ReadyAt());
    return std::min(readable, source_->NextDiscovery());
  }

  std::size_t Work(std::size_t budget, Output& output) override {
    const Instant now = context_->clock().Now();
    if (now >= source_->NextDiscovery()) {
      const bool was_idle = idle_;
      Discover();
      if (was_idle && !idle_ && plan_->options.event_time && context_->subtask().parallelism > 1) {
        for (Reader& reader : readers_) reader.retry_at = now + kWakingPause;
      }
      // The task announces the end of idleness between slices, and it must precede the rows.
      if (was_idle) return 0;
    }
    if (plan_->options.event_time) {
      waiting_.PeekAtOne([this](Split& split) { return FloorOf(split); });
    }
    if (limiter_) budget = limiter_->Allow(budget, now);
    const std::size_t rows =
        plan_->source.interleaved ? ReadTogether(budget, now) : ReadInTurn(budget, now);
    if (limiter_) limiter_->Spend(rows);
    output_->Flush(output);
    UpdateWatermark();
    return rows;
  }

  Timestamp OutputWatermark(Timestamp /*input*/) override {
    return IsExhausted() ? kMaxTimestamp : watermark_;
  }
  bool IsIdle() override { return idle_ && !IsExhausted(); }
  bool IsExhausted() override { return readers_.empty() && source_->NextDiscovery() == kNever; }

  // Waiting splits are left out: nothing was read from them, and a restore discovers them again.
  void TakeSnapshot(Snapshot& snapshot) override {
    SplitLog all = ended_;
    for (const Reader& reader : readers_) Record(reader, all);
    snapshot.Put(SplitLog::kStateName, all.ToState());
    source_->TakeSnapshot(snapshot);
  }
  void Commit(Epoch epoch) override { source_->Commit(epoch); }

 private:
  struct Reader {
    std::unique_ptr<Split> split;  // Null once it has ended.
    Timestamp watermark = kMinTimestamp;
    Instant retry_at = kAtOnce;
    Duration asked_in_vain{};
  };

  static void Record(const Reader& reader, SplitLog& log) {
    log.Append({reader.split->lane(), reader.watermark, reader.split->Position()});
  }

  void Resume(SplitLog::Entry stored) {
    if (context_->watermarks_reset() || !plan_->options.event_time) {
      stored.watermark = kMinTimestamp;
    }
    highest_watermark_ = std::max(highest_watermark_, stored.watermark);
    if (auto split = source_->Resume(stored.position)) {
      readers_.push_back({std::move(split), stored.watermark});
    } else {
      ended_.Append(stored);
    }
  }

  void Discover() {
    for (auto& split : source_->Discover()) waiting_.Push(std::move(split));
    last_discovery_ = context_->clock().Now();
    // Without a share there are no new splits, and the old ones keep their pace.
    if (limiter_ && source_->Share() > 0) {
      limiter_->SetRate(*plan_->options.rows_per_second * source_->Share());
    }
    ReplaceEnded();
    UpdateWatermark();
  }

  /// Afterwards there are readers if there are splits.
  void ReplaceEnded() {
    std::erase_if(readers_, [](const Reader& reader) { return !reader.split; });
    // Under max-drift a split that waited would be the slowest, and pause all others for ever.
    const bool all_at_once = plan_->source.interleaved || time_.max_drift;
    while (!waiting_.empty() && (all_at_once || readers_.empty())) {
      readers_.push_back({waiting_.Pop()});
    }
  }

  Timestamp WatermarkAfter(Timestamp time) const {
    return SaturatingSubtract(time, time_.max_out_of_orderness + Millis(1));
  }

  /// The watermark that the split's first row will set, which no row within the bound is behind.
  Timestamp FloorOf(Split& split) const {
    SplitRows rows = split.Peek();
    const bool is_whole = rows.next == SplitRows::Next::kEnd;
    const std::optional<Timestamp> first = output_->FirstTime(std::move(rows));
    return first ? WatermarkAfter(*first) : is_whole ? kMaxTimestamp : kMinTimestamp;
  }

  Instant ReadableAt(const Reader& reader) const {
    const bool paused =
        time_.max_drift && SaturatingSubtract(reader.watermark, *time_.max_drift) > job_slowest_;
    return paused ? kNever : reader.retry_at;
  }

  std::size_t ReadTogether(std::size_t budget, Instant now) {
    const auto readable = [&](const Reader& reader) { return ReadableAt(reader) <= now; };
    const auto count = static_cast<std::size_t>(std::ranges::count_if(readers_, readable));
    if (count == 0) return 0;
    const std::size_t share = std::max<std::size_t>(budget / count, 1);
    std::size_t rows = 0;
    for (std::size_t i = 0; i < readers_.size() && rows < budget; ++i) {
      Reader& reader = readers_[turn_++ % readers_.size()];
      if (readable(reader)) rows += Read(reader, share, now);
    }
    ReplaceEnded();
    return rows;
  }

  std::size_t ReadInTurn(std::size_t budget, Instant now) {
    const auto readable = [&](const Reader& reader) { return ReadableAt(reader) <= now; };
    std::size_t rows = 0;
    while (rows < budget && output_->size_bytes() < kMaxSliceBytes) {
      const auto reader = std::ranges::find_if(readers_, readable);
      if (reader == readers_.end()) break;
      const std::size_t read = Read(*reader, budget - rows, now);
      ReplaceEnded();
      if (read == 0) break;  // Work that gives no rows takes time too.
      rows += read;
    }
    return rows;
  }

  std::size_t Read(Reader& reader, std::size_t max_rows, Instant now) {
    SplitRows rows = reader.split->Read(max_rows);
    const std::size_t count = rows.size + rows.bad.size();
    const SplitRows::Next next = rows.next;
    const Timestamp latest = output_->Add(*reader.split, std::move(rows));
    reader.watermark = std::max(reader.watermark, WatermarkAfter(latest));
    highest_watermark_ = std::max(highest_watermark_, reader.watermark);

    // Counting polls instead of elapsed time keeps backpressure from passing for idleness.
    const bool delayed = next == SplitRows::Next::kDelayed;
    if (count > 0 || delayed) {
      reader.asked_in_vain = {};
    } else if (reader.retry_at != kAtOnce) {
      reader.asked_in_vain += kPollInterval;
    }
    reader.retry_at = next == SplitRows::Next::kWait || delayed ? now + kPollInterval : kAtOnce;
    if (next == SplitRows::Next::kEnd) {
      Record(reader, ended_);
      reader.split.reset();
      last_had_splits_ = now;
    }
    return count;
  }

  void UpdateWatermark() {
    own_slowest_ = source_->IsSearching() ? kMinTimestamp : waiting_.floor();
    for (const Reader& reader : readers_) {
      if (time_.idle_timeout && reader.asked_in_vain >= *time_.idle_timeout) continue;
      own_slowest_ = std::min(own_slowest_, reader.watermark);
    }
    const bool expects_split = readers_.empty() && time_.idle_timeout &&
                               last_discovery_ - last_had_splits_ < *time_.idle_timeout;
    idle_ = own_slowest_ == kMaxTimestamp && !expects_split;
    watermark_ = std::max(watermark_, std::min(own_slowest_, highest_watermark_));
    ExchangeSlowest();
  }

  void ExchangeSlowest() {
    if (!time_.max_drift) return;
    job_slowest_ = std::min(own_slowest_, context_->ExchangeSlowestWatermark(own_slowest_));
  }

  std::shared_ptr<const Plan> plan_;  // Shared by the subtasks, which may outlive the Blueprint.
  SourceOptions::EventTime time_;
  Context* context_ = nullptr;
  std::unique_ptr<Source> source_;
  std::optional<SourceOutput> output_;
  std::optional<RateLimiter> limiter_;

  WaitingSplits waiting_;
  std::vector<Reader> readers_;
  SplitLog ended_;
  std::size_t turn_ = 0;

  Timestamp watermark_ = kMinTimestamp;
  Timestamp highest_watermark_ = kMinTimestamp;  // Of any split, ended or not.
  Timestamp own_slowest_ = kMinTimestamp;        // kMaxTimestamp if no split is active.
  Timestamp job_slowest_ = kMinTimestamp;
  bool idle_ = false;
  Instant last_had_splits_;
  Instant last_discovery_;
};

}  // namespace

void AllowSourceOptions(const Setting& options, std::initializer_list<std::string_view> own) {
  std::vector<std::string_view> names = {"fields", "event-time", "rate", "on-error"};
  for (const std::string_view name : own) names.push_back(name);
  options.AllowOnly(names);
}

Blueprint DefineSource(const Definition& definition, SourceBlueprint source) {
  SourceOptions options = SourceOptions::Parse(definition.options, source.schema);
  const auto plan = std::make_shared<const Plan>(Plan{std::move(source), std::move(options)});
  const bool bounded = plan->source.bounded;
  return {.output = StreamType{plan->options.schema, plan->options.event_time.has_value(), bounded},
          .side_name = "errors",
          .side_output = {SourceOutput::ErrorSchema(), false, bounded},
          .states = {SplitLog::Spec(plan->source.signature)},
          .create = [plan] { return std::make_unique<SourceOperator>(plan); }};
}

}  // namespace weir::operators
