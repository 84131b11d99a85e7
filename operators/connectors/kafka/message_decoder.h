#pragma once

#include <memory>
#include <vector>

#include "operators/connectors/formats/csv_scanner.h"
#include "operators/connectors/formats/decoder.h"

namespace weir::operators::kafka {

/// Turns the values of messages into rows, one each. A bad row's position is its message's offset,
/// and its origin is left to the caller. Threading: the task's thread.
class MessageDecoder {
 public:
  /// The format outlives the decoder.
  explicit MessageDecoder(const InputFormat& format);

  /// Forgets the messages so far.
  void Start();
  /// Copies `value`.
  void Add(std::int64_t offset, std::string_view value);
  SplitRows Finish();
  /// A good row of the latest Finish.
  BadRow Describe(std::size_t row) const;

 private:
  struct Entry {
    std::int64_t offset = 0;
    std::size_t start = 0;
    std::size_t size = 0;
  };

  void DecodeJson(std::size_t size_bytes);
  void DecodeCsv(RowText message);

  const InputFormat& format_;
  std::unique_ptr<Decoder> json_;
  DecodedRows rows_;  // Its line numbers are positions in `entries_`.
  std::vector<Entry> entries_;
  BufferBuilder text_;  // The values, each followed by a line end.
  CsvRecord record_;
  std::string scratch_;
};

}  // namespace weir::operators::kafka
