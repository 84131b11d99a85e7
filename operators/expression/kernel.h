#pragma once

#include <string>
#include <type_traits>

#include "api/error.h"
#include "operators/expression/limits.h"
#include "operators/expression/node.h"

/// The loops that kernels are made of.
namespace weir::expression {

/// Not 0 if a row has no result. It is a whole word so that the loops that gather it vectorise.
using Failed = std::uint64_t;

/// Reads a Vector by row, without branches.
template <typename T>
class Reader {
 public:
  explicit Reader(const Vector& vector)
      : values_(vector.column.values_buffer().as<T>().data()), mask_(vector.index_mask()) {}
  T operator[](std::size_t row) const { return values_[row & mask_]; }
  /// For a Vector that is not constant.
  T Dense(std::size_t row) const { return values_[row]; }

 private:
  const T* values_;
  std::size_t mask_;
};

template <>
class Reader<std::string_view> {
 public:
  explicit Reader(const Vector& vector)
      : offsets_(vector.column.offsets().data()),
        chars_(vector.column.values_buffer().data()),
        mask_(vector.index_mask()) {}
  std::string_view operator[](std::size_t row) const { return Dense(row & mask_); }
  std::string_view Dense(std::size_t row) const {
    return {chars_ + offsets_[row], offsets_[row + 1] - offsets_[row]};
  }

 private:
  const std::uint32_t* offsets_;
  const char* chars_;
  std::size_t mask_;
};

using Strings = Reader<std::string_view>;
using Integers = Reader<std::int64_t>;

/// All rows' characters, end to end.
inline std::string_view AllCharacters(const Column& column) {
  const auto offsets = column.offsets();
  return column.values_buffer().view().substr(offsets.front(), offsets.back() - offsets.front());
}

/// A fixed-width column of `compute(row)`, which is called for every row, wanted or not.
template <typename Compute>
[[gnu::always_inline]] inline Column Generate(const Call& call, Compute compute) {
  using Result = decltype(compute(std::size_t{0}));
  using Stored = std::conditional_t<std::is_same_v<Result, bool>, std::uint8_t, Result>;
  BufferBuilder values;
  const std::size_t rows = call.rows;
  Stored* __restrict out = values.Extend<Stored>(rows);
  for (std::size_t row = 0; row < rows; ++row) out[row] = compute(row);
  return Column::Fixed(call.type, values.Finish());
}

/// `function` of the first argument.
template <typename T, typename Function>
[[gnu::always_inline]] inline Column Map(const Call& call, Function function) {
  const Vector dense{call[0].Expand(call.rows)};
  return Generate(call,
                  [=, in = Reader<T>(dense)](std::size_t row) { return function(in.Dense(row)); });
}

/// `function` of the two arguments, with a loop of its own for a constant on either side.
template <typename T, typename Function>
[[gnu::always_inline]] inline Column Zip(const Call& call, Function function) {
  const Reader<T> left(call[0]);
  const Reader<T> right(call[1]);
  if (call[1].constant) return Map<T>(call, [=, b = right[0]](T a) { return function(a, b); });
  if (call[0].constant) {
    return Generate(call,
                    [=, a = left[0]](std::size_t row) { return function(a, right.Dense(row)); });
  }
  return Generate(call,
                  [=](std::size_t row) { return function(left.Dense(row), right.Dense(row)); });
}

/// Throws PermanentError for `problem`, showing the arguments in `row`.
[[noreturn]] void FailRow(const Call& call, std::size_t row, std::string_view problem);

/// Throws for the first wanted row for which `compute(row, failed)` fails, if there is one.
template <typename Compute>
void FindFailure(const Call& call, std::string_view problem, Compute compute) {
  for (std::size_t row = 0; row < call.rows; ++row) {
    Failed failed = 0;
    compute(row, failed);
    if (failed != 0 && call.Wants(row)) FailRow(call, row, problem);
  }
}

/// A fixed-width column of `compute(row, failed)`, which is safe on any input. Failures are only
/// noted on the way, and traced to their rows afterwards.
template <typename Compute>
Column GenerateChecked(const Call& call, std::string_view problem, Compute compute) {
  Failed failed = 0;
  Column result =
      Generate(call, [&failed, compute](std::size_t row) { return compute(row, failed); });
  if (failed != 0) FindFailure(call, problem, compute);
  return result;
}

/// Copies from one to two times `kBytes` as two blocks, which may overlap.
template <std::size_t kBytes>
void CopyEnds(std::string_view text, char* out) {
  std::memcpy(out, text.data(), kBytes);
  std::memcpy(out + text.size() - kBytes, text.data() + text.size() - kBytes, kBytes);
}

/// Returns the end of the copy. For the short strings that fields usually hold, calling memcpy
/// would cost more than copying.
[[gnu::always_inline]] inline char* CopyText(std::string_view text, char* out) {
  if (text.size() > 32) {
    std::memcpy(out, text.data(), text.size());
  } else if (text.size() >= 16) {
    CopyEnds<16>(text, out);
  } else if (text.size() >= 8) {
    CopyEnds<8>(text, out);
  } else if (text.size() >= 4) {
    CopyEnds<4>(text, out);
  } else if (!text.empty()) {
    CopyEnds<1>(text, out);
    out[text.size() / 2] = text[text.size() / 2];
  }
  return out + text.size();
}

/// Appends the characters of one row after another, within the frame's limit.
class StringWriter {
 public:
  explicit StringWriter(std::size_t& bytes_left)
      : bytes_left_(bytes_left), safe_bytes_(std::min(bytes_left, kMaxTextBytes)) {}

  std::size_t size() const { return chars_.size(); }
  void Reserve(std::size_t bytes) { chars_.Reserve(std::min(bytes, safe_bytes_)); }
  /// Room for `bytes` more, to be filled.
  char* Extend(std::size_t bytes) {
    if (bytes > safe_bytes_ - size()) RequireRoom(bytes);
    return chars_.Extend(bytes);
  }
  /// Gives back the room from `end` on.
  void CutAt(const char* end) { chars_.Resize(end - chars_.data()); }
  void Append(std::string_view text) { CopyText(text, Extend(text.size())); }
  void AppendRepeated(std::string_view text, std::int64_t times);
  /// Returns where the row ends.
  std::uint32_t EndRow() { return static_cast<std::uint32_t>(row_start_ = size()); }
  Buffer Finish() {
    bytes_left_ -= size();
    return chars_.Finish();
  }

 private:
  [[gnu::cold]] void RequireRoom(std::size_t bytes);

  BufferBuilder chars_;
  std::size_t& bytes_left_;
  std::size_t safe_bytes_;  // Up to this size, neither the frame's limit nor a row's is passed.
  std::size_t row_start_ = 0;
};

/// A column of what `write(row, writer)` appends for each wanted row, `expected_bytes` in all.
/// If `write` returns a bool, false makes the row NULL.
template <typename Write>
Column GenerateStrings(const Call& call, std::size_t expected_bytes, Write write) {
  StringWriter writer(*call.bytes_left);
  writer.Reserve(expected_bytes);
  constexpr bool kMayBeNull = !std::is_void_v<decltype(write(std::size_t{0}, writer))>;
  const Frame frame = call;
  BufferBuilder offsets;
  BufferBuilder validity;
  auto* ends = offsets.Extend<std::uint32_t>(frame.rows + 1);
  [[maybe_unused]] auto* valid = validity.Extend<std::uint8_t>(kMayBeNull ? frame.rows : 0);
  *ends++ = 0;
  for (std::size_t row = 0; row < frame.rows; ++row) {
    if constexpr (kMayBeNull) {
      valid[row] = frame.Wants(row) && write(row, writer);
    } else if (frame.Wants(row)) {
      write(row, writer);
    }
    ends[row] = writer.EndRow();
  }
  return Column::Variable(call.type, offsets.Finish(), writer.Finish(), validity.Finish());
}

/// For each row, its value in `call[choices[row]]`.
Column Choose(const Call& call, std::span<const std::uint32_t> choices);

/// Calls `visit` with a value of the C++ type in which `type` is read.
template <typename Visit>
auto WithStorage(Type type, Visit visit) {
  if (IsVariableWidth(type)) return visit(std::string_view());
  if (type == Type::kBoolean) return visit(std::uint8_t{});
  if (type == Type::kDouble) return visit(double{});
  return visit(std::int64_t{});
}

/// Fails unless `value` fits an INT.
constexpr std::int64_t CheckInt(std::int64_t value, Failed& failed) {
  failed |= (static_cast<std::uint64_t>(value) + (std::uint64_t{1} << 31)) >> 32;
  return value;
}

}  // namespace weir::expression
