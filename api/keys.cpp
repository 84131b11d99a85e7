#include "api/keys.h"

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "api/error.h"
#include "api/vectorise.h"

namespace weir {
namespace {

static_assert(std::endian::native == std::endian::little, "stored formats assume it");

// A field is a tag and then nothing, 8 bytes that sort as the integer does, or a 3-byte length and
// that many bytes.
enum Tag : char { kNullTag = 0, kWordTag = 1, kBytesTag = 2 };
constexpr std::size_t kWordSize = 9;
constexpr std::size_t kBytesHeaderSize = 4;
constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
constexpr std::uint64_t kHashSeed = 0x243f6a8885a308d3;
constexpr std::uint64_t kNullWord = 0x13198a2e03707344;
constexpr std::uint64_t kCanonicalNan = 0x7ff8000000000000;

// Ends in SplitMix64's finaliser.
std::uint64_t Fold(std::uint64_t hash, std::uint64_t word) {
  std::uint64_t x = hash * 0x9e3779b97f4a7c15 + word;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

WEIR_VECTORISED void FoldWords(std::span<std::uint64_t> hashes, const std::uint64_t* words) {
  for (std::size_t i = 0; i < hashes.size(); ++i) hashes[i] = Fold(hashes[i], words[i]);
}

std::uint64_t HashBytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

bool IsPlainInteger(const Column& column) {
  const Type type = column.type();
  return !column.may_have_nulls() &&
         (type == Type::kBigInt || type == Type::kInt || type == Type::kTimestamp);
}

std::uint64_t WordAt(const Column& column, std::size_t row) {
  if (column.type() == Type::kBoolean) return column.bools()[row];
  if (column.type() != Type::kDouble) return static_cast<std::uint64_t>(column.ints()[row]);
  const double value = column.doubles()[row];
  if (std::isnan(value)) return kCanonicalNan;
  return value == 0 ? 0 : std::bit_cast<std::uint64_t>(value);
}

std::uint64_t HashInput(const Column& column, std::size_t row) {
  if (column.IsNull(row)) return kNullWord;
  return IsVariableWidth(column.type()) ? HashBytes(column.StringAt(row)) : WordAt(column, row);
}

void StoreWord(char* to, std::uint64_t word) {
  to[0] = kWordTag;
  word = __builtin_bswap64(word ^ kSignBit);
  std::memcpy(to + 1, &word, sizeof word);
}

std::uint64_t LoadWord(const char* field) {
  std::uint64_t word = 0;
  std::memcpy(&word, field + 1, sizeof word);
  return __builtin_bswap64(word) ^ kSignBit;
}

[[noreturn]] void ThrowTooLong(std::size_t size) {
  throw PermanentError(
      fmt::format("a key of {} bytes is longer than the limit of {}", size, kMaxKeyBytes));
}

void AppendBytes(BufferBuilder& out, std::string_view bytes) {
  if (bytes.size() > kMaxKeyBytes) ThrowTooLong(bytes.size());
  out.AppendValue(static_cast<std::uint32_t>(bytes.size() << 8 | kBytesTag));
  out.Append(bytes);
}

void AppendField(BufferBuilder& out, const Column& column, std::size_t row) {
  if (column.IsNull(row)) {
    out.AppendValue(kNullTag);
  } else if (IsVariableWidth(column.type())) {
    AppendBytes(out, column.StringAt(row));
  } else {
    StoreWord(out.Extend(kWordSize), WordAt(column, row));
  }
}

struct DecodedField {
  Tag tag = kNullTag;
  std::uint64_t word = kNullWord;
  std::string_view bytes;

  std::uint64_t HashInput() const { return tag == kBytesTag ? HashBytes(bytes) : word; }
};

[[noreturn]] void ThrowMalformed() { throw PermanentError("a stored key is malformed"); }

DecodedField TakeField(std::string_view& rest) {
  if (rest.empty()) ThrowMalformed();
  DecodedField field{static_cast<Tag>(rest[0])};
  std::size_t size = 1;
  if (field.tag == kWordTag && rest.size() >= kWordSize) {
    field.word = LoadWord(rest.data());
    size = kWordSize;
  } else if (field.tag == kBytesTag && rest.size() >= kBytesHeaderSize) {
    std::uint32_t header = 0;
    std::memcpy(&header, rest.data(), sizeof header);
    size = kBytesHeaderSize + (header >> 8);
    if (size > rest.size()) ThrowMalformed();
    field.bytes = rest.substr(kBytesHeaderSize, header >> 8);
  } else if (field.tag != kNullTag) {
    ThrowMalformed();
  }
  rest.remove_prefix(size);
  return field;
}

void AppendDecoded(ColumnBuilder& column, const DecodedField& field) {
  if (field.tag == kNullTag) return column.AppendNull();
  if ((field.tag == kBytesTag) != IsVariableWidth(column.type())) ThrowMalformed();
  if (field.tag == kBytesTag) return column.AppendString(field.bytes);
  if (column.type() == Type::kBoolean) return column.AppendBool(field.word != 0);
  column.AppendInt(static_cast<std::int64_t>(field.word));  // A double's bits, too.
}

}  // namespace

Key Key::FromBytes(std::string_view bytes, Lane lane) {
  std::uint64_t hash = kHashSeed;
  for (std::string_view rest = bytes; !rest.empty();)
    hash = Fold(hash, TakeField(rest).HashInput());
  return {bytes, hash, lane};
}

Key Key::Prefix(std::size_t fields) const {
  std::uint64_t prefix_hash = kHashSeed;
  std::string_view rest = bytes;
  for (std::size_t i = 0; i < fields; ++i) {
    prefix_hash = Fold(prefix_hash, TakeField(rest).HashInput());
  }
  return {bytes.substr(0, bytes.size() - rest.size()), prefix_hash, lane};
}

std::int64_t Key::LastInt() const {
  if (bytes.size() < kWordSize || bytes[bytes.size() - kWordSize] != kWordTag) ThrowMalformed();
  return static_cast<std::int64_t>(LoadWord(bytes.data() + bytes.size() - kWordSize));
}

void HashRows(std::span<const Column> fields, std::span<std::uint64_t> hashes) {
  std::ranges::fill(hashes, kHashSeed);
  for (const Column& column : fields) {
    if (IsPlainInteger(column)) {
      FoldWords(hashes, column.values_buffer().as<std::uint64_t>().data());
    } else {
      for (std::size_t i = 0; i < hashes.size(); ++i) {
        hashes[i] = Fold(hashes[i], HashInput(column, i));
      }
    }
  }
}

void Keys::Clear() {
  bytes_.Resize(0);
  offsets_.resize(1);
  hashes_.clear();
  lanes_.clear();
}

void Keys::Assign(std::span<const Column> fields, std::span<const Lane> lanes) {
  const std::size_t rows = lanes.size();
  lanes_.assign(lanes.begin(), lanes.end());
  hashes_.resize(rows);
  HashRows(fields, hashes_);
  offsets_.resize(rows + 1);
  bytes_.Resize(0);
  if (std::ranges::all_of(fields, IsPlainInteger)) return AssignWords(fields, rows);
  for (std::size_t row = 0; row < rows; ++row) {
    for (const Column& column : fields) AppendField(bytes_, column, row);
    offsets_[row + 1] = bytes_.size();
    if (bytes_.size() - offsets_[row] > kMaxKeyBytes) ThrowTooLong(bytes_.size() - offsets_[row]);
  }
}

void Keys::AssignWords(std::span<const Column> fields, std::size_t rows) {
  const std::size_t stride = fields.size() * kWordSize;
  if (stride > kMaxKeyBytes) ThrowTooLong(stride);
  char* out = bytes_.Extend(rows * stride);
  for (const Column& column : fields) {
    const auto* words = column.values_buffer().as<std::uint64_t>().data();
    for (std::size_t row = 0; row < rows; ++row) StoreWord(out + row * stride, words[row]);
    out += kWordSize;
  }
  std::size_t* offsets = offsets_.data();
  for (std::size_t row = 0, offset = 0; row <= rows; ++row, offset += stride) offsets[row] = offset;
}

void Keys::Append(Key key) {
  bytes_.Append(key.bytes);
  EndKey(key.hash, key.lane);
}

void Keys::Append(Key key, std::int64_t field) {
  const auto word = static_cast<std::uint64_t>(field);
  bytes_.Append(key.bytes);
  StoreWord(bytes_.Extend(kWordSize), word);
  EndKey(Fold(key.hash, word), key.lane);
}

void Keys::Append(Key key, std::string_view field) {
  bytes_.Append(key.bytes);
  AppendBytes(bytes_, field);
  EndKey(Fold(key.hash, HashBytes(field)), key.lane);
}

void Keys::Append(Key key, const Column& column, std::size_t row) {
  bytes_.Append(key.bytes);
  AppendField(bytes_, column, row);
  EndKey(Fold(key.hash, HashInput(column, row)), key.lane);
}

void Keys::EndKey(std::uint64_t hash, Lane lane) {
  if (bytes_.size() - offsets_.back() > kMaxKeyBytes) ThrowTooLong(bytes_.size() - offsets_.back());
  offsets_.push_back(bytes_.size());
  hashes_.push_back(hash);
  lanes_.push_back(lane);
}

std::vector<Column> Keys::Decode(std::span<const Type> types) const {
  std::vector<ColumnBuilder> builders;
  for (const Type type : types) builders.emplace_back(type).Reserve(size());
  for (std::size_t i = 0; i < size(); ++i) {
    std::string_view rest = (*this)[i].bytes;
    for (ColumnBuilder& builder : builders) AppendDecoded(builder, TakeField(rest));
  }
  std::vector<Column> columns;
  columns.reserve(builders.size());
  for (ColumnBuilder& builder : builders) columns.push_back(builder.Finish());
  return columns;
}

}  // namespace weir
