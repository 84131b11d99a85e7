#include "plan/parameters.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <set>

#include "api/error.h"

namespace weir::plan {
namespace {

class Filler {
 public:
  Filler(std::map<std::string, std::string> given, std::size_t max_bytes)
      : values_(std::move(given)), max_bytes_(max_bytes) {}

  void Declare(const Setting& parameter) {
    values_.try_emplace(parameter.key, Expand(parameter));
    mentioned_.insert(parameter.key);
  }

  void Fill(Setting& node) {
    if (node.kind == Setting::Kind::kText) node.text = Expand(node);
    for (Setting& child : node.children) Fill(child);
  }

  void RefuseStrays(const std::string& file) const {
    for (const auto& [name, value] : values_) {
      if (mentioned_.contains(name)) continue;
      throw UsageError(fmt::format("{}: --param {}: the job has no such parameter.{}", file, name,
                                   Suggest(name)));
    }
  }

 private:
  std::string Suggest(const std::string& name) const {
    return DidYouMean(name, std::vector(mentioned_.begin(), mentioned_.end()));
  }

  std::string Expand(const Setting& node) {
    std::string result;
    for (std::string_view rest = node.AsText(); !rest.empty();) {
      std::size_t taken = 1;
      if (rest.starts_with("$${")) {
        result += "${";
        taken = 3;
      } else if (rest.starts_with("${")) {
        const std::size_t end = rest.find('}');
        if (end == std::string_view::npos) node.Fail("'${' is never closed; '$${' is a plain '${'");
        result += ValueOf(std::string(rest.substr(2, end - 2)), node);
        taken = end + 1;
      } else {
        result += rest.front();
      }
      rest.remove_prefix(taken);
    }
    return result;
  }

  const std::string& ValueOf(const std::string& name, const Setting& place) {
    const auto found = values_.find(name);
    if (found == values_.end()) {
      place.Fail(fmt::format(
          "the parameter '{0}' has no value: pass --param {0}=VALUE, or add it to 'parameters'.{1}",
          name, Suggest(name)));
    }
    added_bytes_ += found->second.size();
    if (added_bytes_ > max_bytes_) {
      place.Fail(fmt::format("parameters make the descriptor too large; they add at most {} KiB",
                             max_bytes_ >> 10));
    }
    mentioned_.insert(name);
    return found->second;
  }

  std::map<std::string, std::string> values_;
  std::set<std::string> mentioned_;
  std::size_t max_bytes_;
  std::size_t added_bytes_ = 0;
};

}  // namespace

void FillParameters(Setting& document, const Setting& defaults,
                    const std::map<std::string, std::string>& given, std::size_t max_bytes) {
  Filler filler(given, max_bytes);
  for (const Setting& parameter : defaults.AsMap()) filler.Declare(parameter);
  filler.Fill(document);
  filler.RefuseStrays(document.file);
}

void EscapeParameters(Setting& document) {
  absl::StrReplaceAll({{"${", "$${"}}, &document.text);
  for (Setting& child : document.children) EscapeParameters(child);
}

}  // namespace weir::plan
