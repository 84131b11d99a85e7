#include "common/config/environment.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "api/error.h"
#include "common/byte_order_mark.h"
#include "common/config/keys.h"
#include "common/variable.h"

namespace weir::config {
namespace {

/// Replaces `$NAME` and `${NAME}`, as `envsubst` does. Where that would put nothing, this refuses.
void ExpandVariables(Entry& entry) {
  std::string& text = entry.value;
  for (std::size_t at = 0; (at = text.find('$', at)) != text.npos;) {
    const bool braced = text[at + 1] == '{';
    const std::size_t first = at + (braced ? 2 : 1);
    std::size_t end = first;
    while (absl::ascii_isalnum(text[end]) || text[end] == '_') ++end;
    if (end == first || absl::ascii_isdigit(text[first]) || (braced && text[end] != '}')) {
      ++at;
      continue;
    }
    const std::string name = text.substr(first, end - first);
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) {
      throw UsageError(
          fmt::format("{}: the value of '{}' names {} that is not set", entry.place, entry.key,
                      IsSecret(entry.key) ? "a variable" : "a variable, " + name + ","));
    }
    text.replace(at, end + (braced ? 1 : 0) - at, value);
    at += std::string_view(value).size();
  }
}

}  // namespace

std::vector<Entry> ReadEnvironment() {
  std::vector<Entry> entries;
  for (const auto& [variable, key] :
       {std::pair{"JOB_MANAGER_RPC_ADDRESS", "jobmanager.rpc.address"},
        std::pair{"TASK_MANAGER_NUMBER_OF_TASK_SLOTS", "taskmanager.numberOfTaskSlots"}}) {
    if (std::string value = FromEnvironment({variable}); !value.empty()) {
      entries.push_back({key, std::move(value), variable});
    }
  }
  int number = 0;
  const std::string properties(WithoutByteOrderMark(FromEnvironment({"FLINK_PROPERTIES"})));
  for (absl::string_view line : absl::StrSplit(properties, '\n')) {
    std::string place = fmt::format("FLINK_PROPERTIES:{}", ++number);
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line.front() == '#') continue;
    const std::size_t colon = line.find(':');
    if (colon == 0 || colon >= line.size() - 1) {
      throw UsageError(place + ": expected 'key: value'. Keys do not nest here");
    }
    entries.push_back({std::string(absl::StripAsciiWhitespace(line.substr(0, colon))),
                       std::string(absl::StripAsciiWhitespace(line.substr(colon + 1))),
                       std::move(place)});
    ExpandVariables(entries.back());
  }
  return entries;
}

}  // namespace weir::config
