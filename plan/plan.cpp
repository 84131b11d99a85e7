#include "plan/plan.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "api/error.h"
#include "common/config/keys.h"
#include "common/config/options/job_options.h"
#include "common/graph_codec.h"
#include "common/library/factories.h"
#include "common/library/library_store.h"
#include "operators/catalog.h"
#include "operators/expression/limits.h"
#include "plan/chains.h"
#include "plan/limits.h"

namespace weir::plan {
namespace {

using operators::KeyBy;
using operators::OperatorType;

constexpr std::size_t kMaxIdLength = 100;

const std::string& ReadId(const Setting& entry) {
  const Setting& id = entry.Require("id");
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  if (id.AsText().empty() || id.text.size() > kMaxIdLength ||
      !std::ranges::all_of(id.text, allowed)) {
    id.Fail(fmt::format("'{}' is not an id: use 1 to {} letters, digits, _ and -", id.text,
                        kMaxIdLength));
  }
  return id.text;
}

/// The entry without the keys that the planner reads.
Setting OptionsOf(const Setting& entry, const OperatorType& type) {
  static const std::vector<std::string> wiring_keys = {"input", "parallelism", "chain", "key-by",
                                                       "exchange"};
  Setting options = entry;
  std::erase_if(options.children, [&](const Setting& option) {
    if (type.key_by == KeyBy::kBothSides && (option.key == "left" || option.key == "right")) {
      return true;
    }
    return option.key == "id" || option.key == "type" ||
           (option.key == "table" && type.inputs == 2) ||
           std::ranges::count(wiring_keys, option.key) > 0;
  });
  // The operator would refuse these too, but knows only its own keys to suggest.
  for (const Setting& option : options.children) {
    const std::string hint = DidYouMean(option.key, wiring_keys);
    if (!hint.empty()) option.Fail("unknown key." + hint);
  }
  return options;
}

/// The exchange that the entry asks for, if any.
std::optional<proto::Exchange> ReadExchange(const Setting& entry, const OperatorType& type) {
  const Setting* key_by = entry.Find("key-by");
  const Setting* exchange = entry.Find("exchange");
  if (key_by != nullptr && exchange != nullptr)
    exchange->Fail("give 'key-by' or 'exchange', not both");
  if (key_by != nullptr && type.key_by == KeyBy::kForbidden) {
    key_by->Fail(fmt::format("a {} cannot be keyed", type.name));
  }
  if (key_by != nullptr) return proto::HASH;
  if (type.key_by == KeyBy::kRequired) entry.Fail(fmt::format("{} needs 'key-by'", type.name));
  if (exchange == nullptr) return std::nullopt;
  constexpr proto::Exchange kExchanges[] = {proto::FORWARD, proto::REBALANCE, proto::RESCALE,
                                            proto::BROADCAST};
  return kExchanges[exchange->AsChoice({"forward", "rebalance", "rescale", "broadcast"})];
}

void AddKeyBy(const Setting& key_by, proto::Input& input) {
  const Schema schema = FromProto(input.schema());
  if (key_by.AsList().empty()) key_by.Fail("name at least one field");
  if (key_by.AsList().size() > kMaxKeyFields) {
    key_by.Fail(fmt::format("a key has at most {} fields", kMaxKeyFields));
  }
  for (const Setting& name : key_by.AsList()) {
    const std::optional<std::size_t> index = FindField(schema, name.AsText());
    if (!index) {
      name.Fail(fmt::format("unknown field '{}'.{} The fields are {}", name.text,
                            DidYouMean(name.text, FieldNames(schema)), Describe(schema)));
    }
    if (std::ranges::count(input.key_by(), *index) > 0) {
      name.Fail(fmt::format("'{}' is listed twice", name.text));
    }
    input.add_key_by(static_cast<std::uint32_t>(*index));
  }
}

/// Equal keys of the two sides must have equal encodings, to meet in one subtask and one record.
void RequireMatchingKeys(const Setting& right_key_by, const proto::OperatorNode& node) {
  const auto key_of = [&](int side) {
    const Schema schema = FromProto(node.inputs(side).schema());
    Schema key;
    for (const std::uint32_t position : node.inputs(side).key_by()) key.push_back(schema[position]);
    return key;
  };
  const auto encoding = [](const Field& f) {
    return f.type == Type::kInt ? Type::kBigInt : f.type;
  };
  if (std::ranges::equal(key_of(0), key_of(1), {}, encoding, encoding)) return;
  right_key_by.Fail(fmt::format("the keys need the same types, but left's is {} and right's is {}",
                                Describe(key_of(0)), Describe(key_of(1))));
}

/// Adds the descriptor's operators to a graph in order, so each sees only those above it.
class Planner {
 public:
  Planner(const Setting& operators, const config::Configuration& config, const Registry& libraries)
      : entries_(operators.AsList()),
        libraries_(libraries),
        config_(AsSetting(config)),
        defaults_{static_cast<std::uint32_t>(config.Get(config::kDefaultParallelism)),
                  config.Get(config::kOperatorChaining)} {
    if (operators.kind != Setting::Kind::kList || entries_.empty()) {
      operators.Fail("expected a list of operators, each starting with '- id:'");
    }
    if (entries_.size() > kMaxOperators) {
      operators.Fail(fmt::format("a job has at most {} operators", kMaxOperators));
    }
    graph_.set_name(config.Find(config::kPipelineName).value_or(""));
    graph_.set_max_parallelism(static_cast<std::uint32_t>(config.Get(config::kMaxParallelism)));
    graph_.mutable_config()->insert(config.entries().begin(), config.entries().end());
  }

  proto::JobGraph Plan() && {
    const expression::CompileBudget budget;
    for (const Setting& entry : entries_) AddId(entry);
    for (const Setting& entry : entries_) Add(Named(entry));
    FormChains(placements_, graph_);
    for (int i = 0; i < graph_.operators_size(); ++i) size_.AddTasks(Named(entries_[i]), graph_, i);
    return std::move(graph_);
  }

 private:
  /// So that messages about the whole entry name the operator.
  static Setting Named(Setting entry) {
    entry.key = ReadId(entry);
    return entry;
  }

  void AddId(const Setting& entry) {
    const std::string& id = ReadId(entry);
    if (const std::size_t earlier = IndexOf(id); earlier < ids_.size()) {
      entry.Require("id").Fail(
          fmt::format("'{}' is already the id on line {}", id, entries_[earlier].line));
    }
    ids_.push_back(id);
  }

  std::size_t IndexOf(std::string_view id) const {
    return std::ranges::find(ids_, id) - ids_.begin();
  }

  void Add(const Setting& entry) {
    const OperatorType type = operators::FindType(entry.Require("type"), libraries_);
    RequireFewFields(entry);
    placements_.push_back(ReadPlacement(entry));
    proto::OperatorNode& node = *graph_.add_operators();
    node.set_id(entry.key);
    node.set_type(std::string(type.name));
    *node.mutable_options() = ToProto(OptionsOf(entry, type));
    AddInputs(entry, type, node);

    // Through the message, so that what is checked here is what the TaskManagers will define.
    Definition definition = FromProto(node);
    if (type.define == nullptr) definition.config = config_;
    Blueprint blueprint = operators::Define(type.name, definition, libraries_);
    if (blueprint.output) RequireFewFields(entry, blueprint.output->schema);
    for (const StateSpec& state : blueprint.states) {
      size_.AddFields(entry, state.key.size() + state.fields.size());
      *node.add_states() = ToProto(state);
    }
    blueprints_.push_back(std::move(blueprint));
  }

  Placement ReadPlacement(const Setting& entry) const {
    Placement placement = defaults_;
    if (const Setting* own = entry.Find("parallelism")) {
      placement.parallelism = static_cast<std::uint32_t>(own->AsInt(1, kMaxKeyGroups));
    }
    if (const Setting* chain = entry.Find("chain")) placement.may_chain &= chain->AsBool();
    if (placement.parallelism > graph_.max_parallelism()) {
      entry.Fail(fmt::format("parallelism {} is above the job's max-parallelism, {}",
                             placement.parallelism, graph_.max_parallelism()));
    }
    return placement;
  }

  void AddInputs(const Setting& entry, const OperatorType& type, proto::OperatorNode& node) {
    if (type.key_by == KeyBy::kBothSides) return AddSides(entry, node);
    const std::optional<proto::Exchange> exchange = ReadExchange(entry, type);
    const Setting* names = entry.Find("input");
    if (type.inputs == 0) {
      if (names != nullptr || exchange) entry.Fail("a source takes no 'input' or 'exchange'");
      return;
    }
    *node.add_inputs() = Connect(names != nullptr ? *names : NameOfOperatorAbove(entry), exchange);
    if (exchange == proto::HASH) AddKeyBy(entry.Require("key-by"), *node.mutable_inputs(0));
    if (type.inputs == 2) *node.add_inputs() = Connect(entry.Require("table"), proto::BROADCAST);
  }

  void AddSides(const Setting& entry, proto::OperatorNode& node) {
    for (const char* key : {"input", "key-by", "exchange", "table"}) {
      if (const Setting* stray = entry.Find(key)) {
        stray->Fail("this operator takes 'left' and 'right' instead, each {input, key-by}");
      }
    }
    for (const char* name : {"left", "right"}) {
      const Setting& side = entry.Require(name);
      side.AllowOnly({"input", "key-by"});
      proto::Input& input = *node.add_inputs() = Connect(side.Require("input"), proto::HASH);
      AddKeyBy(side.Require("key-by"), input);
    }
    RequireMatchingKeys(entry.Require("right").Require("key-by"), node);
  }

  Setting NameOfOperatorAbove(const Setting& entry) const {
    if (blueprints_.empty()) entry.Fail("the first operator must be a source");
    return {.key = entry.key,
            .text = ids_[blueprints_.size() - 1],
            .file = entry.file,
            .line = entry.line};
  }

  proto::Input Connect(const Setting& names, std::optional<proto::Exchange> exchange) {
    if (names.AsList().empty()) names.Fail("name at least one operator");
    const Setting& first = names.AsList().front();
    StreamType merged = StreamOf(Resolve(first));
    proto::Input input;
    for (const Setting& name : names.AsList()) {
      proto::Upstream& upstream = *input.add_upstreams() = Resolve(name);
      upstream.set_exchange(ChooseExchange(name, upstream, exchange));
      if (std::ranges::count(names.AsList(), name.text, &Setting::text) > 1) {
        name.Fail(fmt::format("'{}' is listed twice", name.text));
      }
      const StreamType stream = StreamOf(upstream);
      size_.AddFields(name, stream.schema.size());
      if (stream.schema != merged.schema) {
        name.Fail(fmt::format("a union needs equal fields, but '{}' has {} and '{}' has {}",
                              first.text, Describe(merged.schema), name.text,
                              Describe(stream.schema)));
      }
      merged.has_event_time &= stream.has_event_time;
      merged.bounded &= stream.bounded;
    }
    *input.mutable_schema() = ToProto(merged.schema);
    input.set_has_event_time(merged.has_event_time);
    input.set_bounded(merged.bounded);
    return input;
  }

  /// `name` is `ID` or `ID.side`.
  proto::Upstream Resolve(const Setting& name) const {
    const std::string id = name.AsText().substr(0, name.text.find('.'));
    const std::size_t index = IndexOf(id);
    if (index == ids_.size()) {
      name.Fail(fmt::format("there is no operator '{}'.{}", id, DidYouMean(id, ids_)));
    }
    if (index >= blueprints_.size()) {
      name.Fail(fmt::format("'{}' must come above '{}', which reads it; a job cannot have a cycle",
                            id, ids_[blueprints_.size()]));
    }
    const bool wants_side = id != name.text;
    std::vector<std::string> sides;
    for (const SideOutput& side : blueprints_[index].SideOutputs()) {
      sides.push_back(id + "." + side.name);
    }
    const auto side = std::ranges::find(sides, name.text);
    if (wants_side && side == sides.end()) {
      name.Fail(fmt::format(
          "there is no '{}': {}", name.text,
          sides.empty() ? "that operator has no side output"
                        : fmt::format("the side output is '{}'", fmt::join(sides, "' or '"))));
    }
    if (!wants_side && !blueprints_[index].output) {
      name.Fail(fmt::format("'{}' is a sink, and emits nothing; name another 'input'", id));
    }
    proto::Upstream upstream;
    upstream.set_operator_index(static_cast<std::uint32_t>(index));
    upstream.set_side_output(wants_side ? side - sides.begin() + 1 : 0);
    return upstream;
  }

  StreamType StreamOf(const proto::Upstream& upstream) const {
    const Blueprint& blueprint = blueprints_[upstream.operator_index()];
    const std::uint32_t side = upstream.side_output();
    return side > 0 ? blueprint.SideOutputs()[side - 1].type : *blueprint.output;
  }

  proto::Exchange ChooseExchange(const Setting& name, const proto::Upstream& upstream,
                                 std::optional<proto::Exchange> wanted) const {
    const std::uint32_t from = placements_[upstream.operator_index()].parallelism;
    const std::uint32_t to = placements_.back().parallelism;
    if (wanted == proto::FORWARD && from != to) {
      name.Fail(fmt::format(
          "'exchange: forward' needs equal parallelism, but '{}' has {} and '{}' has {}", name.text,
          from, ids_[blueprints_.size()], to));
    }
    return wanted.value_or(from == to ? proto::FORWARD : proto::REBALANCE);
  }

  std::span<const Setting> entries_;
  const Registry& libraries_;
  Setting config_;
  Placement defaults_;
  std::vector<std::string> ids_;       // Of all entries.
  std::vector<Placement> placements_;  // Up to the operator being added.
  std::vector<Blueprint> blueprints_;  // Of those above it.
  proto::JobGraph graph_;
  JobSize size_;
};

Registry LoadLibraries(const Descriptor& descriptor, LibraryStore* store) {
  Registry registry;
  for (const LibraryEntry& library : descriptor.libraries()) {
    if (library.sha256.empty() || store == nullptr) {
      library.place.Fail(
          "a JobManager takes no path here; PUT the file to /libraries/<its SHA-256>, and name it "
          "as {name, sha256}");
    }
    try {
      store->Load(library.name, library.sha256, registry);
    } catch (const UsageError& error) {
      library.place.Fail(error.what());
    }
  }
  return registry;
}

}  // namespace

proto::JobGraph Plan(const Descriptor& descriptor, const config::Configuration& cluster,
                     LibraryStore* store) {
  const Registry libraries = LoadLibraries(descriptor, store);
  const config::Configuration config = config::FromEntries(descriptor.config().entries(), cluster);
  try {
    config::RequireSupported(config);
    FindStateBackend(config, libraries);
    FindOptionsFactory(config, libraries);
  } catch (const UsageError& error) {
    throw UsageError(descriptor.root().file + ": " + error.what());
  }
  proto::JobGraph graph = Planner(descriptor.root().Require("operators"), config, libraries).Plan();
  for (const LibraryEntry& library : descriptor.libraries()) {
    proto::Library& added = *graph.add_libraries();
    added.set_name(library.name);
    added.set_sha256(library.sha256);
  }
  return graph;
}

}  // namespace weir::plan
