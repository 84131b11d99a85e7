#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/byte_order_mark.h"
#include "operators/connectors/formats/decoder.h"
#include "operators/connectors/formats/json_layout.h"
#include "operators/connectors/formats/json_paths.h"
#include "operators/connectors/utf8.h"

// The DOM interface, unlike On-Demand, picks its SIMD kernel at run time and validates what it
// skips.
namespace weir::operators {
namespace {

namespace dom = simdjson::dom;
static_assert(TextCursor::kPaddingBytes >= simdjson::SIMDJSON_PADDING);

/// Keeps the text and its structural index in the cache between the parser's two stages.
constexpr std::size_t kRunBytes = 64 << 10;
/// A layout that matches this many lines in a row is worth trying again at once.
constexpr std::size_t kGoodStreak = 4;
/// Where layouts keep failing, one is tried only after this many lines.
constexpr std::size_t kMaxLinesToParse = 512;
/// A parser holds many times its longest text, and a subtask may have many files open.
constexpr std::size_t kMaxKeptParserBytes = 4 << 20;
constexpr double kLargestExactInteger = 0x1p53;

/// The best value that a row offers a field.
struct Match {
  enum class Rank : std::uint8_t { kAbsent, kSimilarKey, kExactKey };

  void Offer(dom::element offered, Rank offered_rank) {
    if (offered_rank < rank) return;
    repeated = offered_rank == rank;
    rank = offered_rank;
    value = offered;
  }

  dom::element value;
  Rank rank = Rank::kAbsent;
  bool repeated = false;
};

bool HoldsInteger(Type type, std::int64_t value) {
  return type == Type::kBigInt || (type == Type::kInt && std::in_range<std::int32_t>(value));
}

std::string ExplainSyntax(std::string_view line, simdjson::error_code error) {
  if (!IsUtf8(line)) return "the line is not UTF-8; save the file in that encoding";
  if (error == simdjson::DEPTH_ERROR) {
    return fmt::format("the JSON is nested deeper than {} levels", simdjson::DEFAULT_MAX_DEPTH);
  }
  std::string expected =
      fmt::format("each line must be one JSON object, but {} is not", Excerpt(line));
  if (line.starts_with('[')) return expected + ". Convert an array with: jq -c '.[]'";
  if (error == simdjson::SUCCESS) return expected;
  if (line.find("NaN") != line.npos || line.find("Infinity") != line.npos) {
    return fmt::format("{} (JSON has NaN and Infinity only as strings): {}", expected,
                       simdjson::error_message(error));
  }
  return fmt::format("{}: {}", expected, simdjson::error_message(error));
}

class JsonDecoder final : public Decoder {
 public:
  explicit JsonDecoder(const InputFormat& format)
      : format_(format), matches_(format.fields.size()) {
    ResetParser();
    for (std::size_t field = 0; field < format.fields.size(); ++field) {
      root_.AddField(format.fields[field].from, field);
    }
  }

  void Decode(TextCursor& input, std::size_t max_rows, DecodedRows& rows) override {
    while (max_rows > 0) {
      const std::size_t matched = layout_ ? DecodeByLayout(input, max_rows, rows) : 0;
      max_rows -= matched;
      if (matched >= kGoodStreak) lines_to_parse_ = 1;
      const std::size_t taken = TakeRun(input, std::min(max_rows, lines_to_parse_));
      if (taken == 0) return;
      max_rows -= taken;
      for (std::size_t i = DecodeTogether(rows); i < run_.size(); ++i) DecodeAlone(run_[i], rows);
      if (parser_.capacity() > kMaxKeptParserBytes) ResetParser();
      if (matched == 0) {
        lines_to_parse_ = std::min(2 * lines_to_parse_, kMaxLinesToParse);
        if (!run_.empty()) LearnLayout(run_.back().raw);
      }
    }
  }

 private:
  void ResetParser() {
    parser_ = dom::parser();
#ifdef SIMDJSON_THREADS_ENABLED
    parser_.threaded = false;
#endif
  }

  /// Finds each field's scalar by matching the numbered line as any other, so that the two ways of
  /// decoding cannot disagree about keys.
  void LearnLayout(std::string_view line) {
    layout_.reset();
    dom::object object;
    if (line.size() > kRunBytes || parser_.parse(line.data(), line.size(), false).get(object))
      return;
    JsonLayout layout(line, *line.end() == '\r' ? "\r\n" : "\n");
    if (parser_.parse(layout.numbered_line()).get(object) || !MatchFields(object)) return;
    scalar_of_field_.clear();
    for (const Match& match : matches_) {
      std::uint64_t index = kAbsent;
      if (match.rank != Match::Rank::kAbsent && (match.repeated || match.value.get(index))) return;
      scalar_of_field_.push_back(index);
    }
    layout_ = std::move(layout);
  }

  /// Returns the number of lines done. It leaves whatever is unusual or bad to the parser.
  std::size_t DecodeByLayout(TextCursor& input, std::size_t max_rows, DecodedRows& rows) {
    const JsonScalar absent;
    std::size_t done = 0;
    for (; done < max_rows; ++done) {
      const char* next = layout_->Match(input.text.data());
      if (next == nullptr) break;
      for (std::size_t field = 0; const std::size_t index : scalar_of_field_) {
        const JsonScalar& scalar = index == kAbsent ? absent : layout_->scalars()[index];
        if (!AppendScalar(format_.fields[field], scalar, rows.column(field))) {
          rows.Undo();
          return done;
        }
        ++field;
      }
      rows.Keep({input.line++, {input.text.data(), next - layout_->line_end_size()}});
      input.text = {next, input.text.end()};
    }
    return done;
  }

  bool AppendScalar(const InputField& field, const JsonScalar& scalar, ColumnBuilder& into) {
    switch (scalar.kind) {
      case JsonScalar::Kind::kString:
        return AppendString(field, scalar.text, into);
      case JsonScalar::Kind::kInteger:
        if (field.type == Type::kDouble) {
          into.AppendDouble(static_cast<double>(scalar.integer));
        } else if (HoldsInteger(field.type, scalar.integer)) {
          into.AppendInt(scalar.integer);
        } else {
          return field.type == Type::kTimestamp && field.Append(scalar.text, into);
        }
        return true;
      case JsonScalar::Kind::kDecimal:
        return field.type == Type::kDouble && field.Append(scalar.text, into);
      case JsonScalar::Kind::kBoolean:
        if (field.type == Type::kBoolean) into.AppendBool(scalar.integer != 0);
        return field.type == Type::kBoolean;
      case JsonScalar::Kind::kNull:
        break;
    }
    into.AppendNull();
    return true;
  }

  /// Fills `run_` with the next lines that are not blank. Returns how many lines it moved past.
  std::size_t TakeRun(TextCursor& input, std::size_t max_lines) {
    run_.clear();
    const std::size_t size_before = input.text.size();
    std::size_t taken = 0;
    for (; taken < max_lines && size_before - input.text.size() < kRunBytes; ++taken) {
      const std::int64_t number = input.line;
      const auto line = input.TakeLine();
      if (!line) break;
      if (!IsBlank(*line)) run_.push_back({number, *line});
    }
    return taken;
  }

  /// Parses the run as one stream, which is much faster than line by line. A stream knows nothing
  /// of lines and drops a broken tail in silence, so this stops at the first line that is not
  /// exactly one object. Returns the number of lines done.
  std::size_t DecodeTogether(DecodedRows& rows) {
    if (run_.size() < 2) return 0;
    const char* start = run_.front().raw.data();
    const auto size = static_cast<std::size_t>(run_.back().raw.end() - start);
    dom::document_stream stream;
    if (parser_.parse_many(start, size, std::max(size, 2 * kRunBytes)).get(stream)) return 0;
    std::size_t done = 0;
    for (auto document = stream.begin(); done < run_.size() && document != stream.end();
         ++document, ++done) {
      dom::object object;
      if ((*document).get(object)) break;
      const char* object_end = document.source().end();
      const char* line_end = run_[done].raw.end();
      if (object_end > line_end || !IsBlank({object_end, line_end})) break;
      DecodeObject(object, run_[done], rows);
    }
    return done;
  }

  void DecodeAlone(RowText line, DecodedRows& rows) {
    dom::element document;
    const std::string_view text = WithoutByteOrderMark(line.raw);  // Files may have been joined.
    const auto error = parser_.parse(text.data(), text.size(), false).get(document);
    // That is no fault of the row's, which must not be skipped for it.
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error || !document.is_object()) {
      rows.Reject(line, ExplainSyntax(line.raw, error));
    } else {
      DecodeObject(document.get_object().value_unsafe(), line, rows);
    }
  }

  void DecodeObject(dom::object object, RowText line, DecodedRows& rows) {
    bool good = MatchFields(object);
    for (std::size_t field = 0; good && field < matches_.size(); ++field) {
      good = Append(format_.fields[field], matches_[field], rows.column(field));
    }
    if (good) {
      rows.Keep(line);
    } else {
      rows.Reject(line, std::move(problem_));
    }
  }

  // These return false after setting `problem_`.

  bool MatchFields(dom::object object) {
    for (Match& match : matches_) match.rank = Match::Rank::kAbsent;
    return Collect(root_, object, true);
  }

  bool Collect(JsonPaths& parent, dom::object object, bool exact_so_far) {
    std::size_t position = 0;
    for (auto entry = object.begin(), end = object.end(); entry != end; ++entry) {
      const JsonPaths::Member& member = parent.Find(entry.key(), position++);
      if (member.node == nullptr) continue;
      const dom::element value = entry.value();
      const bool exact = exact_so_far && member.exact;
      for (const std::size_t field : member.node->fields()) {
        matches_[field].Offer(value, exact ? Match::Rank::kExactKey : Match::Rank::kSimilarKey);
      }
      if (!member.node->has_children() || value.is_null()) continue;
      if (value.is_object()) {
        if (!Collect(*member.node, value.get_object().value_unsafe(), exact)) return false;
      } else if (exact) {
        problem_ = fmt::format("the key {} does not hold an object", Excerpt(member.key));
        return false;
      }
    }
    return true;
  }

  bool Append(const InputField& field, const Match& match, ColumnBuilder& into) {
    if (match.rank == Match::Rank::kAbsent) {
      into.AppendNull();
      return true;
    }
    if (match.repeated) {
      problem_ = fmt::format("field '{}': the key '{}' occurs twice", field.name, field.from);
      return false;
    }
    if (std::int64_t number = 0; field.type == Type::kBigInt && !match.value.get(number)) {
      into.AppendInt(number);
      return true;
    }
    if (std::string_view text; !match.value.get(text)) return AppendString(field, text, into);
    return AppendOther(field, match.value, into);
  }

  bool AppendString(const InputField& field, std::string_view text, ColumnBuilder& into) {
    if (text == format_.null_literal) {
      into.AppendNull();
    } else if (field.type == Type::kString) {
      into.AppendString(text);
    } else {
      return AppendText(field, text, into);
    }
    return true;
  }

  bool AppendOther(const InputField& field, dom::element value, ColumnBuilder& into) {
    double number = NAN;
    const bool is_number = !value.get(number);
    const bool is_whole = number == std::trunc(number) && std::abs(number) < kLargestExactInteger;
    if (value.is_null()) {
      into.AppendNull();
    } else if (field.type == Type::kBoolean && value.is_bool()) {
      into.AppendBool(value.get_bool().value_unsafe());
    } else if (field.type == Type::kDouble && is_number) {
      into.AppendDouble(number);
    } else if (is_whole && HoldsInteger(field.type, static_cast<std::int64_t>(number))) {
      into.AppendInt(static_cast<std::int64_t>(number));
    } else if (field.type == Type::kBytes) {
      problem_ = field.Explain(simdjson::minify(value));
      return false;
    } else {
      return AppendText(field, simdjson::minify(value), into);
    }
    return true;
  }

  bool AppendText(const InputField& field, std::string_view text, ColumnBuilder& into) {
    if (field.Append(text, into)) return true;
    problem_ = field.Explain(text);
    return false;
  }

  const InputFormat& format_;
  dom::parser parser_;
  JsonPaths root_;
  std::vector<RowText> run_;
  std::vector<Match> matches_;
  std::string problem_;

  static constexpr std::size_t kAbsent = SIZE_MAX;
  std::optional<JsonLayout> layout_;
  std::vector<std::size_t> scalar_of_field_;
  std::size_t lines_to_parse_ = 1;
};

}  // namespace

std::unique_ptr<Decoder> MakeJsonDecoder(const InputFormat& format) {
  return std::make_unique<JsonDecoder>(format);
}

}  // namespace weir::operators
