// The two syntaxes of a configuration file.

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <sstream>
#include <utility>

#include "api/error.h"
#include "common/config/conf_file.h"
#include "common/config/keys.h"
#include "common/open_file.h"

namespace weir::config {
namespace {

constexpr std::size_t kMaxFileBytes = 1 << 20;
// YAML's aliases can multiply a small file, or nest it in itself.
constexpr int kMaxNodes = 10'000;
constexpr int kMaxDepth = 32;
constexpr std::size_t kMaxKeyLength = 1000;

std::string TooManySettings() {
  return fmt::format("a configuration file has at most {} settings and list items", kMaxNodes);
}
std::string TooDeep() { return fmt::format("nested more than {} deep", kMaxDepth); }
std::string KeyTooLong() { return fmt::format("a key has at most {} bytes", kMaxKeyLength); }

std::string ReadText(const std::filesystem::path& path) {
  const std::string text = ReadTextFile(path, kMaxFileBytes);
  if (text.find('\0') != text.npos) {
    throw UsageError(fmt::format("{}: not UTF-8 text; was it saved as UTF-16?", path.string()));
  }
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
}

/// flink-conf.yaml, which is not YAML. Warnings never quote a line, since it may hold a secret.
class LineReader {
 public:
  ConfFile Read(const std::string& name, const std::string& text) && {
    int number = 0;
    for (absl::string_view line : absl::StrSplit(text, '\n')) {
      place_ = fmt::format("{}:{}", name, ++number);
      ReadLine(line);
    }
    return std::move(file_);
  }

 private:
  void ReadLine(absl::string_view whole) {
    const std::size_t hash = whole.find('#');
    const absl::string_view line = absl::StripAsciiWhitespace(whole.substr(0, hash));
    if (line.empty() || line == "---") return;
    if (++lines_ > kMaxNodes) Fail(TooManySettings());
    const std::size_t colon = line.find(": ");
    if (colon == line.npos || colon == 0) {
      return Warn(line.back() == ':'
                      ? "skipped, because it has no value. Keys nest only in a config.yaml"
                      : "skipped, because it is not 'key: value' with a space after the colon");
    }
    Entry entry{std::string(absl::StripAsciiWhitespace(line.substr(0, colon))),
                std::string(absl::StripAsciiWhitespace(line.substr(colon + 2))), place_};
    if (entry.key.size() > kMaxKeyLength) Fail(KeyTooLong());
    if (Classify(entry.key) != KeyKind::kIgnored) {
      if (hash != whole.npos && !absl::ascii_isspace(whole[hash - 1])) {
        Warn(fmt::format("the value of '{}' ends at the '#'", entry.key));
      }
      if (entry.value.starts_with('"') || entry.value.starts_with('\'')) {
        Warn(fmt::format("the quotes are part of the value of '{}'", entry.key));
      }
    }
    Add(std::move(entry));
  }

  void Add(Entry entry) {
    const auto [position, fresh] = positions_.emplace(entry.key, file_.entries.size());
    if (fresh) return file_.entries.push_back(std::move(entry));
    Entry& earlier = file_.entries[position->second];
    if (earlier.value != entry.value) {
      Warn(fmt::format("'{}' replaces the value at {}", entry.key, earlier.place));
    }
    earlier = std::move(entry);
  }

  void Warn(std::string_view problem) {
    file_.warnings.push_back(fmt::format("{}: {}", place_, problem));
  }

  [[noreturn]] void Fail(std::string_view problem) const {
    throw UsageError(fmt::format("{}: {}", place_, problem));
  }

  ConfFile file_;
  std::map<std::string, std::size_t> positions_;  // In file_.entries, by key.
  std::string place_;
  int lines_ = 0;
};

/// A first pass, which refuses what yaml-cpp would take too much memory to make a tree of.
class YamlGuard final : public YAML::EventHandler {
 public:
  explicit YamlGuard(const std::string& name) : name_(name) {}

  void Check(const std::string& text) {
    std::istringstream stream(text);
    for (YAML::Parser parser(stream); parser.HandleNextDocument(*this);) {
    }
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma the parser yields empty documents without end.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      Refuse(mark, "not valid YAML: unexpected text");
    }
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t) override { Count(mark); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t) override { Count(mark); }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                const std::string&) override {
    Count(mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {
    Enter(mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {
    Enter(mark);
  }
  void OnSequenceEnd() override { --depth_; }
  void OnMapEnd() override { --depth_; }

 private:
  void Count(const YAML::Mark& mark) {
    // A setting is two nodes, and the document is one.
    if (++nodes_ > 2 * kMaxNodes + 1) Refuse(mark, TooManySettings());
  }
  void Enter(const YAML::Mark& mark) {
    if (depth_++ > kMaxDepth) Refuse(mark, TooDeep());
    Count(mark);
  }
  [[noreturn]] void Refuse(const YAML::Mark& mark, std::string_view problem) const {
    throw UsageError(fmt::format("{}:{}: {}", name_, mark.line + 1, problem));
  }

  const std::string& name_;
  int document_start_ = -1;
  int nodes_ = 0;
  int depth_ = 0;
};

/// config.yaml, whose nested keys are joined with dots.
class YamlReader {
 public:
  explicit YamlReader(std::string name) : name_(std::move(name)) {}

  ConfFile Read(const std::string& text) && {
    try {
      YamlGuard(name_).Check(text);
      for (const YAML::Node& document : YAML::LoadAll(text)) {
        if (document.IsNull()) continue;
        if (!document.IsMap()) Fail(document.Mark(), "expected 'key: value' lines");
        ReadMap(document, "", 0);
      }
    } catch (const YAML::Exception& error) {
      Fail(error.mark, "not valid YAML: " + error.msg);
    }
    return std::move(file_);
  }

 private:
  void ReadMap(const YAML::Node& map, const std::string& prefix, int depth) {
    for (const auto& pair : map) {
      const YAML::Mark mark = pair.first.Mark();
      if (depth > kMaxDepth) Fail(mark, TooDeep());
      nodes_ += 1 + (pair.second.IsSequence() ? static_cast<int>(pair.second.size()) : 0);
      if (nodes_ > kMaxNodes) Fail(mark, TooManySettings());
      if (!pair.first.IsScalar()) Fail(mark, "a key must be plain text; is this a template?");
      const std::string key = prefix + pair.first.Scalar();
      if (key.size() > kMaxKeyLength) Fail(mark, KeyTooLong());
      if (pair.second.IsMap()) {
        ReadMap(pair.second, key + ".", depth + 1);
        continue;
      }
      const auto [first, fresh] = lines_.emplace(key, mark.line + 1);
      if (!fresh) Fail(mark, fmt::format("'{}' is already set on line {}", key, first->second));
      if (pair.second.IsNull()) Fail(mark, fmt::format("'{}' has no value", key));
      file_.entries.push_back({key, TextOf(pair.second), Place(mark)});
      bytes_ += key.size() + file_.entries.back().value.size();
      if (bytes_ > 4 * kMaxFileBytes) Fail(mark, "the settings come to more than 4 MiB");
    }
  }

  /// A list's nested parts are elided: only keys that mean nothing here have any.
  static std::string TextOf(const YAML::Node& node) {
    if (node.IsScalar()) return node.Scalar();
    std::string text;
    for (const YAML::Node& item : node) {
      if (text.size() > 4 * kMaxFileBytes) break;  // The caller refuses it.
      text += (text.empty() ? "" : ", ") + (item.IsScalar() ? item.Scalar() : "...");
    }
    return "[" + text + "]";
  }

  std::string Place(const YAML::Mark& mark) const {
    return fmt::format("{}:{}", name_, mark.line + 1);
  }

  [[noreturn]] void Fail(const YAML::Mark& mark, std::string_view problem) const {
    throw UsageError(fmt::format("{}: {}", Place(mark), problem));
  }

  std::string name_;
  ConfFile file_;
  std::map<std::string, int> lines_;
  int nodes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

ConfFile ReadConfFile(const std::filesystem::path& path) {
  const std::string text = ReadText(path);
  if (path.filename() == "flink-conf.yaml" || path.filename() == "flink-conf.yml") {
    return LineReader().Read(path.string(), text);
  }
  return YamlReader(path.string()).Read(text);
}

}  // namespace weir::config
