#include <fmt/format.h>

#include "common/config/declaration.h"
#include "common/config/values.h"

namespace weir::config {
namespace {

constexpr std::string_view kIntroduction = R"(# Configuration

<!-- Generated from common/config by `weir config reference`. -->

Weir reads Flink's configuration files and keys. `weir config check FILE` shows how it reads yours.

## Files

The file is the one that `--conf` names, or else the one in `WEIR_CONF_DIR`, `FLINK_CONF_DIR` or the
installed `conf/`. It holds at most 1 MiB, and `${VAR}` is not expanded. Its name picks its syntax:

| Name | Syntax |
|---|---|
| `flink-conf.yaml`, `flink-conf.yml` | `key: value` lines, as in Flink 1. A line ends at its first `#`, indentation means nothing, quotes stay in the value, and the last duplicate wins. Each such surprise draws a warning. |
| Any other, such as `config.yaml` | YAML. Nested keys are joined with dots. A duplicate or a missing value is an error. |

A bad value is an error. An unknown key draws a warning with a suggestion. A current key beats its
old names. For a job, `-D` beats the descriptor's `config`, which beats the cluster's file. Keys
under a heading marked "daemon" are read once at start-up, and a job cannot change them.

| Type | Examples |
|---|---|
| duration | `500 ms`, `30s`, `10 min`, `1 h`, `7 d`, `PT1M30S`; a bare number is in ms |
| size | `32kb`, `1728m`, `4 gb`, in powers of 1024; a bare number is in bytes |
| ports | `8081`, `8081-8090`, `8081,8091` |

Memory is divided as in Flink, so 1728 mb gives 512 mb of managed and 128 mb of network memory.
These are limits: nothing is allocated ahead of use. The JVM's shares keep their default sizes and
serve as headroom.
)";

std::string Code(std::string_view list) {
  if (list.empty()) return {};
  return fmt::format("`{}`", fmt::join(Words(list), "`, `"));
}

std::string Values(const Declaration& option) {
  static constexpr std::string_view kNames[] = {"text", "boolean",  "integer", "integer",  "number",
                                                "size", "duration", "",        "list of ", "ports"};
  std::string text = std::string(kNames[static_cast<int>(option.type)]) + Code(option.choices);
  if (!option.min.empty()) text += fmt::format(" from {}", option.min);
  if (!option.max.empty()) text += fmt::format(" up to {}", option.max);
  return text;
}

std::string Row(const Declaration& option) {
  std::string initial =
      option.default_value.empty() ? "" : fmt::format("`{}`", option.default_value);
  if (!option.fallback_key.empty()) initial = fmt::format("as `{}`", option.fallback_key);
  std::string meaning(option.description);
  if (!option.old_keys.empty()) meaning += fmt::format(" Formerly {}.", Code(option.old_keys));
  return fmt::format("| `{}` | {} | {} | {} |\n", option.key, Values(option), initial, meaning);
}

std::string Table(const Section& section) {
  const Declaration& first = section.options.front();
  std::string text =
      fmt::format("\n## {}{}\n\n", section.title, first.scope == Scope::kDaemon ? " (daemon)" : "");
  text += "| Key | Values | Default | Meaning |\n|---|---|---|---|\n";
  for (const Declaration& option : section.options) text += Row(option);
  return text;
}

std::string KeysWith(Status status, const Section& section) {
  std::vector<std::string> keys;
  for (const Declaration& option : section.options) {
    if (option.status == status) keys.push_back(Code(option.key));
  }
  return fmt::format("{}", fmt::join(keys, ", "));
}

}  // namespace

std::string ReferencePage() {
  std::string page(kIntroduction);
  for (const Section* section : OptionSections()) page += Table(*section);

  page +=
      "\n## Not supported yet\n\n"
      "| Feature | Refused unless left at Flink's default | Draws a warning | Has no effect |\n"
      "|---|---|---|---|\n";
  for (const Section& section : UnsupportedSections()) {
    page +=
        fmt::format("| {} | {} | {} | {} |\n", section.title, KeysWith(Status::kRefused, section),
                    KeysWith(Status::kWarns, section), KeysWith(Status::kDormant, section));
  }

  page += "\n## Ignored\n\n| These configure | Keys |\n|---|---|\n";
  for (const IgnoredGroup& group : IgnoredGroups()) {
    page += fmt::format("| {} | {} |\n", group.reason, Code(group.keys));
  }
  return page;
}

}  // namespace weir::config
