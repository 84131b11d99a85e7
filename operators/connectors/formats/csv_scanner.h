#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "operators/connectors/formats/decoder.h"

namespace weir::operators {

struct CsvDialect {
  char delimiter = ',';
  /// Whether spaces after a delimiter, and at the end of a line, are layout rather than text.
  bool spaces_after_delimiter = false;
  bool spaces_at_line_end = false;
};

struct CsvCell {
  /// The cell's value, which is in `scratch` if it had to be unescaped.
  std::string_view Value(std::string& scratch) const;

  std::string_view text;  ///< Without the quotes around it.
  bool quoted = false;
  bool has_doubled_quotes = false;
};

struct CsvRecord {
  /// More than a header can have. Only this many cells are kept, since each takes far more memory
  /// than its delimiter.
  static constexpr std::size_t kMaxCells = std::size_t{1} << 19;

  enum class Fault { kNone, kTextAfterQuote, kUnclosedQuote };

  /// Whether it has nothing but delimiters and blanks, as a spreadsheet's empty row has.
  bool IsEmpty() const;

  RowText source;
  std::vector<CsvCell> cells;
  Fault fault = Fault::kNone;
};

/// Moves `input` past one RFC 4180 record. Lines may end in LF, CRLF or CR, and a quote inside an
/// unquoted cell is text. Returns false, moving nothing, if there is no whole record.
bool ScanCsvRecord(TextCursor& input, const CsvDialect& dialect, CsvRecord& record);

/// Moves `input` past the lines that end within the first `size_bytes` and before any quote. Each
/// of those is a record.
void SkipPlainCsvLines(TextCursor& input, std::size_t size_bytes);

}  // namespace weir::operators
