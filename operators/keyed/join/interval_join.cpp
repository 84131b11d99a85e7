#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "operators/keyed/join/join_buffer.h"
#include "operators/keyed/join/key_columns.h"
#include "operators/keyed/keyed.h"
#include "operators/keyed/time_range.h"

namespace weir::operators {
namespace {

constexpr std::size_t kLeft = 0;
constexpr std::size_t kRight = 1;
/// The most stored rows that one slice looks at.
constexpr std::size_t kMaxExamined = 8192;
/// About half the rows that a search looks at are outside its interval, and make no output.
constexpr std::size_t kExaminedPerEmitted = 2;

struct SidePlan {
  JoinBuffer::Shape shape;
  std::vector<std::size_t> key;
  /// Timers, used as a set: the rows whose search is under way, at their event time.
  StateSpec searches;
};

/// A row is stored and searches the other side's rows in one step, so each pair is found once: by
/// whichever of its rows comes second.
///
/// A search that is too long for its slice is noted in keyed state, and goes on as Work. That comes
/// before further input and before expiry, so the rows that it searches do not change meanwhile.
class IntervalJoin final : public Operator {
 public:
  explicit IntervalJoin(std::array<SidePlan, 2> plans) : plans_(std::move(plans)) {}

  void Open(Context& context) override {
    context_ = &context;
    late_rows_ = &context.Metric("numLateRecordsDropped");
    for (const std::size_t side : {kLeft, kRight}) {
      buffers_[side] = std::make_unique<JoinBuffer>(plans_[side].shape, context);
      searches_[side] = &context.GetTimers(plans_[side].searches.name);
    }
  }

  Progress Process(const Slice& slice, Output& output) override {
    const std::size_t side = slice.input;
    CheckRange(slice.rows.times());
    limit_.bytes = kExaminedPerEmitted * slice.output_budget_bytes;
    const Batch rows = Admit(side, slice.rows);
    std::size_t taken = slice.rows.size();
    if (!rows.empty()) {
      const auto& matches = buffers_[1 - side]->Search(SeekersOf(side, rows), {}, limit_);
      Emit(side, rows, matches, output);
      const std::size_t stored = std::max<std::size_t>(matches.finished, 1);
      const JoinBuffer::Place place = buffers_[side]->Add(keys_, rows.Slice(0, stored));
      if (matches.finished == 0) Suspend(side, place, matches.rest, rows.times()[0]);
      if (stored < rows.size()) taken = admitted_[stored];
    }
    late_.erase(std::ranges::lower_bound(late_, taken), late_.end());
    late_rows_->Add(late_.size());
    if (!late_.empty()) EmitAside(output, side, slice.rows.Take(late_));
    return {taken};
  }

  void FetchAhead(std::size_t input, const Batch& queued) override {
    CheckRange(queued.times());
    const Batch rows = Admit(input, queued);
    const JoinBuffer::Seekers seekers = SeekersOf(input, rows);
    buffers_[input]->FetchForAdd(seekers.keys, seekers.times);
    buffers_[1 - input]->FetchForSearch(seekers, {kMaxExamined, kMaxFetchedBytes});
  }

  bool HasWork() override {
    return FirstSearch() != kMaxTimestamp || buffers_[kLeft]->HasExpired(context_->watermark()) ||
           buffers_[kRight]->HasExpired(context_->watermark());
  }

  std::size_t Work(std::size_t budget, Output& output) override {
    for (const std::size_t side : {kLeft, kRight}) {
      if (searches_[side]->First() != kMaxTimestamp) return Resume(side, budget, output);
    }
    const Timestamp watermark = context_->watermark();
    const std::size_t side = buffers_[kLeft]->HasExpired(watermark) ? kLeft : kRight;
    return buffers_[side]->Expire(watermark, budget);
  }

  // A pair has the later of its rows' times, and the row that found it was not late.
  Timestamp OutputWatermark(Timestamp input) override {
    const Timestamp first = FirstSearch();
    return first == kMaxTimestamp ? input : std::min(input, first - 1);
  }

 private:
  static constexpr std::size_t kMaxFetchedBytes = std::size_t{4} << 20;

  Timestamp FirstSearch() {
    return std::min(searches_[kLeft]->First(), searches_[kRight]->First());
  }

  /// The rows that can have a partner. Sets `admitted_` and `late_` to positions in `rows`.
  Batch Admit(std::size_t side, const Batch& rows) {
    const Timestamp highest = context_->highest_watermark();
    std::vector<const Column*> nullable;
    for (const std::size_t field : plans_[side].key) {
      if (rows.column(field).may_have_nulls()) nullable.push_back(&rows.column(field));
    }
    admitted_.clear();
    late_.clear();
    for (std::uint32_t row = 0; row < rows.size(); ++row) {
      const Timestamp time = rows.times()[row];
      if (time <= highest && time <= context_->WatermarkOf(rows.lanes()[row])) {
        late_.push_back(row);
      } else if (std::ranges::none_of(nullable, [&](const Column* c) { return c->IsNull(row); })) {
        admitted_.push_back(row);
      }
    }
    return admitted_.size() == rows.size() ? rows : rows.Take(admitted_);
  }

  /// Sets `keys_`. It borrows from `rows`.
  JoinBuffer::Seekers SeekersOf(std::size_t side, const Batch& rows) {
    AssignKeys(keys_, rows, plans_[side].key);
    sizes_.resize(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      sizes_[row] = buffers_[side]->codec().SizeOf(rows, row);
    }
    return {keys_, rows.times(), sizes_};
  }

  void Emit(std::size_t side, const Batch& rows, const JoinBuffer::Matches& matches,
            Output& output) const {
    if (matches.records.empty()) return;
    const Batch seekers = rows.Take(matches.seekers);
    std::vector<Column> columns = buffers_[1 - side]->codec().Decode(matches.records);
    columns.insert(side == kLeft ? columns.begin() : columns.end(), seekers.columns().begin(),
                   seekers.columns().end());
    BufferBuilder times;
    auto* time = times.Extend<Timestamp>(seekers.size());
    for (std::size_t i = 0; i < seekers.size(); ++i) {
      time[i] = std::max(seekers.times()[i], RowCodec::TimeOf(matches.records[i]));
    }
    output.Emit({std::move(columns), seekers.lanes_buffer(), times.Finish()});
  }

  /// Notes that the row at `own`, whose key is the first of `keys_`, has searched up to `rest`.
  void Suspend(std::size_t side, JoinBuffer::Place own, JoinBuffer::Place rest, Timestamp time) {
    Keys search;
    search.Append(keys_[0]);
    for (const std::int64_t number : {own.bucket, own.position, rest.bucket, rest.position}) {
      Keys longer;
      longer.Append(search[0], number);
      search = std::move(longer);
    }
    searches_[side]->Add(search, {&time, 1});
  }

  std::size_t Resume(std::size_t side, std::size_t budget, Output& output) {
    Keys search;
    std::vector<Timestamp> times;
    searches_[side]->PopDue(searches_[side]->First(), 1, search, times);
    const std::size_t key_fields = plans_[side].key.size();
    const auto number = [&](std::size_t i) { return search[0].Prefix(key_fields + i).LastInt(); };
    const JoinBuffer::Place own{number(1), number(2)};
    const Batch row = buffers_[side]->Get(search[0].Prefix(key_fields), own);
    const auto& matches = buffers_[1 - side]->Search(SeekersOf(side, row), {number(3), number(4)},
                                                     {budget, limit_.bytes});
    Emit(side, row, matches, output);
    if (matches.finished == 0) Suspend(side, own, matches.rest, times[0]);
    return matches.examined;
  }

  const std::array<SidePlan, 2> plans_;
  Context* context_ = nullptr;
  Counter* late_rows_ = nullptr;
  std::array<std::unique_ptr<JoinBuffer>, 2> buffers_;
  std::array<Timers*, 2> searches_{};
  JoinBuffer::Limit limit_{kMaxExamined, 64 << 10};  // As of the last slice of input.

  std::vector<std::uint32_t> admitted_;
  std::vector<std::uint32_t> late_;
  Keys keys_;
  std::vector<std::size_t> sizes_;
};

std::array<Millis, 2> ParseBetween(const Setting& between) {
  const auto bounds = between.AsList();
  if (bounds.size() != 2) {
    between.Fail("expected the least and the most of right's time minus left's, as [-1 h, 0 s]");
  }
  const std::array parsed = {bounds[0].AsMillis(Millis::min()), bounds[1].AsMillis(Millis::min())};
  if (parsed[0] > parsed[1]) {
    between.Fail(fmt::format("'{}' is after '{}', so nothing could match; give the lesser first",
                             bounds[0].text, bounds[1].text));
  }
  return parsed;
}

}  // namespace

Blueprint DefineIntervalJoin(const Definition& definition) {
  const Setting& options = definition.options;
  options.AllowOnly({"between"});
  if (definition.inputs.size() != 2 || definition.right_key_by.empty()) {
    options.Fail(fmt::format("'{}' needs 'left' and 'right'", definition.id));
  }
  const auto [lower, upper] = ParseBetween(options.Require("between"));
  const StreamType& left = definition.inputs[kLeft];
  const StreamType& right = definition.inputs[kRight];
  std::array<SidePlan, 2> plans = {
      SidePlan{{"left", left.schema, -upper.count(), -lower.count()}, definition.key_by},
      SidePlan{{"right", right.schema, lower.count(), upper.count()}, definition.right_key_by}};

  Blueprint blueprint{.output = StreamType{left.schema, true, left.bounded && right.bounded}};
  for (const Field& field : right.schema) {
    AddOutputField(blueprint.output->schema, {"right_" + field.name, field.type}, options);
  }
  for (const std::size_t side : {kLeft, kRight}) {
    SidePlan& plan = plans[side];
    const StreamType& input = definition.inputs[side];
    if (!input.has_event_time) {
      options.Fail(
          fmt::format("the {} input of '{}' has no event time: give its source 'event-time'",
                      plan.shape.name, definition.id));
    }
    const KeyBy key_by({.id = definition.id, .inputs = {input}, .key_by = plan.key});
    plan.searches = key_by.State(plan.shape.name + ".searches", StateKind::kTimers,
                                 {{"bucket.start", Type::kTimestamp},
                                  {"bucket.position", Type::kBigInt},
                                  {"next.start", Type::kTimestamp},
                                  {"next.position", Type::kBigInt}});
    std::vector<StateSpec> states = plan.shape.States(key_by);
    states.push_back(plan.searches);
    for (StateSpec& state : states) {
      state.signature = fmt::format("between {} ms and {} ms{}{}", lower.count(), upper.count(),
                                    state.signature.empty() ? "" : ", ", state.signature);
      blueprint.states.push_back(std::move(state));
    }
    blueprint.AddSideOutput({"late-" + plan.shape.name, input});
  }
  blueprint.create = [plans] { return std::make_unique<IntervalJoin>(plans); };
  return blueprint;
}

}  // namespace weir::operators
