#include <fmt/core.h>

#include "api/units.h"
#include "operators/keyed/keyed.h"
#include "operators/keyed/window/window_operator.h"

namespace weir::operators {
namespace {

/// Each result reads every slice of its window.
constexpr std::int64_t kMaxWindowsPerRow = 100'000;

struct Shape {
  Millis size{};   ///< For a session, the gap.
  Millis slide{};  ///< Zero for a session.

  bool is_session() const { return slide == Millis::zero(); }

  std::string Describe() const {
    if (is_session()) return "session " + FormatDuration(size);
    if (size == slide) return "tumble " + FormatDuration(size);
    return fmt::format("hop {} every {}", FormatDuration(size), FormatDuration(slide));
  }
};

Millis Length(const Setting& setting) { return setting.AsMillis(Millis(1)); }

Shape ParseShape(const Definition& definition) {
  const Setting* chosen = nullptr;
  for (const Setting& entry : definition.options.AsMap()) {
    if (entry.key != "tumble" && entry.key != "hop" && entry.key != "session") continue;
    if (chosen != nullptr) {
      entry.Fail(fmt::format("window '{}' already has '{}', and can be of only one kind",
                             definition.id, chosen->key));
    }
    chosen = &entry;
  }
  if (chosen == nullptr) {
    definition.options.Fail(
        fmt::format("window '{}' needs 'tumble', 'hop' or 'session'", definition.id));
  }
  if (chosen->key == "session") return {Length(*chosen)};
  if (chosen->key == "tumble") return {Length(*chosen), Length(*chosen)};
  chosen->AllowOnly({"size", "slide"});
  const Shape shape{Length(chosen->Require("size")), Length(chosen->Require("slide"))};
  if (shape.size > shape.slide * kMaxWindowsPerRow) {
    chosen->Fail(fmt::format("'size' may be at most {} times 'slide'", kMaxWindowsPerRow));
  }
  return shape;
}

bool UsesEventTime(const Definition& definition) {
  const Setting* time = definition.options.Find("time");
  if (time != nullptr && time->AsChoice({"event", "processing"}) == 1) return false;
  if (!definition.inputs[0].has_event_time) {
    definition.options.Fail(
        fmt::format("the input of window '{}' has no event time: give its source 'event-time', or "
                    "the window 'time: processing'",
                    definition.id));
  }
  return true;
}

}  // namespace

Blueprint DefineWindow(const Definition& definition) {
  const Setting& options = definition.options;
  options.AllowOnly({"aggregates", "tumble", "hop", "session", "time"});
  const StreamType& input = definition.inputs[0];
  const KeyBy key_by(definition);
  const Shape shape = ParseShape(definition);
  const bool event_time = UsesEventTime(definition);

  const Schema slice_key = {{"slice.start", Type::kTimestamp}};
  StateSpec slices =
      key_by.State("slices", StateKind::kKeyed, slice_key, {{"slice.rows", Type::kBigInt}});
  if (shape.is_session()) {
    slices.fields.push_back({"slice.first", Type::kTimestamp});
    slices.fields.push_back({"slice.last", Type::kTimestamp});
  }
  StateSpec timers = key_by.State(std::string(WindowPlan::kTimers), StateKind::kTimers,
                                  shape.is_session() ? slice_key : Schema());
  slices.signature = timers.signature =
      shape.Describe() + (event_time ? " in event time" : " in processing time");

  StreamType output{key_by.schema(), event_time, input.bounded};
  AddOutputField(output.schema, {"window_start", Type::kTimestamp}, options);
  AddOutputField(output.schema, {"window_end", Type::kTimestamp}, options);
  const WindowPlan plan{Aggregation(options.Require("aggregates"), input.schema, key_by,
                                    Aggregation::Results::kFinal, slices, output.schema),
                        event_time};

  Blueprint blueprint{.output = std::move(output),
                      .side_name = "late",
                      .side_output = input,
                      .states = plan.aggregation.States()};
  blueprint.states.push_back(std::move(timers));
  if (!event_time) blueprint.states.push_back(HighWaterMark::Spec(WindowPlan::kClock));
  blueprint.create = [plan, shape] {
    return shape.is_session() ? MakeSessionWindow(plan, shape.size)
                              : MakeHopWindow(plan, shape.size, shape.slide);
  };
  return blueprint;
}

}  // namespace weir::operators
