#include "operators/keyed/join/row_codec.h"

#include <algorithm>

#include "api/records.h"

namespace weir::operators {
namespace {

using TextLength = std::uint32_t;
constexpr std::size_t kWordSize = 8;
constexpr Cell<Timestamp> kTime{0};

Cell<std::uint64_t> NullWord(std::size_t field) { return {kWordSize * (1 + field / 64)}; }
std::uint64_t NullBit(std::size_t field) { return std::uint64_t{1} << (field % 64); }

std::string_view TextAt(const Column& column, std::size_t row) {
  return column.IsNull(row) ? std::string_view() : column.StringAt(row);
}

Buffer Validity(std::span<const std::string_view> records, std::size_t field) {
  BufferBuilder builder;
  auto* valid = builder.Extend<std::uint8_t>(records.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    valid[i] = (NullWord(field).Get(records[i].data()) & NullBit(field)) == 0 ? 1 : 0;
  }
  const bool has_null = std::find(valid, valid + records.size(), 0) != valid + records.size();
  return has_null ? builder.Finish() : Buffer();
}

template <typename T>
Buffer FixedValues(std::span<const std::string_view> records, Cell<std::int64_t> cell) {
  BufferBuilder builder;
  T* values = builder.Extend<T>(records.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    values[i] = static_cast<T>(cell.Get(records[i].data()));
  }
  return builder.Finish();
}

}  // namespace

RowCodec::RowCodec(Schema schema)
    : schema_(std::move(schema)),
      null_words_((schema_.size() + 63) / 64),
      fixed_size_(kWordSize * (1 + null_words_)) {
  for (std::size_t field = 0; field < schema_.size(); ++field) {
    offsets_.push_back(fixed_size_);
    if (IsVariableWidth(schema_[field].type)) {
      texts_.push_back(field);
    } else {
      fixed_size_ += kWordSize;
    }
  }
}

std::vector<StateField> RowCodec::Fields() const {
  std::vector<StateField> fields = {{"time", Type::kTimestamp}};
  for (std::size_t word = 0; word < null_words_; ++word) {
    fields.push_back({"nulls." + std::to_string(word), Type::kBigInt});
  }
  for (const Field& field : schema_) fields.push_back({"row." + field.name, field.type});
  return fields;
}

std::size_t RowCodec::SizeOf(const Batch& rows, std::size_t row) const {
  std::size_t size = fixed_size_;
  for (const std::size_t field : texts_) {
    size += sizeof(TextLength) + TextAt(rows.column(field), row).size();
  }
  return size;
}

std::span<const std::string_view> RowCodec::Encode(const Batch& rows) {
  std::size_t total = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) total += SizeOf(rows, row);
  bytes_.Resize(total);
  starts_.resize(rows.size());
  ends_.resize(rows.size());
  records_.resize(rows.size());
  char* next = bytes_.data();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    starts_[row] = next;
    ends_[row] = next + fixed_size_;
    records_[row] = {next, SizeOf(rows, row)};
    kTime.Set(next, rows.times()[row]);
    std::memset(next + kWordSize, 0, kWordSize * null_words_);
    next += records_[row].size();
  }
  for (std::size_t field = 0; field < schema_.size(); ++field) {
    EncodeField(rows.column(field), field);
  }
  return records_;
}

void RowCodec::EncodeField(const Column& column, std::size_t field) {
  const Cell<std::int64_t> cell{offsets_[field]};
  if (IsVariableWidth(column.type())) {
    for (std::size_t row = 0; row < column.size(); ++row) {
      const std::string_view text = TextAt(column, row);
      Cell<TextLength>{0}.Set(ends_[row], static_cast<TextLength>(text.size()));
      ends_[row] = std::ranges::copy(text, ends_[row] + sizeof(TextLength)).out;
    }
  } else if (column.type() == Type::kBoolean) {
    for (std::size_t row = 0; row < column.size(); ++row)
      cell.Set(starts_[row], column.bools()[row]);
  } else {
    const char* words = column.values_buffer().data();
    for (std::size_t row = 0; row < column.size(); ++row) {
      std::memcpy(starts_[row] + cell.offset, words + row * kWordSize, kWordSize);
    }
  }
  for (std::size_t row = 0; column.may_have_nulls() && row < column.size(); ++row) {
    if (!column.IsNull(row)) continue;
    NullWord(field).Set(starts_[row], NullWord(field).Get(starts_[row]) | NullBit(field));
    if (!IsVariableWidth(column.type())) cell.Set(starts_[row], 0);
  }
}

Timestamp RowCodec::TimeOf(std::string_view record) { return kTime.Get(record.data()); }

std::vector<Column> RowCodec::Decode(std::span<const std::string_view> records) const {
  std::vector<std::size_t> text_offsets(texts_.empty() ? 0 : records.size(), fixed_size_);
  std::vector<Column> columns;
  columns.reserve(schema_.size());
  for (std::size_t field = 0; field < schema_.size(); ++field) {
    const Type type = schema_[field].type;
    if (!IsVariableWidth(type)) {
      const Cell<std::int64_t> cell{offsets_[field]};
      columns.push_back(Column::Fixed(type,
                                      type == Type::kBoolean
                                          ? FixedValues<std::uint8_t>(records, cell)
                                          : FixedValues<std::int64_t>(records, cell),
                                      Validity(records, field)));
      continue;
    }
    ColumnBuilder builder(type);
    builder.Reserve(records.size());
    for (std::size_t i = 0; i < records.size(); ++i) {
      const TextLength length = Cell<TextLength>{text_offsets[i]}.Get(records[i].data());
      builder.AppendString(records[i].substr(text_offsets[i] + sizeof(TextLength), length));
      text_offsets[i] += sizeof(TextLength) + length;
    }
    const Column texts = builder.Finish();
    columns.push_back(Column::Variable(type, texts.offsets_buffer(), texts.values_buffer(),
                                       Validity(records, field)));
  }
  return columns;
}

}  // namespace weir::operators
