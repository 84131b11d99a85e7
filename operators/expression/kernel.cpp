#include "operators/expression/kernel.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "operators/expression/text.h"
#include "operators/expression/utf8.h"

namespace weir::expression {
namespace {

std::string Show(const Vector& value, std::size_t row) {
  if (value.column.type() == Type::kBytes) {
    const std::string_view bytes = value.StringAt(row).substr(0, 30);
    return "x'" + absl::BytesToHexString({bytes.data(), bytes.size()}) +
           (bytes.size() < value.StringAt(row).size() ? "...'" : "'");
  }
  if (value.column.type() == Type::kString) return "'" + Abbreviate(value.StringAt(row), 60) + "'";
  char text[kMaxFormattedBytes];
  return {text, FormatValue(value.column, row & value.index_mask(), text)};
}

Buffer ChooseValidity(const Call& call, std::span<const std::uint32_t> choices) {
  const auto has_nulls = [](const Vector& value) { return value.column.may_have_nulls(); };
  if (std::ranges::none_of(call.arguments, has_nulls)) return {};
  BufferBuilder validity;
  auto* valid = validity.Extend<std::uint8_t>(call.rows);
  for (std::size_t row = 0; row < call.rows; ++row) valid[row] = !call[choices[row]].IsNull(row);
  return validity.Finish();
}

}  // namespace

void FailRow(const Call& call, std::size_t row, std::string_view problem) {
  std::string message(problem);
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    message += (i == 0 ? " for " : " and ") + Show(call[i], row);
  }
  throw PermanentError(message);
}

void StringWriter::RequireRoom(std::size_t bytes) {
  if (bytes > kMaxTextBytes - (size() - row_start_)) ThrowTextTooLong();
  if (bytes > bytes_left_ - size()) throw TooMuchAtOnce();
  safe_bytes_ = std::min(bytes_left_, row_start_ + kMaxTextBytes);
}

void StringWriter::AppendRepeated(std::string_view text, std::int64_t times) {
  if (times <= 0 || text.empty()) return;
  std::size_t total = 0;
  if (__builtin_mul_overflow(text.size(), times, &total)) ThrowTextTooLong();
  char* out = Extend(total);
  // Doubling waits for the bytes just written, which pays only once they are many.
  constexpr std::size_t kDoubleFromBytes = 128;
  std::size_t done = 0;
  for (; done < std::min(total, kDoubleFromBytes); done += text.size()) CopyText(text, out + done);
  for (; done < total; done *= 2) {
    std::memcpy(out + done, out, std::min(done, total - done));
  }
}

Column Choose(const Call& call, std::span<const std::uint32_t> choices) {
  const Column values = WithStorage(call.type, [&]<typename T>(T) {
    const std::vector<Reader<T>> readers(call.arguments.begin(), call.arguments.end());
    const auto chosen = [choices, from = readers.data()](std::size_t row) {
      return from[choices[row]][row];
    };
    if constexpr (std::is_same_v<T, std::string_view>) {
      return GenerateStrings(call, 0,
                             [&](std::size_t row, StringWriter& out) { out.Append(chosen(row)); });
    } else {
      return Generate(call, chosen);
    }
  });
  return Relabel(values, call.type, ChooseValidity(call, choices));
}

}  // namespace weir::expression
