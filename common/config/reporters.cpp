#include "common/config/reporters.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "api/error.h"
#include "common/config/declaration.h"
#include "common/config/values.h"

namespace weir::config {
namespace {

using enum ValueType;
using enum Scope;

constexpr std::string_view kPrefix = "metrics.reporter.";

Section reporters{"Metrics"};

const Declaration& kClass = reporters.Add(
    {.key = "metrics.reporter.*.class",
     .scope = kDaemon,
     .description = "Under `NAME.factory.class` or `NAME.class`, Flink's "
                    "`PrometheusReporterFactory` or `PrometheusReporter` opens an endpoint on each "
                    "daemon. Any other reporter draws a warning in the daemon's log."});
const Declaration& kPort =
    reporters.Add({.key = "metrics.reporter.*.port",
                   .type = kPortRange,
                   .default_value = "9249",
                   .scope = kDaemon,
                   .description = "Each daemon takes the first of these ports that is free."});
const Declaration& kBindAddress = reporters.Add(
    {.key = "metrics.reporter.*.bind-address",
     .default_value = "127.0.0.1",
     .scope = kDaemon,
     .description = "The interface that the endpoint listens on. Beyond loopback it needs "
                    "[a token](security.md)."});
const Declaration& kFilter =
    reporters.Add({.key = "metrics.reporter.*.filterLabelValueCharacters",
                   .type = kBool,
                   .default_value = "true",
                   .scope = kDaemon,
                   .description = "In label values, all but `[a-zA-Z0-9:_]` becomes `_`."});
const Declaration& kExcludes =
    reporters.Add({.key = "metrics.reporter.*.scope.variables.excludes",
                   .scope = kDaemon,
                   .description = "Labels to leave out, as `task_attempt_id;task_attempt_num`."});
const Declaration& kAdditional = reporters.Add(
    {.key = "metrics.reporter.*.scope.variables.additional*",
     .scope = kDaemon,
     .description = "Labels to add, as `cluster:a,zone:b` or as keys below this one."});
const Declaration& kEnabled = reporters.Add(
    {.key = "metrics.reporters",
     .scope = kDaemon,
     .description = "The names of the reporters to start, separated by `,`. By default, all."});

std::string Trim(absl::string_view text) { return std::string(absl::StripAsciiWhitespace(text)); }

std::set<std::string> List(const std::string& text, const char* separators) {
  std::set<std::string> items;
  for (const auto item :
       absl::StrSplit(text, absl::ByAnyChar(separators), absl::SkipWhitespace())) {
    items.insert(Trim(item));
  }
  return items;
}

std::string KeyOf(const Declaration& option, const std::string& reporter) {
  const std::string_view suffix = option.key.substr(kPrefix.size() + 1);
  return fmt::format("{}{}{}", kPrefix, reporter, suffix.substr(0, suffix.find('*')));
}

std::string ValueOf(const Configuration& configuration, const std::string& key,
                    std::string_view otherwise = {}) {
  const auto found = configuration.entries().find(key);
  return found == configuration.entries().end() ? std::string(otherwise) : found->second;
}

std::map<std::string, std::string> AdditionalLabels(const Configuration& configuration,
                                                    const std::string& key) {
  std::map<std::string, std::string> labels;
  for (const std::string& item : List(ValueOf(configuration, key), ",")) {
    const std::pair<std::string, std::string> pair = absl::StrSplit(item, absl::MaxSplits(':', 1));
    labels[Trim(pair.first)] = Trim(pair.second);
  }
  for (const auto& [below, value] : configuration.entries()) {
    if (below.starts_with(key + '.')) labels[below.substr(key.size() + 1)] = value;
  }
  for (const auto& [name, value] : labels) {
    const bool plain = std::ranges::all_of(
        name, [](unsigned char c) { return absl::ascii_isalnum(c) || c == '_'; });
    if (!plain || !absl::ascii_isalpha(name[0]) || name == "le" || value.empty()) {
      throw UsageError(fmt::format(
          "{}: '{}' must have a value, and be a letter and then letters, digits or _ (but not le)",
          key, name));
    }
  }
  return labels;
}

Reporter Read(const Configuration& configuration, const std::string& name) {
  const auto get = [&](const Declaration& option) {
    return ValueOf(configuration, KeyOf(option, name), option.default_value);
  };
  return {.name = name,
          .class_name = ValueOf(configuration, KeyOf(kClass, name + ".factory"), get(kClass)),
          .bind_address = get(kBindAddress),
          .ports = ParsePortRange(get(kPort)),
          .filter_label_values = get(kFilter) == "true",
          .excluded_labels = List(get(kExcludes), ";,<>"),
          .additional_labels = AdditionalLabels(configuration, KeyOf(kAdditional, name))};
}

}  // namespace

std::vector<Reporter> Reporters(const Configuration& configuration) {
  const auto enabled = List(ValueOf(configuration, std::string(kEnabled.key)), ",;");
  std::set<std::string> names;
  for (const auto& [key, value] : configuration.entries()) {
    if (!key.starts_with(kPrefix) || !key.ends_with(".class")) continue;
    names.insert(key.substr(kPrefix.size(), key.find('.', kPrefix.size()) - kPrefix.size()));
  }
  std::vector<Reporter> reporters;
  for (const std::string& name : names) {
    if (enabled.empty() || enabled.contains(name)) reporters.push_back(Read(configuration, name));
  }
  return reporters;
}

const Section& ReporterSection() { return reporters; }

}  // namespace weir::config
