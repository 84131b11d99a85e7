#include "common/batch_codec.h"

#include <algorithm>

#include "api/error.h"
#include "api/vectorise.h"

namespace weir {
namespace {

struct FrameHeader {
  std::uint32_t rows;
  std::uint16_t columns;
  std::uint16_t has_times;
};

struct ColumnHeader {
  std::uint16_t type;
  std::uint16_t has_validity;
  std::uint32_t chars_size;
};

constexpr std::size_t Padding(std::size_t size) { return -size % 8; }

void Pad(BufferBuilder& out) {
  const std::size_t padding = Padding(out.size());
  std::fill_n(out.Extend(padding), padding, 0);
}

void AppendPadded(BufferBuilder& out, std::string_view bytes) {
  out.Append(bytes);
  Pad(out);
}

void EncodeColumn(const Column& column, BufferBuilder& out) {
  const bool variable = IsVariableWidth(column.type());
  const auto offsets = column.offsets();
  const std::uint32_t chars_size = variable ? offsets.back() - offsets.front() : 0;
  out.AppendValue(
      ColumnHeader{static_cast<std::uint16_t>(column.type()), column.may_have_nulls(), chars_size});
  AppendPadded(out, column.validity_buffer().view());
  if (!variable) return AppendPadded(out, column.values_buffer().view());
  const std::uint32_t base = offsets.front();
  auto* rebased = out.Extend<std::uint32_t>(offsets.size());
  for (std::size_t i = 0; i < offsets.size(); ++i) rebased[i] = offsets[i] - base;
  Pad(out);
  AppendPadded(out, column.values_buffer().view().substr(base, chars_size));
}

void Require(bool well_formed) {
  if (!well_formed) throw Error("a frame of rows is malformed");
}

WEIR_VECTORISED std::uint8_t UnionOfBits(std::span<const std::uint8_t> bytes) {
  std::uint8_t all = 0;
  for (const std::uint8_t byte : bytes) all |= byte;
  return all;
}

/// Kernels count and index with these bytes. A NULL's value means nothing.
void RequireZerosAndOnes(const Buffer& bytes, const Buffer& validity = {}) {
  const auto values = bytes.as<std::uint8_t>();
  if (UnionOfBits(values) <= 1) return;
  for (std::size_t row = 0; row < values.size(); ++row) {
    Require(values[row] <= 1 || (!validity.empty() && validity.data()[row] == 0));
  }
}

class FrameReader {
 public:
  explicit FrameReader(const Buffer& frame) : frame_(frame) {}

  Buffer Take(std::size_t size) {
    Require(size + Padding(size) <= frame_.size() - position_);
    const std::size_t start = std::exchange(position_, position_ + size + Padding(size));
    return size == 0 ? Buffer() : frame_.Slice(start, size);
  }

  template <typename Header>
  Header TakeHeader() {
    return Take(sizeof(Header)).template as<Header>().front();
  }

  Column TakeColumn(std::size_t rows) {
    const auto header = TakeHeader<ColumnHeader>();
    Require(header.type <= static_cast<std::uint16_t>(Type::kTimestamp));
    const auto type = static_cast<Type>(header.type);
    Buffer validity = Take(header.has_validity != 0 ? rows : 0);
    RequireZerosAndOnes(validity);
    if (!IsVariableWidth(type)) {
      Buffer values = Take(type == Type::kBoolean ? rows : rows * 8);
      if (type == Type::kBoolean) RequireZerosAndOnes(values, validity);
      return Column::Fixed(type, std::move(values), std::move(validity));
    }
    Buffer offsets = Take((rows + 1) * sizeof(std::uint32_t));
    const auto ends = offsets.as<std::uint32_t>();
    Require(std::ranges::is_sorted(ends) && ends.back() == header.chars_size);
    return Column::Variable(type, std::move(offsets), Take(header.chars_size), std::move(validity));
  }

 private:
  const Buffer& frame_;
  std::size_t position_ = 0;
};

}  // namespace

void EncodeBatch(const Batch& batch, BufferBuilder& out) {
  if (batch.columns().size() > UINT16_MAX) throw PermanentError("a row has over 65,535 fields");
  out.Reserve(out.size() + batch.size_bytes() + 32 * (batch.columns().size() + 1));
  out.AppendValue(FrameHeader{static_cast<std::uint32_t>(batch.size()),
                              static_cast<std::uint16_t>(batch.columns().size()),
                              !batch.times().empty()});
  AppendPadded(out, batch.lanes_buffer().view());
  out.Append(batch.times_buffer().view());
  for (const Column& column : batch.columns()) EncodeColumn(column, out);
}

Batch DecodeBatch(const Buffer& frame) {
  FrameReader reader(frame);
  const auto header = reader.TakeHeader<FrameHeader>();
  const std::size_t rows = header.rows;
  Buffer lanes = reader.Take(rows * sizeof(Lane));
  Buffer times = reader.Take(header.has_times != 0 ? rows * sizeof(Timestamp) : 0);
  std::vector<Column> columns;
  columns.reserve(header.columns);
  for (std::size_t i = 0; i < header.columns; ++i) columns.push_back(reader.TakeColumn(rows));
  return {std::move(columns), std::move(lanes), std::move(times)};
}

}  // namespace weir
