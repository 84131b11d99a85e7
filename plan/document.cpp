#include "plan/document.h"

#include <fmt/core.h>
#include <iconv.h>
#include <malloc.h>
#include <utf8proc.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <sstream>

#include "api/error.h"
#include "common/byte_order_mark.h"

namespace weir::plan {
namespace {

using Kind = Setting::Kind;

constexpr std::size_t kMaxNesting = 32;
/// What a node counts towards the limit beside its text, which bounds their number.
constexpr std::size_t kNodeBytes = 8;

std::string FromUtf16(std::string text, const std::string& file) {
  std::string result(2 * text.size(), '\0');
  char* from = text.data();
  char* to = result.data();
  std::size_t from_left = text.size();
  std::size_t to_left = result.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &from, &from_left, &to, &to_left);
  iconv_close(converter);
  if (from_left > 0) throw UsageError(file + ": the text is damaged UTF-16; save it as UTF-8");
  result.resize(result.size() - to_left);
  return result;
}

/// As plain UTF-8, so that yaml-cpp's positions are offsets into it.
std::string Decode(std::string_view raw, const std::string& file) {
  const bool is_utf16 = raw.starts_with("\xFF\xFE") || raw.starts_with("\xFE\xFF");
  std::string text = is_utf16 ? FromUtf16(std::string(raw), file) : std::string(raw);
  text = WithoutByteOrderMark(text);
  // yaml-cpp takes the second of these for the end of the text, and a lone CR for no line break.
  if (text.find_first_of(std::string_view("\0\4", 2)) != std::string::npos) {
    throw UsageError(file + ": this is not UTF-8 text");
  }
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

bool IsUtf8(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  return utf8proc_decompose(bytes, std::ssize(text), nullptr, 0, utf8proc_option_t{}) >= 0;
}

/// Builds the tree from the parser's events. yaml-cpp's own tree would hide repeated keys, and
/// what a null was spelt as.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view text, const std::string& file, std::size_t max_bytes)
      : text_(text), file_(file), max_bytes_(max_bytes) {}

  Setting TakeRoot() {
    if (!root_) throw UsageError(file_ + ": the descriptor is empty");
    return std::move(*root_);
  }

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (open_.empty()) return;
    const std::string spelling = NullSpelling(mark);
    if (spelling.empty() && open_.back().is_flow && open_.back().key) {
      open_.back().key->Fail(fmt::format(
          "'{}' has no value. Inside {{...}} a comma ends a value, so quote one that holds a comma",
          open_.back().key->text));
    }
    OnScalar(mark, "?", anchor, spelling);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Setting node = Start(Kind::kText, mark, tag);
    if (!IsUtf8(value)) node.Fail("this line is not UTF-8; save the file as UTF-8");
    node.text = value;
    Attach(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Setting place = Start(Kind::kText, mark, "?");
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) place.Fail("an alias cannot be inside its own anchor");
    ChargeCopy(found->second, open_.size(), place);
    Attach(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    Open({Start(Kind::kList, mark, tag), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    Open({Start(Kind::kMap, mark, tag), anchor, style == YAML::EmitterStyle::Flow});
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  struct Collection {
    Setting node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    bool is_flow = false;
    std::optional<Setting> key;  ///< A map's key that awaits its value.
    std::set<std::string> keys;
  };

  /// The mark of an absent value is the next token's, which may be a key called `null`.
  std::string NullSpelling(const YAML::Mark& mark) const {
    std::string_view word = text_.substr(std::min<std::size_t>(mark.pos, text_.size()), 5);
    const bool is_key = !open_.back().key;
    word = word.substr(0, word.find_first_of(is_key ? " \t\r\n,]}:" : " \t\r\n,]}"));
    return word == "null" || word == "Null" || word == "NULL" || word == "~" ? std::string(word)
                                                                             : "";
  }

  Setting Start(Kind kind, const YAML::Mark& mark, const std::string& tag) const {
    Setting node{.kind = kind, .file = file_, .line = mark.line + 1};
    if (root_) node.Fail("a descriptor is one YAML document, but a second starts here");
    if (tag.size() > 1 && tag != "tag:yaml.org,2002:str") {
      node.Fail(fmt::format("YAML reads '{}' as a tag; quote the value", tag));
    }
    return node;
  }

  void Charge(const Setting& node, std::size_t depth, const Setting& place) {
    if (depth > kMaxNesting) place.Fail(fmt::format("nested more than {} deep", kMaxNesting));
    used_bytes_ += kNodeBytes + node.key.size() + node.text.size();
    if (used_bytes_ > max_bytes_) {
      place.Fail(fmt::format("the descriptor holds more than {} KiB", max_bytes_ >> 10));
    }
  }
  void ChargeCopy(const Setting& node, std::size_t depth, const Setting& place) {
    Charge(node, depth, place);
    for (const Setting& child : node.children) ChargeCopy(child, depth + 1, place);
  }

  void Open(Collection collection) {
    Charge(collection.node, open_.size(), collection.node);
    open_.push_back(std::move(collection));
  }
  void Close() {
    Collection closed = std::move(open_.back());
    open_.pop_back();
    Attach(std::move(closed.node), closed.anchor);
  }

  void Attach(Setting node, YAML::anchor_t anchor) {
    if (node.kind == Kind::kText) Charge(node, open_.size(), node);
    if (anchor != YAML::NullAnchor) {
      ChargeCopy(node, 0, node);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      root_ = std::move(node);
    } else if (Collection& parent = open_.back(); parent.node.kind == Kind::kList) {
      parent.node.children.push_back(std::move(node));
    } else if (parent.key) {
      AddEntry(parent, std::move(node));
    } else {
      if (node.kind != Kind::kText || node.text.empty()) node.Fail("expected a name as the key");
      parent.key = std::move(node);
    }
  }

  void AddEntry(Collection& map, Setting value) {
    value.key = map.key->text;
    value.line = map.key->line;
    map.key.reset();
    if (value.key == "<<") value.Fail("YAML merge keys are not supported");
    if (!map.keys.insert(value.key).second) value.Fail("this key is written twice");
    if (value.kind == Kind::kList) {
      for (Setting& element : value.children) {
        element.key = value.key;
        Charge({.key = value.key}, 0, element);
      }
    }
    map.node.children.push_back(std::move(value));
  }

  std::string_view text_;
  const std::string& file_;
  std::size_t max_bytes_;
  std::size_t used_bytes_ = 0;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Setting> anchors_;
  std::optional<Setting> root_;
};

/// yaml-cpp may scan all of a text before it reports any of it, in up to 250 times its size, and
/// the allocator would keep that much for each thread. So long texts take turns, and give it back.
class ParsingTurn {
 public:
  explicit ParsingTurn(std::string_view text) {
    constexpr std::size_t kShortTextBytes = 32 << 10;
    static std::mutex turn;
    if (text.size() > kShortTextBytes) lock_ = std::unique_lock(turn);
  }
  ParsingTurn(const ParsingTurn&) = delete;
  ParsingTurn& operator=(const ParsingTurn&) = delete;
  ~ParsingTurn() {
    if (lock_) malloc_trim(0);
  }

 private:
  std::unique_lock<std::mutex> lock_;
};

/// The likeliest cure for a syntax error on `line`, which counts from 0. The parser may notice a
/// fault one line late.
std::string_view Advice(const std::string& text, int line) {
  std::istringstream lines(text);
  std::string content;
  for (int number = 0; number <= line && std::getline(lines, content); ++number) {
    if (number + 1 < line) continue;
    if (content.starts_with("```")) return "Remove the ``` lines around the descriptor";
    if (content.find("\u00A0") != std::string::npos)
      return "Replace non-breaking spaces with plain ones";
    if (content.find('\t') < content.find_first_not_of(" \t"))
      return "Indent with spaces, not tabs";
  }
  return "Check the indentation, and quote a whole value if it starts with punctuation, holds ': "
         "', "
         "or holds ${...} inside {...}";
}

void Emit(const Setting& node, YAML::Emitter& out) {
  if (node.kind == Kind::kText) {
    out << node.text;
    return;
  }
  const bool is_map = node.kind == Kind::kMap;
  out << (is_map ? YAML::BeginMap : YAML::BeginSeq);
  for (const Setting& child : node.children) {
    if (is_map) out << child.key;
    Emit(child, out);
  }
  out << (is_map ? YAML::EndMap : YAML::EndSeq);
}

}  // namespace

Setting ReadDocument(std::string_view text, const std::string& file, std::size_t max_bytes) {
  if (text.size() > max_bytes) {
    throw UsageError(fmt::format("{}: the descriptor is over {} KiB", file, max_bytes >> 10));
  }
  const std::string decoded = Decode(text, file);
  const ParsingTurn turn(decoded);
  std::istringstream stream(decoded);
  TreeBuilder builder(decoded, file, max_bytes);
  try {
    YAML::Parser parser(stream);
    // On some stray characters the parser yields empty documents without end.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents > 1)
        throw YAML::Exception(YAML::Mark(), "unexpected text outside the document");
    }
  } catch (const YAML::Exception& error) {
    throw UsageError(fmt::format("{}:{}: bad YAML: {}. {}", file, error.mark.line + 1, error.msg,
                                 Advice(decoded, error.mark.line)));
  }
  return builder.TakeRoot();
}

std::string WriteDocument(const Setting& document) {
  YAML::Emitter out;
  out.SetOutputCharset(YAML::EscapeAsJson);
  out.SetStringFormat(YAML::DoubleQuoted);
  out.SetMapFormat(YAML::Flow);
  out.SetSeqFormat(YAML::Flow);
  Emit(document, out);
  return {out.c_str(), out.size()};
}

}  // namespace weir::plan
