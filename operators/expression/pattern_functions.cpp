#include <fmt/core.h>
#include <re2/re2.h>

#include <array>

#include "operators/expression/functions.h"
#include "operators/expression/kernel.h"
#include "operators/expression/utf8.h"

namespace weir::expression {
namespace {

using Text = std::string_view;

/// Takes at most text × pattern steps, since only the latest `%` ever needs another try.
bool Like(Text text, Text pattern, Text escape) {
  bool can_retry = false;
  Text retry_text;
  Text retry_pattern;
  while (!text.empty() || !pattern.empty()) {
    const bool escaped = !escape.empty() && pattern.starts_with(escape);
    if (escaped) pattern.remove_prefix(escape.size());
    const Text wanted = FirstCharacters(pattern, 1);
    const Text found = FirstCharacters(text, 1);
    pattern.remove_prefix(wanted.size());
    if (!escaped && wanted == "%") {
      if (pattern.empty()) return true;
      can_retry = true;
      retry_text = text;
      retry_pattern = pattern;
    } else if (!found.empty() && (wanted == found || (!escaped && wanted == "_"))) {
      text.remove_prefix(found.size());
    } else if (can_retry && !retry_text.empty()) {
      retry_text.remove_prefix(FirstCharacters(retry_text, 1).size());
      text = retry_text;
      pattern = retry_pattern;
    } else {
      return false;
    }
  }
  return true;
}

/// For a pattern whose only wildcard is `%`: the plain parts around each one.
class LikeParts {
 public:
  explicit LikeParts(Text pattern) {
    first_ = pattern.substr(0, pattern.find('%'));
    last_ = pattern.substr(pattern.rfind('%') + 1);
    pattern = pattern.substr(first_.size(), pattern.size() - first_.size() - last_.size());
    for (pattern.remove_prefix(1); !pattern.empty();) {
      middle_.emplace_back(pattern.substr(0, pattern.find('%')));
      pattern.remove_prefix(middle_.back().size() + 1);
    }
  }

  bool Match(Text text) const {
    if (!text.starts_with(first_)) return false;
    text.remove_prefix(first_.size());
    if (!text.ends_with(last_)) return false;
    text.remove_suffix(last_.size());
    for (const std::string& part : middle_) {
      const std::size_t found = text.find(part);
      if (found == Text::npos) return false;
      text.remove_prefix(found + part.size());
    }
    return true;
  }

 private:
  std::string first_;
  std::vector<std::string> middle_;
  std::string last_;
};

bool HasBadEscape(Text pattern, Text escape) {
  if (escape.empty()) return false;
  for (std::size_t at = pattern.find(escape); at != Text::npos; at = pattern.find(escape, at)) {
    const Text next = FirstCharacters(pattern.substr(at + escape.size()), 1);
    if (next != "%" && next != "_" && next != escape) return true;
    at += escape.size() + next.size();
  }
  return false;
}

NodePtr BindLike(Nodes arguments) {
  static constexpr Text kBadEscape = "the escape character must come before %, _ or itself";
  arguments = CoerceEach(arguments, {Type::kString});
  std::string escape;
  if (arguments.size() == 3) {
    escape = ConstantText(arguments[2], "ESCAPE");
    if (CountCharacters(escape) != 1) throw UsageError("ESCAPE takes one character");
    arguments.pop_back();
  }
  if (const Column* known = arguments[1]->constant(); known != nullptr && !known->IsNull(0)) {
    const Text pattern = known->StringAt(0);
    if (HasBadEscape(pattern, escape)) throw UsageError(std::string(kBadEscape));
    if (escape.empty() && pattern.find('_') == Text::npos) {
      if (pattern.find('%') == Text::npos) return Apply("=", arguments);
      return MakeStrict(Type::kBoolean, arguments, [parts = LikeParts(pattern)](const Call& call) {
        return Map<Text>(call, [&](Text text) { return parts.Match(text); });
      });
    }
  }
  return MakeStrict(Type::kBoolean, arguments, [escape](const Call& call) {
    return GenerateChecked(call, kBadEscape, [&](std::size_t row, Failed& failed) {
      failed |= HasBadEscape(call[1].StringAt(row), escape);
      return call.Wants(row) && Like(call[0].StringAt(row), call[1].StringAt(row), escape);
    });
  });
}

/// The whole match, and the groups that `$1` to `$9` can name.
constexpr int kMaxGroups = 10;
using Groups = std::array<re2::StringPiece, kMaxGroups>;

/// Shared by the copies of a kernel, since an RE2 cannot be copied.
std::shared_ptr<const RE2> CompileRegex(const NodePtr& pattern) {
  const Text text = ConstantText(pattern, "the pattern");
  if (text.size() > kMaxRegexBytes) {
    throw UsageError(
        fmt::format("a regular expression is at most {} KiB long", kMaxRegexBytes >> 10));
  }
  for (std::size_t at = text.find('\\'); at != Text::npos; at = text.find('\\', at + 2)) {
    if (text.substr(at).starts_with("\\Q")) at = std::min(text.find("\\E", at), text.size());
    if (text.substr(at).starts_with("\\C")) throw UsageError("\\C would match part of a character");
  }
  auto regex = std::make_shared<const RE2>(text, RE2::Quiet);
  if (!regex->ok()) throw UsageError("bad regular expression: " + regex->error());
  constexpr std::size_t kBytesPerInstruction = 16;
  CompileBudget::Charge(kBytesPerInstruction * regex->ProgramSize());
  return regex;
}

int CheckGroup(const RE2& regex, std::int64_t group) {
  if (group < 0 || group > regex.NumberOfCapturingGroups() || group >= kMaxGroups) {
    throw UsageError(fmt::format("there is no group {}: it must be in the pattern, and at most {}",
                                 group, kMaxGroups - 1));
  }
  return static_cast<int>(group);
}

bool Search(const RE2& regex, Text text, std::size_t from, Groups& groups, int count) {
  // RE2 marks a group that took no part by a null pointer, so the text must have a real one.
  if (text.empty()) text = "";
  return regex.Match(text, from, text.size(), RE2::UNANCHORED, groups.data(), count);
}

NodePtr BindRegexp(Nodes arguments) {
  return MakeStrict(Type::kBoolean, CoerceEach(arguments, {Type::kString}),
                    [regex = CompileRegex(arguments[1])](const Call& call) {
                      return Generate(call, [&](std::size_t row) {
                        return call.Wants(row) && RE2::PartialMatch(call[0].StringAt(row), *regex);
                      });
                    });
}

NodePtr BindRegexpExtract(Nodes arguments) {
  arguments.resize(3, MakeInteger(Type::kBigInt, 0));
  arguments = CoerceEach(arguments, {Type::kString, Type::kString, Type::kBigInt});
  const Column* number = arguments[2]->constant();
  if (number == nullptr || number->IsNull(0)) throw UsageError("the group must be a constant");
  const auto regex = CompileRegex(arguments[1]);
  const int group = CheckGroup(*regex, number->ints()[0]);
  return MakeStrict(Type::kString, arguments, [regex, group](const Call& call) {
    Groups groups;
    return GenerateStrings(call, 0, [&](std::size_t row, StringWriter& out) {
      if (!Search(*regex, call[0].StringAt(row), 0, groups, group + 1)) return false;
      out.Append({groups[group].data(), groups[group].size()});
      return groups[group].data() != nullptr;
    });
  });
}

/// Text, then the group that follows it, if any.
struct ReplacementPart {
  std::string text;
  int group = -1;
};

/// As in Java, `$1` is a group and a backslash makes the next character plain.
std::vector<ReplacementPart> ParseReplacement(Text text, const RE2& regex) {
  std::vector<ReplacementPart> parts(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = at + 1 < text.size() ? text[at + 1] : '\0';
    if (text[at] != '$') {
      parts.back().text += text[at] == '\\' && next != '\0' ? text[++at] : text[at];
      continue;
    }
    if (next < '0' || next > '9') throw UsageError("write \\$ for a plain $ in the replacement");
    parts.back().group = CheckGroup(regex, text[++at] - '0');
    parts.emplace_back();
  }
  return parts;
}

void ReplaceMatches(StringWriter& out, Text text, const RE2& regex,
                    std::span<const ReplacementPart> replacement) {
  if (text.empty()) text = "";
  const int count = std::min(regex.NumberOfCapturingGroups() + 1, kMaxGroups);
  Groups groups;
  std::size_t copied = 0;
  for (std::size_t from = 0; from <= text.size() && Search(regex, text, from, groups, count);) {
    const std::size_t start = groups[0].data() - text.data();
    if (start < text.size() && !StartsCharacter(text[start])) {  // As `\B` can.
      from = start + 1;
      continue;
    }
    out.Append(text.substr(copied, start - copied));
    for (const auto& [plain, group] : replacement) {
      out.Append(plain);
      if (group >= 0) out.Append({groups[group].data(), groups[group].size()});
    }
    from = copied = start + groups[0].size();
    if (groups[0].empty()) {
      from += std::max<std::size_t>(FirstCharacters(text.substr(from), 1).size(), 1);
    }
  }
  out.Append(text.substr(copied));
}

NodePtr BindRegexpReplace(Nodes arguments) {
  const auto regex = CompileRegex(arguments[1]);
  const auto parts = ParseReplacement(ConstantText(arguments[2], "the replacement"), *regex);
  return MakeStrict(Type::kString, CoerceEach(arguments, {Type::kString}), [=](const Call& call) {
    return GenerateStrings(call, 0, [&](std::size_t row, StringWriter& out) {
      ReplaceMatches(out, call[0].StringAt(row), *regex, parts);
    });
  });
}

constexpr Function kPatternFunctions[] = {
    {"LIKE", 2, 3, BindLike},
    {"REGEXP", 2, 2, BindRegexp},
    {"REGEXP_EXTRACT", 2, 3, BindRegexpExtract},
    {"REGEXP_REPLACE", 3, 3, BindRegexpReplace},
};

}  // namespace

std::span<const Function> PatternFunctions() { return kPatternFunctions; }

}  // namespace weir::expression
