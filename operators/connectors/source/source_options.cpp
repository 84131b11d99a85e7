#include "operators/connectors/source/source_options.h"

#include <fmt/core.h>

#include <cmath>

#include "operators/expression/text.h"

namespace weir::operators {
namespace {

SourceOptions::EventTime ParseEventTime(const Setting& setting, const Schema& schema) {
  setting.AllowOnly({"field", "max-out-of-orderness", "idle-timeout", "max-drift"});
  const Setting& name = setting.Require("field");
  const auto field = FindField(schema, name.AsText());
  if (!field) {
    name.Fail(fmt::format("there is no field '{}' in {}.{}", name.AsText(), Describe(schema),
                          DidYouMean(name.AsText(), FieldNames(schema))));
  }
  if (const Type type = schema[*field].type; type != Type::kTimestamp) {
    name.Fail(fmt::format(
        "'{}' is {}, not TIMESTAMP; compute one under 'fields', as with TO_TIMESTAMP_LTZ(ms, 3)",
        name.AsText(), TypeName(type)));
  }
  SourceOptions::EventTime time{.field = *field};
  if (const Setting* bound = setting.Find("max-out-of-orderness")) {
    time.max_out_of_orderness = bound->AsMillis();
  }
  if (const Setting* idle = setting.Find("idle-timeout")) {
    time.idle_timeout = idle->AsDuration(Millis(1));
  }
  if (const Setting* drift = setting.Find("max-drift")) time.max_drift = drift->AsMillis();
  return time;
}

double ParseRate(const Setting& setting) {
  const auto rate = expression::ParseDouble(setting.AsText());
  if (!rate || !std::isfinite(*rate) || *rate <= 0) {
    setting.Fail(fmt::format("'{}' is not a positive number of rows a second", setting.AsText()));
  }
  return *rate;
}

}  // namespace

SourceOptions SourceOptions::Parse(const Setting& options, Schema read) {
  SourceOptions parsed{.schema = std::move(read)};
  if (const Setting* fields = options.Find("fields")) {
    for (const Setting& field : fields->AsMap()) {
      if (FindField(parsed.schema, field.key)) {
        field.Fail(fmt::format("the source already has a field '{}'", field.key));
      }
      parsed.computed.push_back(expression::Expression::Compile(field, parsed.schema));
      parsed.schema.push_back({field.key, parsed.computed.back().type()});
    }
  }
  if (const Setting* time = options.Find("event-time")) {
    parsed.event_time = ParseEventTime(*time, parsed.schema);
  }
  if (const Setting* rate = options.Find("rate")) parsed.rows_per_second = ParseRate(*rate);
  if (const Setting* on_error = options.Find("on-error")) {
    parsed.skip_bad_rows = on_error->AsChoice({"fail", "skip"}) == 1;
  }
  return parsed;
}

}  // namespace weir::operators
