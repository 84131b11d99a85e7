#include "operators/keyed/aggregate/accumulators.h"

#include <algorithm>

namespace weir::operators {
namespace {

/// Short rows of a key with a long text can make a result far larger than their slice.
constexpr std::size_t kResultLimitBytes = 8 << 20;

}  // namespace

Accumulators::Accumulators(const Aggregation& aggregation, Context& context)
    : aggregation_(aggregation) {
  for (const Aggregate& aggregate : aggregation.aggregates) {
    accumulators_.push_back(aggregate.elements.empty()
                                ? MakeScalarAccumulator(aggregate, aggregation.record)
                                : MakeElementAccumulator(aggregate, aggregation.record, context));
  }
  if (aggregation.NeedsArrivals()) arrivals_.emplace(context, Aggregation::kArrivals);
}

std::vector<Column> Accumulators::ArgumentsOf(const Batch& rows) const {
  std::vector<Column> arguments;
  arguments.reserve(accumulators_.size());
  std::size_t size_bytes = 0;
  for (const Aggregate& aggregate : aggregation_.aggregates) {
    arguments.push_back(aggregate.argument ? aggregate.argument->Evaluate(rows) : Column());
    size_bytes += arguments.back().size_bytes();
    if (size_bytes > rows.size() * expression::kMaxComputedBytes) throw expression::TooMuchAtOnce();
  }
  return arguments;
}

std::int64_t Accumulators::Number(std::size_t rows) {
  if (!arrivals_) return 0;
  const std::int64_t last = arrivals_->value();
  arrivals_->RaiseTo(last + static_cast<std::int64_t>(rows));
  return last + 1;
}

void Accumulators::Add(const Batch& rows, const Keys& keys, RecordSpan opened, Records& records) {
  const std::vector<Column> arguments = ArgumentsOf(rows);
  const std::int64_t first_arrival = Number(rows.size());
  for (std::size_t i = 0; i < accumulators_.size(); ++i) {
    accumulators_[i]->Add({keys, opened, arguments[i], first_arrival});
  }
  records.Close(keys);  // While the arguments that they borrow from are alive.
}

Batch Accumulators::Run(const Batch& rows, const Keys& keys, RecordSpan opened, Records& records) {
  const std::vector<Column> arguments = ArgumentsOf(rows);
  for (std::size_t i = 0; i < accumulators_.size(); ++i) {
    opened = opened.first(
        accumulators_[i]->RowsThatFit({keys, opened, arguments[i]}, kResultLimitBytes));
  }
  const Batch taken = opened.size() == rows.size() ? rows : rows.Slice(0, opened.size());
  const std::int64_t first_arrival = Number(taken.size());
  std::vector<Column> columns = taken.columns();
  for (std::size_t i = 0; i < accumulators_.size(); ++i) {
    columns.push_back(accumulators_[i]->Run({keys, opened, arguments[i], first_arrival}));
  }
  records.Close(keys);
  return taken.WithColumns(std::move(columns));
}

void Accumulators::Absorb(const Keys& keys, RecordSpan into, RecordSpan from) {
  for (const auto& accumulator : accumulators_) accumulator->Absorb(keys, into, from);
}

void Accumulators::AppendResults(const Accumulator::Windows& windows,
                                 std::vector<Column>& columns) {
  for (const auto& accumulator : accumulators_) columns.push_back(accumulator->Results(windows));
}

bool Accumulators::HasElements() const {
  return std::ranges::any_of(aggregation_.aggregates, [](const Aggregate& aggregate) {
    return !aggregate.elements.empty();
  });
}

std::size_t Accumulators::ValuesToRead(RecordSpan parts) const {
  std::size_t values = 0;
  for (const auto& accumulator : accumulators_) values += accumulator->ValuesToRead(parts);
  return values;
}

void Accumulators::BeginGathering(Key key, RecordSpan parts) {
  for (const auto& accumulator : accumulators_) accumulator->BeginGathering(key, parts);
}

std::size_t Accumulators::Gather(std::size_t budget) {
  for (const auto& accumulator : accumulators_) {
    if (const std::size_t read = accumulator->Gather(budget); read > 0) return read;
  }
  return 0;
}

void Accumulators::Discard(const Keys& keys, RecordSpan records) {
  for (const auto& accumulator : accumulators_) accumulator->Discard(keys, records);
}

bool Accumulators::HasGarbage() {
  return std::ranges::any_of(accumulators_, &Accumulator::HasGarbage);
}

std::size_t Accumulators::CollectGarbage(std::size_t budget) {
  const auto found = std::ranges::find_if(accumulators_, &Accumulator::HasGarbage);
  return found == accumulators_.end() ? 0 : (*found)->CollectGarbage(budget);
}

void Accumulators::FetchForAdd(const Batch& rows, const Keys& keys, Records& records) {
  if (!records.state().FetchAhead(keys) || !HasElements()) return;
  const RecordSpan copies = records.Copy(keys);
  for (const auto& accumulator : accumulators_) accumulator->FetchForAdd(keys, copies, rows);
}

void Accumulators::FetchForAbsorb(const Accumulator::Windows& pairs) {
  for (const auto& accumulator : accumulators_) accumulator->FetchForAbsorb(pairs);
}

void Accumulators::FetchForResults(const Accumulator::Windows& windows, std::size_t budget) {
  for (const auto& accumulator : accumulators_) accumulator->FetchForResults(windows, budget);
}

void Accumulators::FetchForGarbage(std::size_t budget) {
  const auto found = std::ranges::find_if(accumulators_, &Accumulator::HasGarbage);
  if (found != accumulators_.end()) (*found)->FetchForGarbage(budget);
}

void Accumulators::Save(Snapshot& snapshot) const {
  if (arrivals_) arrivals_->Save(snapshot);
}

}  // namespace weir::operators
