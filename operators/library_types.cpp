#include "operators/library_types.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/error.h"
#include "api/key_by.h"
#include "operators/connectors/source/source_operator.h"

namespace weir::operators {
namespace {

Definition OwnPartOf(const Definition& entry) {
  Definition own = entry;
  own.options.children.clear();
  if (const Setting* options = entry.options.Find("options")) {
    options->AsMap();
    own.options = *options;
  }
  if (const Setting* schema = entry.options.Find("schema")) {
    for (const Setting& field : schema->AsMap()) {
      const std::optional<Type> type = ParseType(field.AsText());
      if (!type) field.Fail(fmt::format("unknown type '{}'", field.text));
      AddOutputField(own.schema, {field.key, *type}, field);
    }
  }
  return own;
}

void RequireSchema(const Definition& entry, const Schema& written, const Schema& emitted) {
  if (written.empty() || written == emitted) return;
  entry.options.Require("schema").Fail(
      fmt::format("this type emits {}", emitted.empty() ? "nothing" : Describe(emitted)));
}

template <typename T>
void RequireDistinct(const Setting& place, std::string_view what, const std::vector<T>& things) {
  for (const T& thing : things) {
    if (!thing.name.empty() && std::ranges::count(things, thing.name, &T::name) == 1) continue;
    place.Fail(fmt::format("each {} needs a name of its own, unlike '{}'", what, thing.name));
  }
}

void RequireSound(const Definition& entry, const Blueprint& blueprint) {
  const Setting& place = entry.options;
  if (!blueprint.create) place.Fail("the library's Blueprint has no 'create'");
  if (blueprint.output) RequireDistinct(place, "field", blueprint.output->schema);
  RequireDistinct(place, "side output", blueprint.SideOutputs());
  RequireDistinct(place, "state", blueprint.states);
  for (const StateSpec& spec : blueprint.states) {
    RequireDistinct(place, "field of state", spec.fields);
    if (spec.kind != StateKind::kKeyed && spec.kind != StateKind::kTimers) continue;
    if (entry.key_by.empty() || spec.key_by_fields != entry.key_by.size()) {
      place.Fail(fmt::format("the key of state '{}' must start with the 'key-by'", spec.name));
    }
  }
}

Blueprint Define(const Registry::OperatorType& type, const Definition& entry) {
  if (type.define_source != nullptr) {
    AllowSourceOptions(entry.options, {"schema", "options"});
    const Definition own = OwnPartOf(entry);
    SourceBlueprint source = type.define_source(own);
    RequireSchema(entry, own.schema, source.schema);
    if (!source.create) entry.options.Fail("the library's SourceBlueprint has no 'create'");
    return DefineSource(entry, std::move(source));
  }
  entry.options.AllowOnly({"schema", "options"});
  const Definition own = OwnPartOf(entry);
  Blueprint blueprint = type.define(own);
  RequireSchema(entry, own.schema, blueprint.output.value_or(StreamType{}).schema);
  return blueprint;
}

}  // namespace

Blueprint DefineLibraryType(const Registry::OperatorType& type, const Definition& entry) {
  try {
    Blueprint blueprint = Define(type, entry);
    RequireSound(entry, blueprint);
    return blueprint;
  } catch (const std::exception& error) {
    // Setting::Fail has already said where.
    const bool placed = std::string_view(error.what()).starts_with(entry.options.file + ":");
    if (placed) throw UsageError(error.what());
    entry.options.Fail(error.what());
  } catch (...) {
    entry.options.Fail("the library threw something that is not a std::exception");
  }
}

}  // namespace weir::operators
