#pragma once

#include <string>
#include <vector>

#include "operators/connectors/formats/csv_scanner.h"

namespace weir::operators {

/// What a CSV file's header says about its rows.
struct CsvHeader {
  /// Moves `start` past the first line that names every field, skipping titles and the like above
  /// it. Fails as a Decoder does. Blank text has no header, and gives no columns.
  static CsvHeader Find(TextCursor& start, const InputFormat& format);

  CsvDialect dialect;
  /// Each field's cell.
  std::vector<std::size_t> columns;
  std::size_t width = 0;
  /// The width without nameless cells at the end.
  std::size_t named_width = 0;
  /// The header as it recurs where files were joined end to end: bare, or after a byte order mark.
  std::string line;
  std::string marked_line;
};

}  // namespace weir::operators
