#include "operators/connectors/formats/csv_scanner.h"

#include <algorithm>

namespace weir::operators {
namespace {

std::int64_t CountLineEnds(std::string_view text) {
  if (text.find('\r') == text.npos) return std::ranges::count(text, '\n');
  std::int64_t count = 0;
  char previous = 0;
  for (const char c : text) {
    count += c == '\r' || (c == '\n' && previous != '\r') ? 1 : 0;
    previous = c;
  }
  return count;
}

bool IsEmptyCell(const CsvCell& cell) {
  return cell.quoted ? cell.text.empty() : IsBlank(cell.text);
}

class RecordScanner {
 public:
  RecordScanner(std::string_view text, const CsvDialect& dialect, CsvRecord& record)
      : text_(text), dialect_(dialect), record_(record) {}

  /// Returns where the record's line end is, or the end of the text.
  std::size_t ScanCells() {
    for (;; ++at_) {
      if (dialect_.spaces_after_delimiter) SkipSpaces();
      if (Sees('"')) {
        ScanQuoted();
      } else {
        const std::size_t start = at_;
        SkipToCellEnd();
        record_.cells.emplace_back().text = {text_.data() + start, at_ - start};
      }
      if (record_.cells.size() > CsvRecord::kMaxCells) DropCell();
      if (!Sees(dialect_.delimiter)) return at_;
    }
  }

  std::int64_t quoted_line_ends() const { return quoted_line_ends_; }

 private:
  bool Sees(char c) const { return at_ < text_.size() && text_[at_] == c; }

  /// Keeps what tells the record from an empty one.
  void DropCell() {
    const CsvCell dropped = record_.cells.back();
    record_.cells.pop_back();
    if (!IsEmptyCell(dropped)) record_.cells.back() = dropped;
  }

  void SkipSpaces() {
    while (dialect_.delimiter != ' ' && Sees(' ')) ++at_;
  }

  void SkipToCellEnd() {
    const char delimiter = dialect_.delimiter;
    std::size_t at = at_;
    while (at < text_.size() && text_[at] != delimiter && text_[at] != '\n' && text_[at] != '\r') {
      ++at;
    }
    at_ = at;
  }

  void ScanQuoted() {
    CsvCell& cell = record_.cells.emplace_back(CsvCell{.quoted = true});
    const std::size_t start = ++at_;
    for (;; ++at_) {
      const std::size_t quote = text_.find('"', at_);
      if (quote == std::string_view::npos) {
        record_.fault = CsvRecord::Fault::kUnclosedQuote;
        at_ = text_.find_last_not_of("\r\n") + 1;
        return;
      }
      at_ = quote + 1;
      if (!Sees('"')) break;
      cell.has_doubled_quotes = true;
    }
    cell.text = text_.substr(start, at_ - 1 - start);
    quoted_line_ends_ += CountLineEnds(cell.text);
    SkipSpaces();
    const std::size_t after_quote = at_;
    SkipToCellEnd();
    if (at_ != after_quote) record_.fault = CsvRecord::Fault::kTextAfterQuote;
  }

  std::string_view text_;
  const CsvDialect& dialect_;
  CsvRecord& record_;
  std::size_t at_ = 0;
  std::int64_t quoted_line_ends_ = 0;
};

}  // namespace

std::string_view CsvCell::Value(std::string& scratch) const {
  if (!has_doubled_quotes) return text;
  scratch.clear();
  for (std::size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) scratch += text[i];
  return scratch;
}

bool CsvRecord::IsEmpty() const {
  // A lone `""` is the empty string, and so a row.
  if (fault != Fault::kNone || (cells.size() == 1 && cells.front().quoted)) return false;
  return std::ranges::all_of(cells, IsEmptyCell);
}

bool ScanCsvRecord(TextCursor& input, const CsvDialect& dialect, CsvRecord& record) {
  if (input.text.empty()) return false;
  record.cells.clear();
  record.fault = CsvRecord::Fault::kNone;
  RecordScanner scanner(input.text, dialect, record);
  const std::size_t size = scanner.ScanCells();
  const std::string_view rest = input.text.substr(size);
  const bool may_go_on =
      rest.empty() || rest == "\r" || record.fault == CsvRecord::Fault::kUnclosedQuote;
  if (may_go_on && !input.is_last) return false;

  if (CsvCell& last = record.cells.back(); dialect.spaces_at_line_end && !last.quoted) {
    last.text = last.text.substr(0, last.text.find_last_not_of(' ') + 1);
  }
  record.source = {input.line, input.text.substr(0, size)};
  input.text = rest.substr(rest.starts_with("\r\n") ? 2 : rest.empty() ? 0 : 1);
  input.line += 1 + scanner.quoted_line_ends();
  return true;
}

void SkipPlainCsvLines(TextCursor& input, std::size_t size_bytes) {
  std::string_view plain = input.text.substr(0, size_bytes);
  plain = plain.substr(0, plain.find('"'));
  if (plain.ends_with('\r')) plain.remove_suffix(1);  // It may be half of a CRLF.
  plain = plain.substr(0, plain.find_last_of("\r\n") + 1);
  input.line += CountLineEnds(plain);
  input.text.remove_prefix(plain.size());
}

}  // namespace weir::operators
