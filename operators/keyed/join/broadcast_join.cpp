#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "api/key_by.h"
#include "operators/keyed/join/join_table.h"
#include "operators/keyed/join/key_columns.h"
#include "operators/keyed/keyed.h"

namespace weir::operators {
namespace {

constexpr std::size_t kTableInput = 1;
constexpr std::string_view kTableState = "table";
constexpr std::string_view kWaitingState = "waiting";
/// Short rows that match long ones can make a result far larger than their slice.
constexpr std::size_t kJoinedLimitBytes = 1 << 20;

struct JoinPlan {
  StreamType table;
  std::vector<std::size_t> stream_key;
  std::vector<std::size_t> table_key;
};

class BroadcastJoin final : public Operator {
 public:
  explicit BroadcastJoin(const JoinPlan& plan)
      : stream_key_(plan.stream_key),
        table_(plan.table.schema, plan.table_key),
        table_ready_(!plan.table.bounded) {}

  void Open(Context& context) override {
    for (const Batch& rows : context.TakeRestored(kTableState).rows) table_.Insert(rows);
    for (Batch& rows : context.TakeRestored(kWaitingState).rows) {
      if (!rows.empty()) waiting_.push_back(std::move(rows));
    }
  }

  Progress Process(const Slice& slice, Output& output) override {
    if (slice.input == kTableInput) {
      table_.Insert(slice.rows);
    } else if (table_ready_ && waiting_.empty()) {
      return {Join(slice.rows, output)};
    } else {
      Hold(slice.rows);
    }
    return {slice.rows.size()};
  }

  void OnInputEnd(std::size_t input) override { table_ready_ |= input == kTableInput; }

  bool HasWork() override { return table_ready_ && !waiting_.empty(); }

  std::size_t Work(std::size_t budget, Output& output) override {
    Batch& oldest = waiting_.front();
    const std::size_t done = Join(oldest.Slice(0, std::min(budget, oldest.size())), output);
    oldest = oldest.Slice(done, oldest.size() - done);
    if (oldest.empty()) waiting_.pop_front();
    return done;
  }

  Timestamp OutputWatermark(Timestamp input) override {
    if (waiting_.empty()) passed_watermark_ = input;
    return passed_watermark_;
  }

  void TakeSnapshot(Snapshot& snapshot) override {
    snapshot.Put(kTableState, {.rows = table_.Rows()});
    snapshot.Put(kWaitingState, {.rows = {waiting_.begin(), waiting_.end()}});
  }

 private:
  /// Emits the first rows, and returns how many.
  std::size_t Join(const Batch& rows, Output& output) {
    AssignKeys(keys_, rows, stream_key_);
    const std::vector<Column> matches = table_.Lookup(keys_, kJoinedLimitBytes);
    const Batch joined = rows.Slice(0, matches[0].size());
    std::vector<Column> columns = joined.columns();
    columns.insert(columns.end(), matches.begin(), matches.end());
    output.Emit(joined.WithColumns(std::move(columns)));
    return joined.size();
  }

  void Hold(const Batch& rows) {
    // A copy, because a slice would pin the whole frame that it is part of.
    std::vector<std::uint32_t> all(rows.size());
    std::iota(all.begin(), all.end(), 0);
    Batch newest = rows.Take(all);
    for (; !waiting_.empty() && ShouldMerge(waiting_.back(), newest); waiting_.pop_back()) {
      newest = Batch::Concat(std::vector{waiting_.back(), newest});
    }
    waiting_.push_back(std::move(newest));
  }

  const std::vector<std::size_t> stream_key_;
  JoinTable table_;
  bool table_ready_;
  std::deque<Batch> waiting_;
  Timestamp passed_watermark_ = kMinTimestamp;
  Keys keys_;
};

std::size_t RequireField(const Schema& schema, const std::string& name, std::string_view side,
                         const Setting& source) {
  const auto position = FindField(schema, name);
  if (!position) {
    source.Fail(fmt::format("the {} has no field '{}', only {}.{}", side, name, Describe(schema),
                            DidYouMean(name, FieldNames(schema))));
  }
  return *position;
}

/// Equal values of such types have equal keys.
bool CanMatch(Type a, Type b) {
  const auto widened = [](Type type) { return type == Type::kInt ? Type::kBigInt : type; };
  return widened(a) == widened(b);
}

JoinPlan ParseMatch(const Setting& match, const Schema& stream, const StreamType& table) {
  if (match.AsMap().empty()) match.Fail("expected at least one 'field: table_field'");
  JoinPlan plan{table};
  for (const Setting& pair : match.AsMap()) {
    const Field& left =
        stream[plan.stream_key.emplace_back(RequireField(stream, pair.key, "input", pair))];
    const Field& right = table.schema[plan.table_key.emplace_back(
        RequireField(table.schema, pair.AsText(), "table", pair))];
    if (!CanMatch(left.type, right.type)) {
      pair.Fail(fmt::format("'{}' is {}, but the table's '{}' is {}; CAST one of them first",
                            left.name, TypeName(left.type), right.name, TypeName(right.type)));
    }
  }
  return plan;
}

StateSpec RowState(std::string_view name, StateKind kind, const Schema& schema) {
  StateSpec spec{.name = std::string(name), .kind = kind};
  for (const Field& field : schema) spec.fields.push_back({field.name, field.type});
  return spec;
}

std::string Signature(const JoinPlan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.table_key.size());
  for (const std::size_t field : plan.table_key) names.push_back(plan.table.schema[field].name);
  std::ranges::sort(names);
  return fmt::format("newest by {}", fmt::join(names, ", "));
}

}  // namespace

Blueprint DefineBroadcastJoin(const Definition& definition) {
  const Setting& options = definition.options;
  options.AllowOnly({"match"});
  if (definition.inputs.size() <= kTableInput) {
    options.Fail(fmt::format("'{}' needs 'table'", definition.id));
  }
  const StreamType& stream = definition.inputs[0];
  const JoinPlan plan =
      ParseMatch(options.Require("match"), stream.schema, definition.inputs[kTableInput]);

  StreamType output = stream;
  for (const Field& field : plan.table.schema) {
    AddOutputField(output.schema, {"table_" + field.name, field.type}, options);
  }
  StateSpec table = RowState(kTableState, StateKind::kBroadcast, plan.table.schema);
  table.signature = Signature(plan);
  StateSpec waiting = RowState(kWaitingState, StateKind::kSplit, stream.schema);
  waiting.signature = stream.has_event_time ? "with event time" : "without event time";
  return {.output = std::move(output),
          .states = {std::move(table), std::move(waiting)},
          .create = [plan] { return std::make_unique<BroadcastJoin>(plan); }};
}

}  // namespace weir::operators
