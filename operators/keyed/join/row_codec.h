#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "api/state.h"

namespace weir::operators {

/// Whole rows as keyed records: the event time, a bit for each field that is NULL, and the fields.
class RowCodec {
 public:
  explicit RowCodec(Schema schema);

  std::vector<StateField> Fields() const;

  /// A record for each row. They last until the next call.
  std::span<const std::string_view> Encode(const Batch& rows);
  static Timestamp TimeOf(std::string_view record);
  std::vector<Column> Decode(std::span<const std::string_view> records) const;

  /// The size of the record that a row would have.
  std::size_t SizeOf(const Batch& rows, std::size_t row) const;

 private:
  void EncodeField(const Column& column, std::size_t field);

  Schema schema_;
  std::size_t null_words_;
  std::vector<std::size_t> offsets_;  // Of each fixed-width field.
  std::vector<std::size_t> texts_;    // The other fields.
  std::size_t fixed_size_;

  BufferBuilder bytes_;
  std::vector<char*> starts_;
  std::vector<char*> ends_;  // Where each record's next text goes.
  std::vector<std::string_view> records_;
};

}  // namespace weir::operators
