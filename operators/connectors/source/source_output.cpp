#include "operators/connectors/source/source_output.h"

#include <algorithm>

#include "api/error.h"
#include "common/log.h"
#include "operators/connectors/utf8.h"

namespace weir::operators {

Schema SourceOutput::ErrorSchema() {
  return {{"origin", Type::kString},
          {"position", Type::kBigInt},
          {"raw", Type::kString},
          {"error", Type::kString}};
}

SourceOutput::SourceOutput(const SourceOptions& options, std::string position_name,
                           Context& context)
    : options_(options),
      position_name_(std::move(position_name)),
      skipped_(context.Metric("numRecordsInErrors")) {
  for (const Field& field : ErrorSchema()) errors_.emplace_back(field.type);
}

Timestamp SourceOutput::Add(const Split& split, SplitRows rows) {
  for (const BadRow& bad : rows.bad) Reject(bad, split.lane());
  empty_fields_.Watch(rows, options_.schema);
  if (rows.size == 0) return kMinTimestamp;
  return AddGood(split, Batch(std::move(rows.columns), RepeatLane(split.lane(), rows.size)), 0);
}

std::optional<Timestamp> SourceOutput::FirstTime(SplitRows rows) const {
  const Batch all(std::move(rows.columns), RepeatLane({}, rows.size));
  for (std::size_t row = 0; row < all.size(); ++row) {
    try {
      return Complete(all.Slice(row, 1)).times()[0];
    } catch (const PermanentError&) {
      continue;  // Add will report it.
    }
  }
  return std::nullopt;
}

// Expressions fail a batch at a time, so the rows at fault are found by halving.
Timestamp SourceOutput::AddGood(const Split& split, const Batch& rows, std::size_t first_row) {
  try {
    good_.push_back(Complete(rows));
    size_bytes_ += good_.back().size_bytes();
    Timestamp highest = kMinTimestamp;
    for (const Timestamp time : good_.back().times()) highest = std::max(highest, time);
    return highest;
  } catch (const PermanentError& error) {
    if (rows.size() == 1) {
      BadRow bad = split.Describe(first_row);
      bad.error = error.what();
      Reject(bad, split.lane());
      return kMinTimestamp;
    }
  }
  const std::size_t half = rows.size() / 2;
  const Timestamp front = AddGood(split, rows.Slice(0, half), first_row);
  return std::max(front, AddGood(split, rows.Slice(half, rows.size() - half), first_row + half));
}

Batch SourceOutput::Complete(Batch rows) const {
  std::size_t bytes_left = expression::kMaxComputedBytes;
  std::size_t size_bytes = 0;  // A field that is merely repeated is copied later.
  for (const expression::Expression& field : options_.computed) {
    std::vector<Column> columns = rows.columns();
    try {
      Column values = field.Evaluate(rows, bytes_left);
      size_bytes += values.size_bytes();
      if (size_bytes > expression::kMaxComputedBytes) throw expression::TooMuchAtOnce();
      columns.push_back(std::move(values));
    } catch (const PermanentError& error) {
      const std::string& name = options_.schema[columns.size()].name;
      throw PermanentError(fmt::format("field '{}': {}", name, error.what()));
    }
    rows = rows.WithColumns(std::move(columns));
  }
  if (!options_.event_time) return rows;
  const Column& times = rows.column(options_.event_time->field);
  if (std::ranges::count(times.validity(), 0) > 0) {
    const std::string& name = options_.schema[options_.event_time->field].name;
    throw PermanentError(fmt::format("field '{}': the event time is NULL", name));
  }
  return {rows.columns(), rows.lanes_buffer(), times.values_buffer()};
}

void SourceOutput::Reject(const BadRow& row, Lane lane) {
  const auto message = [&] {
    return ToUtf8(
        fmt::format("{}, {} {}: {}", row.origin, position_name_, row.position, row.error));
  };
  if (!options_.skip_bad_rows) throw PermanentError(message());
  if (skipped_.value() == 0) log::Warn("skipping bad rows, of which the first is {}", message());
  skipped_.Add(1);
  errors_[0].AppendString(ToUtf8(row.origin));
  errors_[1].AppendInt(row.position);
  errors_[2].AppendString(ToUtf8(row.raw));
  errors_[3].AppendString(ToUtf8(row.error));
  error_lanes_.AppendValue(lane);
  size_bytes_ += row.raw.size();
}

void SourceOutput::Flush(Output& output) {
  if (!good_.empty()) output.Emit(good_.size() == 1 ? std::move(good_[0]) : Batch::Concat(good_));
  good_.clear();
  size_bytes_ = 0;
  if (error_lanes_.size() == 0) return;
  std::vector<Column> columns;
  columns.reserve(errors_.size());
  for (ColumnBuilder& builder : errors_) columns.push_back(builder.Finish());
  output.EmitAside({std::move(columns), error_lanes_.Finish()});
}

}  // namespace weir::operators
