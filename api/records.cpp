#include "api/records.h"

#include <algorithm>

#include "api/error.h"

namespace weir {
namespace {

using Length = std::uint32_t;
constexpr std::size_t kSlotSize = 8;

bool IsText(const StateField& field) { return IsVariableWidth(field.type); }

std::size_t CountTexts(std::span<const StateField> fields) {
  return std::ranges::count_if(fields, IsText);
}

std::size_t FixedSize(std::span<const StateField> fields) {
  return (fields.size() - CountTexts(fields)) * kSlotSize;
}

/// A handful of words, for which this beats a call of memcpy.
void CopyWords(char* to, const char* from, std::size_t size) {
  for (std::size_t at = 0; at < size; at += kSlotSize) std::memcpy(to + at, from + at, kSlotSize);
}

}  // namespace

std::size_t OffsetOf(const StateSpec& spec, std::string_view name) {
  const auto field = std::ranges::find(spec.fields, name, &StateField::name);
  WEIR_CHECK(field != spec.fields.end());
  const std::span<const StateField> before(spec.fields.begin(), field);
  return IsText(*field) ? FixedSize(spec.fields) + CountTexts(before) * sizeof(Text)
                        : FixedSize(before);
}

Records::Records(Context& context, const StateSpec& spec)
    : state_(context.GetKeyedState(spec.name)),
      fixed_size_(FixedSize(spec.fields)),
      text_fields_(CountTexts(spec.fields)),
      working_size_(fixed_size_ + text_fields_ * sizeof(Text)) {}

RecordSpan Records::Open(const Keys& keys) {
  if (text_fields_ > 0) return Load(keys);
  by_key_.resize(keys.size());
  state_.Modify(keys, by_key_);
  return by_key_;
}

void Records::Close(const Keys& keys) {
  if (text_fields_ > 0) Store(DistinctOf(keys), copies_);
}

const Keys& Records::DistinctOf(const Keys& keys) const {
  return numbering_.firsts().size() == keys.size() ? keys : distinct_;
}

RecordSpan Records::Load(const Keys& keys) {
  numbering_.Assign(keys);
  if (numbering_.firsts().size() == keys.size()) return Copy(keys);
  distinct_.Clear();
  for (const std::uint32_t first : numbering_.firsts()) distinct_.Append(keys[first]);
  const RecordSpan copies = Copy(distinct_);
  by_key_.resize(keys.size());
  std::ranges::transform(numbering_.numbers(), by_key_.begin(),
                         [&](std::uint32_t number) { return copies[number]; });
  return by_key_;
}

RecordSpan Records::Copy(const Keys& keys) {
  stored_.resize(keys.size());
  copies_.resize(keys.size());
  state_.Read(keys, stored_);
  unpacked_.Resize(keys.size() * working_size_);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    copies_[i] = unpacked_.data() + i * working_size_;
    Unpack(stored_[i], copies_[i]);
  }
  return copies_;
}

void Records::Store(const Keys& keys, RecordSpan records) {
  std::size_t size = 0;
  for (const char* record : records) size += PackedSize(record);
  packed_.Resize(size);
  stored_.resize(records.size());
  char* out = packed_.data();
  for (std::size_t i = 0; i < records.size(); ++i) {
    char* end = Pack(records[i], out);
    stored_[i] = std::string_view(out, end);
    out = end;
  }
  state_.Write(keys, stored_);
}

void Records::Unpack(std::string_view stored, char* record) const {
  if (stored.data() == nullptr) return Clear(record);
  const auto take = [&](std::size_t size) {
    if (size > stored.size()) throw PermanentError("a stored record is shorter than its fields");
    return std::exchange(stored, stored.substr(size)).data();
  };
  CopyWords(record, take(fixed_size_), fixed_size_);
  for (std::size_t i = 0; i < text_fields_; ++i) {
    Length length = 0;
    std::memcpy(&length, take(sizeof length), sizeof length);
    TextCell(i).Set(record, {take(length), length});
  }
}

std::size_t Records::PackedSize(const char* record) const {
  std::size_t size = fixed_size_;
  for (std::size_t i = 0; i < text_fields_; ++i) {
    size += sizeof(Length) + TextCell(i).Get(record).size;
  }
  return size;
}

char* Records::Pack(const char* record, char* out) const {
  CopyWords(out, record, fixed_size_);
  out += fixed_size_;
  for (std::size_t i = 0; i < text_fields_; ++i) {
    const Text text = TextCell(i).Get(record);
    const auto length = static_cast<Length>(text.size);
    std::memcpy(out, &length, sizeof length);
    out = std::copy_n(text.data, text.size, out + sizeof length);
  }
  return out;
}

}  // namespace weir
