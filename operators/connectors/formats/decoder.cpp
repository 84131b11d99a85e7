#include "operators/connectors/formats/decoder.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/error.h"

namespace weir::operators {
namespace {

char ParseDelimiter(const Setting& setting) {
  const std::string& text = setting.AsText();
  if (text == "\\t" || text == "tab") return '\t';
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0) {
    setting.Fail("a delimiter is 'tab' or one ASCII character, other than a quote or a line end");
  }
  return text.front();
}

void RequireShortPaths(const Setting& schema, const std::vector<InputField>& fields) {
  constexpr std::ptrdiff_t kMaxPathKeys = 100;
  for (const InputField& field : fields) {
    if (std::ranges::count(field.from, '.') < kMaxPathKeys) continue;
    schema.Fail(
        fmt::format("field '{}': a JSON path has at most {} keys", field.name, kMaxPathKeys));
  }
}

class TextDecoder final : public Decoder {
 public:
  void Decode(TextCursor& input, std::size_t max_rows, DecodedRows& rows) override {
    for (std::size_t row = 0; row < max_rows; ++row) {
      const std::int64_t number = input.line;
      const auto line = input.TakeLine();
      if (!line) return;
      if (rows.Append(0, *line, {number, *line})) rows.Keep({number, *line});
    }
  }
};

}  // namespace

InputFormat InputFormat::Parse(const Setting& options) {
  InputFormat format;
  format.kind = static_cast<Kind>(options.Require("format").AsChoice({"csv", "json", "text"}));
  const auto refuse = [&](std::string_view key) {
    if (const Setting* setting = options.Find(key)) {
      setting->Fail(fmt::format("the format {} takes no '{}'", format.name(), key));
    }
  };
  if (format.kind != Kind::kCsv) refuse("delimiter");
  if (format.kind == Kind::kText) {
    refuse("schema");
    refuse("null-literal");
    format.fields.push_back({.name = "line", .type = Type::kString});
    return format;
  }
  format.fields = InputField::ParseSchema(options.Require("schema"));
  if (format.kind == Kind::kJson) RequireShortPaths(options.Require("schema"), format.fields);
  if (const Setting* null = options.Find("null-literal")) format.null_literal = null->AsText();
  if (const Setting* given = options.Find("delimiter")) format.delimiter = ParseDelimiter(*given);
  return format;
}

std::string_view InputFormat::name() const {
  return kind == Kind::kCsv ? "csv" : kind == Kind::kJson ? "json" : "text";
}

Schema InputFormat::schema() const {
  Schema schema;
  for (const InputField& field : fields) schema.push_back({field.name, field.type});
  return schema;
}

std::optional<std::string_view> TextCursor::TakeLine() {
  const std::size_t end = text.find('\n');
  if (end == std::string_view::npos && (!is_last || text.empty())) return std::nullopt;
  std::string_view taken = text.substr(0, end);
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  ++line;
  if (taken.ends_with('\r')) taken.remove_suffix(1);
  return taken;
}

DecodedRows::DecodedRows(const InputFormat& format, std::string origin)
    : format_(format), origin_(std::move(origin)) {
  for (const InputField& field : format.fields) columns_.emplace_back(field.type);
}

void DecodedRows::Start(std::size_t expected_rows) {
  kept_.clear();
  for (ColumnBuilder& builder : columns_) builder.Reserve(expected_rows);
}

bool DecodedRows::Append(std::size_t field, std::string_view text, RowText row) {
  if (format_.fields[field].Append(text, columns_[field])) return true;
  Reject(row, format_.fields[field].Explain(text));
  return false;
}

bool DecodedRows::AppendCell(std::size_t field, std::string_view text, bool quoted, RowText row) {
  if ((quoted || !text.empty()) && text != format_.null_literal) return Append(field, text, row);
  columns_[field].AppendNull();
  return true;
}

void DecodedRows::Reject(RowText row, std::string error) {
  Undo();
  bad_.push_back({origin_, row.line, std::string(row.raw), std::move(error)});
}

void DecodedRows::Undo() {
  for (ColumnBuilder& builder : columns_) builder.Truncate(kept_.size());
}

SplitRows DecodedRows::Finish() {
  SplitRows rows{.size = kept_.size(), .bad = std::exchange(bad_, {})};
  rows.columns.reserve(columns_.size());
  for (ColumnBuilder& builder : columns_) rows.columns.push_back(builder.Finish());
  return rows;
}

BadRow DecodedRows::Describe(std::size_t row) const {
  return {.origin = origin_, .position = kept_[row].line, .raw = std::string(kept_[row].raw)};
}

void Decoder::ReadHeader(TextCursor& start) {
  const std::string_view text = start.text;
  if (!text.empty() && text.find('\n') == text.npos && text.find('\r') < text.size() - 1) {
    throw PermanentError("lines end in CR alone; save the file with LF or CRLF line ends");
  }
}

void Decoder::Skip(TextCursor& input, std::size_t size_bytes) {
  const std::string_view text = input.text;
  if (size_bytes == 0) return;
  std::size_t end = text.find('\n', size_bytes - 1);
  if (end == text.npos) end = input.is_last ? text.size() - 1 : text.rfind('\n');
  const std::string_view skipped = text.substr(0, end + 1);  // Nothing, if there is no whole line.
  input.line += std::ranges::count(skipped, '\n');
  input.text.remove_prefix(skipped.size());
}

std::unique_ptr<Decoder> Decoder::Create(const InputFormat& format) {
  if (format.kind == InputFormat::Kind::kCsv) return MakeCsvDecoder(format);
  if (format.kind == InputFormat::Kind::kJson) return MakeJsonDecoder(format);
  return std::make_unique<TextDecoder>();
}

}  // namespace weir::operators
