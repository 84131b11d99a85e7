#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/source.h"
#include "operators/connectors/formats/input_field.h"

namespace weir::operators {

/// A source's `format`, `schema`, `null-literal` and `delimiter`.
struct InputFormat {
  enum class Kind { kCsv, kJson, kText };

  static InputFormat Parse(const Setting& options);
  std::string_view name() const;
  Schema schema() const;

  Kind kind = Kind::kCsv;
  std::vector<InputField> fields;
  std::optional<std::string> null_literal;
  /// If absent, the header shows it.
  std::optional<char> delimiter;
};

/// The unread part of some text. A decoder moves it past whole rows only.
struct TextCursor {
  /// How many zero bytes follow `text`, for a decoder to load.
  static constexpr std::size_t kPaddingBytes = 64;

  /// The next line without its end, or nothing if there is no whole line.
  std::optional<std::string_view> TakeLine();

  std::string_view text;
  /// Whether nothing follows `text`.
  bool is_last = false;
  /// The number of the line that `text` starts with.
  std::int64_t line = 1;
};

/// Where a row stood.
struct RowText {
  std::int64_t line = 0;
  std::string_view raw;
};

/// Collects rows: a decoder appends a value to each column, then keeps or rejects the row.
class DecodedRows {
 public:
  /// The format outlives it.
  DecodedRows(const InputFormat& format, std::string origin);

  const std::string& origin() const { return origin_; }

  void Start(std::size_t expected_rows);
  ColumnBuilder& column(std::size_t field) { return columns_[field]; }
  /// Appends the value that `text` spells. Returns false, having rejected `row`, if it spells none.
  bool Append(std::size_t field, std::string_view text, RowText row);
  /// The same for a cell of CSV, which is NULL if it is empty and not quoted, or the null-literal.
  bool AppendCell(std::size_t field, std::string_view text, bool quoted, RowText row);
  void Keep(RowText row) { kept_.emplace_back() = row; }
  void Reject(RowText row, std::string error);
  /// Forgets the values of a row that is neither kept nor rejected yet.
  void Undo();
  SplitRows Finish();

  /// A row kept since Start, for as long as its text lasts.
  BadRow Describe(std::size_t row) const;

 private:
  const InputFormat& format_;
  std::string origin_;
  std::vector<ColumnBuilder> columns_;
  std::vector<RowText> kept_;
  std::vector<BadRow> bad_;
};

/// Turns one file's text into rows. If the rest of the file cannot be trusted it throws
/// PermanentError with the cause alone, and leaves the cursor at the line at fault.
class Decoder {
 public:
  /// The format outlives the decoder.
  static std::unique_ptr<Decoder> Create(const InputFormat& format);
  virtual ~Decoder() = default;

  /// Moves past what precedes the rows. `start` is the start of the file, and is all that is given.
  /// By default nothing does, and lines must end in LF or CRLF.
  virtual void ReadHeader(TextCursor& start);
  /// Moves past up to `max_rows` rows, whether good, bad or blank.
  virtual void Decode(TextCursor& input, std::size_t max_rows, DecodedRows& rows) = 0;
  /// Moves past the rows that start in the first `size_bytes`, much faster than Decode would, and
  /// to the same place. By default a row is a line.
  virtual void Skip(TextCursor& input, std::size_t size_bytes);
};

std::unique_ptr<Decoder> MakeCsvDecoder(const InputFormat& format);
std::unique_ptr<Decoder> MakeJsonDecoder(const InputFormat& format);

}  // namespace weir::operators
