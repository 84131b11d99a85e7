#include "common/library/factories.h"

#include <fmt/format.h>

#include "api/error.h"
#include "common/config/declaration.h"
#include "common/config/options/checkpoint_options.h"

namespace weir {
namespace {

template <typename Factory>
Factory Require(const Registry::ByName<Factory>& factories, std::string_view key,
                const std::string& name, std::string_view advice) {
  if (const auto found = factories.find(name); found != factories.end()) return found->second;
  std::vector<std::string_view> names;
  for (const auto& entry : factories) names.push_back(entry.first);
  throw UsageError(fmt::format(
      "{}: '{}' is in none of the job's libraries. {}", key, name,
      names.empty() ? std::string(advice) : fmt::format("They have {}.", fmt::join(names, ", "))));
}

}  // namespace

Setting AsSetting(const config::Configuration& configuration) {
  Setting map{.kind = Setting::Kind::kMap, .file = "the job's configuration"};
  for (const auto& [key, value] : configuration.entries()) {
    map.children.push_back({.key = key, .text = value, .file = map.file});
  }
  return map;
}

RocksDbOptionsFactory FindOptionsFactory(const config::Configuration& configuration,
                                         const Registry& libraries) {
  // Of the backends, `rocksdb` and `forst` have these keys.
  const std::string prefix = "state.backend." + configuration.Get(config::kStateBackend);
  const auto name = configuration.entries().find(prefix + ".options-factory");
  if (name == configuration.entries().end() || config::FindDeclarations(name->first).empty()) {
    return nullptr;
  }
  return Require(libraries.options_factories(), name->first, name->second,
                 fmt::format("Weir cannot load a Java class; its settings may go in {0}.db-options "
                             "and {0}.column-family-options.",
                             prefix));
}

StateBackendFactory FindStateBackend(const config::Configuration& configuration,
                                     const Registry& libraries) {
  const std::string name = configuration.Get(config::kStateBackend);
  if (name.find('.') == name.npos) return nullptr;
  return Require(libraries.state_backends(), config::kStateBackend.declaration.key, name,
                 "Weir cannot load a Java class.");
}

}  // namespace weir
