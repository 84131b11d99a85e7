#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "api/error.h"
#include "common/log.h"
#include "operators/connectors/formats/csv_header.h"
#include "operators/connectors/formats/decoder.h"

namespace weir::operators {
namespace {

class CsvDecoder final : public Decoder {
 public:
  explicit CsvDecoder(const InputFormat& format) : format_(format) {}

  void ReadHeader(TextCursor& start) override { header_ = CsvHeader::Find(start, format_); }

  void Decode(TextCursor& input, std::size_t max_rows, DecodedRows& rows) override {
    for (std::size_t row = 0; row < max_rows && ScanCsvRecord(input, header_.dialect, record_);
         ++row) {
      if (record_.source.raw == header_.marked_line) continue;
      if (record_.fault != CsvRecord::Fault::kNone) {
        RequireKnownEnd(input);
        rows.Reject(record_.source, Misquote());
      } else if (!record_.IsEmpty() && !IsHeaderAgain(rows)) {
        DecodeRecord(rows);
      }
    }
  }

  void Skip(TextCursor& input, std::size_t size_bytes) override {
    const std::size_t whole = input.text.size();
    const auto left = [&] { return size_bytes - std::min(size_bytes, whole - input.text.size()); };
    while (left() > 0) {
      SkipPlainCsvLines(input, left());
      if (left() == 0 || !ScanCsvRecord(input, header_.dialect, record_)) return;
      if (record_.fault != CsvRecord::Fault::kNone) RequireKnownEnd(input);
    }
  }

 private:
  const char* Misquote() const {
    return record_.fault == CsvRecord::Fault::kUnclosedQuote
               ? "a quote is never closed"
               : "text follows a closing quote; a quote within quotes is doubled";
  }

  /// A stray quote may have swallowed any number of good rows, which must not count as one.
  void RequireKnownEnd(TextCursor& input) const {
    if (record_.source.raw.find_first_of("\r\n") == std::string_view::npos) return;
    input.line = record_.source.line;
    throw PermanentError(fmt::format("{}, so it is unknown where this row ends", Misquote()));
  }

  /// A line like the header is one only if it cannot be a row, so that no row is ever dropped.
  bool IsHeaderAgain(const DecodedRows& rows) {
    if (record_.source.raw != header_.line) return false;
    if (!header_is_row_.has_value()) {
      DecodedRows trial(format_, {});
      DecodeRecord(trial);
      header_is_row_ = trial.Finish().size > 0;
      if (*header_is_row_) {
        log::Warn("{}, line {} is the same as the header, and is read as a row; were files joined?",
                  rows.origin(), record_.source.line);
      }
    }
    return !*header_is_row_;
  }

  void DecodeRecord(DecodedRows& rows) {
    const std::size_t width = record_.cells.size();
    if (width != header_.width && width != header_.named_width) {
      rows.Reject(record_.source,
                  fmt::format("the header has {} columns, but this row has {}{}", header_.width,
                              width, width == CsvRecord::kMaxCells ? " or more" : ""));
      return;
    }
    for (std::size_t index = 0; index < format_.fields.size(); ++index) {
      const CsvCell& cell = record_.cells[header_.columns[index]];
      if (!rows.AppendCell(index, cell.Value(scratch_), cell.quoted, record_.source)) return;
    }
    rows.Keep(record_.source);
  }

  const InputFormat& format_;
  CsvHeader header_;
  CsvRecord record_;
  std::string scratch_;
  std::optional<bool> header_is_row_;
};

}  // namespace

std::unique_ptr<Decoder> MakeCsvDecoder(const InputFormat& format) {
  return std::make_unique<CsvDecoder>(format);
}

}  // namespace weir::operators
