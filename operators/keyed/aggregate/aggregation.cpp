#include "operators/keyed/aggregate/aggregation.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "operators/keyed/aggregate/element_store.h"
#include "operators/keyed/high_water_mark.h"

namespace weir::operators {
namespace {

using expression::AggregateCall;
using enum Function;

/// Each has states of its own, which to RocksDB are column families.
constexpr std::size_t kMaxCollections = 256;

Function FindFunction(const AggregateCall& call, const Setting& source) {
  // In the order of Function.
  const std::vector<std::string> names = {"COUNT", "SUM",         "AVG",        "MIN",
                                          "MAX",   "FIRST_VALUE", "LAST_VALUE", "LISTAGG"};
  const auto found = std::ranges::find(names, call.name);
  if (found == names.end()) {
    source.Fail(fmt::format("unknown aggregate '{}'; expected one of {}.{}", call.name,
                            fmt::join(names, ", "), DidYouMean(call.name, names)));
  }
  const auto function = static_cast<Function>(found - names.begin());
  if (call.distinct && function != kCount) source.Fail("only COUNT takes DISTINCT");
  if (call.separator && function != kListAgg) source.Fail("only LISTAGG takes a separator");
  if (!call.argument && (function != kCount || call.distinct)) {
    source.Fail("'*' is allowed only in COUNT(*)");
  }
  return call.distinct ? kCountDistinct : function;
}

Type ResultType(Function function, const AggregateCall& call, const Setting& source) {
  if (function == kCount || function == kCountDistinct) return Type::kBigInt;
  const Type type = call.argument->type();
  const auto require = [&](bool fits, std::string_view wanted) {
    if (!fits) source.Fail(fmt::format("{} needs {}, not {}", call.name, wanted, TypeName(type)));
  };
  if (function == kListAgg) require(type == Type::kString, "a STRING");
  if (function == kSum || function == kAvg) {
    require(type == Type::kInt || type == Type::kBigInt || type == Type::kDouble, "a number");
  }
  return function == kAvg ? Type::kDouble : type;
}

std::vector<StateField> RecordFields(const Aggregate& aggregate, const std::string& meaning) {
  const auto field = [&](const char* suffix, Type type = Type::kBigInt) {
    return StateField{aggregate.name + suffix, type, meaning};
  };
  if (!aggregate.elements.empty()) return {field(""), field(".collection")};
  switch (aggregate.function) {
    case kCount:
      return {field("")};
    case kAvg:
      return {field(".sum", Type::kDouble), field(".count")};
    case kFirst:
    case kLast:
      return {field("", aggregate.type), field(".arrival")};
    default:
      return {field("", aggregate.type), field(".count")};
  }
}

Aggregate Parse(const Setting& source, const Schema& input, const KeyBy& key_by,
                Aggregation::Results results) {
  const AggregateCall call = AggregateCall::Parse(source, input);
  const Function function = FindFunction(call, source);
  Aggregate aggregate{.name = source.key,
                      .text = source.text,
                      .function = function,
                      .argument = call.argument,
                      .separator = call.separator.value_or(","),
                      .type = ResultType(function, call, source)};
  // A running LISTAGG emits its whole text with every row, so keeping it whole costs no more.
  if (call.distinct || (function == kListAgg && results == Aggregation::Results::kFinal)) {
    aggregate.elements =
        ElementStore::States(source.key, key_by, call.argument->type(), call.distinct);
  }
  aggregate.fields = RecordFields(aggregate, call.distinct ? "COUNT DISTINCT" : call.name);
  return aggregate;
}

}  // namespace

void Aggregate::RequireTextFits(std::size_t size_bytes) const {
  if (size_bytes <= expression::kMaxTextBytes) return;
  expression::ThrowTextTooLong(fmt::format("aggregate '{}': {}: ", name, text));
}

Aggregation::Aggregation(const Setting& entries, const Schema& input, KeyBy keyed_by,
                         Results results, StateSpec record_state, Schema& output)
    : key_by(std::move(keyed_by)), record(std::move(record_state)) {
  if (entries.AsMap().empty()) entries.Fail("expected at least one, such as {rows: COUNT(*)}");
  std::set<std::string> names;
  for (const StateField& field : record.fields) names.insert(field.name);
  std::size_t collections = 0;
  for (const Setting& entry : entries.AsMap()) {
    const Aggregate& aggregate = aggregates.emplace_back(Parse(entry, input, key_by, results));
    if (!aggregate.elements.empty() && ++collections > kMaxCollections) {
      entry.Fail(fmt::format("an operator has at most {} of COUNT(DISTINCT) and LISTAGG",
                             kMaxCollections));
    }
    AddOutputField(output, {aggregate.name, aggregate.type}, entry);
    for (const StateField& field : aggregate.fields) {
      if (!names.insert(field.name).second) {
        entry.Fail(fmt::format("the state already has a field '{}'; rename this", field.name));
      }
      record.fields.push_back(field);
    }
  }
}

bool Aggregation::NeedsArrivals() const {
  return std::ranges::any_of(aggregates, [](const Aggregate& aggregate) {
    return aggregate.function == kFirst || aggregate.function == kLast ||
           !aggregate.elements.empty();
  });
}

std::vector<StateSpec> Aggregation::States() const {
  std::vector<StateSpec> states = {record};
  for (const Aggregate& aggregate : aggregates) {
    states.insert(states.end(), aggregate.elements.begin(), aggregate.elements.end());
  }
  if (NeedsArrivals()) states.push_back(HighWaterMark::Spec(kArrivals));
  return states;
}

}  // namespace weir::operators
