#include <absl/strings/ascii.h>
#include <utf8proc.h>

#include <algorithm>

#include "operators/expression/functions.h"
#include "operators/expression/kernel.h"
#include "operators/expression/utf8.h"

namespace weir::expression {
namespace {

using std::int64_t;
using Text = std::string_view;

template <typename T>
constexpr Type kTypeOf = std::is_same_v<T, Text> ? Type::kString : Type::kBigInt;

/// Calls `use` with a function of a row, and more, that passes the row's arguments to `kFunction`.
template <auto kFunction, typename... Parameters, std::size_t... kIndex>
Column WithRowFunction(const Call& call, std::index_sequence<kIndex...>, auto use) {
  return use([... in = Reader<Parameters>(call[kIndex])](std::size_t row, auto&... more) {
    return kFunction(more..., in[row]...);
  });
}

std::size_t BytesOf(const Vector& texts, std::size_t rows) {
  return AllCharacters(texts.column).size() * (texts.constant ? rows : 1);
}

/// For a function of one row that writes a STRING, and may return false for NULL.
template <auto kFunction, typename Result, typename... Parameters>
NodePtr BindSignature(Nodes arguments, Result (*)(StringWriter&, Parameters...)) {
  arguments = CoerceEach(arguments, {kTypeOf<Parameters>...});
  return MakeStrict(Type::kString, arguments, [](const Call& call) {
    return WithRowFunction<kFunction, Parameters...>(
        call, std::index_sequence_for<Parameters...>(),
        [&](auto write) { return GenerateStrings(call, BytesOf(call[0], call.rows), write); });
  });
}

/// For a function of one row that returns a BOOLEAN or an INT.
template <auto kFunction, typename Result, typename... Parameters>
NodePtr BindSignature(Nodes arguments, Result (*)(Text, Parameters...)) {
  const Type type = std::is_same_v<Result, bool> ? Type::kBoolean : Type::kInt;
  arguments = CoerceEach(arguments, {Type::kString, kTypeOf<Parameters>...});
  return MakeStrict(type, arguments, [](const Call& call) {
    return WithRowFunction<kFunction, Text, Parameters...>(
        call, std::index_sequence_for<Text, Parameters...>(),
        [&](auto compute) { return Generate(call, compute); });
  });
}

template <auto kFunction>
NodePtr Bind(Nodes arguments) {
  return BindSignature<kFunction>(std::move(arguments), kFunction);
}

Text SkipCharacters(Text text, int64_t count) {
  return text.substr(FirstCharacters(text, count).size());
}

NodePtr BindCharLength(Nodes arguments) {
  return MakeStrict(Type::kInt, CoerceEach(arguments, {Type::kString}), [](const Call& call) {
    if (!IsAscii(AllCharacters(call[0].column))) return Map<Text>(call, CountCharacters);
    return Map<Text>(call, [](Text text) { return std::ssize(text); });
  });
}

Column ConcatKernel(const Call& call) {
  const std::vector<Strings> parts(call.arguments.begin(), call.arguments.end());
  std::size_t bytes = 0;
  for (const Vector& part : call.arguments) bytes += BytesOf(part, call.rows);
  return GenerateStrings(call, bytes, [&](std::size_t row, StringWriter& out) {
    std::size_t size = 0;
    for (const Strings& part : parts) size += part[row].size();
    char* at = out.Extend(size);
    for (const Strings& part : parts) at = CopyText(part[row], at);
  });
}

NodePtr BindConcat(Nodes arguments) {
  const Type type = arguments[0]->type() == Type::kBytes ? Type::kBytes : Type::kString;
  return MakeStrict(type, CoerceEach(arguments, {type}), ConcatKernel);
}

NodePtr BindConcatWithSeparator(Nodes arguments) {
  return MakeNullAware(Type::kString, CoerceEach(arguments, {Type::kString}), [](const Call& call) {
    return GenerateStrings(call, 0, [&](std::size_t row, StringWriter& out) {
      if (call[0].IsNull(row)) return false;
      Text separator;
      for (const Vector& part : call.arguments.subspan(1)) {
        if (part.IsNull(row)) continue;
        out.Append(separator);
        out.Append(part.StringAt(row));
        separator = call[0].StringAt(row);
      }
      return true;
    });
  });
}

template <bool kUpper>
void ChangeCase(StringWriter& out, Text text) {
  if (IsAscii(text)) {
    std::transform(text.begin(), text.end(), out.Extend(text.size()), [](char c) {
      const bool changes = kUpper ? c >= 'a' && c <= 'z' : c >= 'A' && c <= 'Z';
      return static_cast<char>(changes ? c ^ ('a' - 'A') : c);
    });
    return;
  }
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         std::ssize(text), &code);
    if (length < 0) {
      out.Append(text.substr(0, 1));
    } else if (kUpper && code == U'ß') {
      out.Append("SS");
    } else {
      char* at = out.Extend(4);
      out.CutAt(at + utf8proc_encode_char(kUpper ? utf8proc_toupper(code) : utf8proc_tolower(code),
                                          reinterpret_cast<utf8proc_uint8_t*>(at)));
    }
    text.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
  }
}

template <bool kLeft, bool kRight>
void Trim(StringWriter& out, Text text, Text characters) {
  const auto is_trimmed = [characters](Text character) {
    return !character.empty() && characters.find(character) != Text::npos;
  };
  while (kLeft && is_trimmed(FirstCharacters(text, 1))) text = SkipCharacters(text, 1);
  while (kRight && is_trimmed(LastCharacters(text, 1))) {
    text.remove_suffix(LastCharacters(text, 1).size());
  }
  out.Append(text);
}

template <bool kLeft, bool kRight>
NodePtr BindTrim(Nodes arguments) {
  arguments.resize(2, MakeString(" "));
  return Bind<Trim<kLeft, kRight>>(arguments);
}

bool Substring(StringWriter& out, Text text, int64_t start, int64_t length) {
  if (length < 0) return false;
  if (start < 0) {
    start += CountCharacters(text) + 1;
    if (start < 1) return true;
  }
  out.Append(FirstCharacters(SkipCharacters(text, start - 1), length));
  return true;
}

NodePtr BindSubstring(Nodes arguments) {
  arguments.resize(3, MakeInteger(Type::kBigInt, INT64_MAX));
  return Bind<Substring>(arguments);
}

void Left(StringWriter& out, Text text, int64_t count) { out.Append(FirstCharacters(text, count)); }
void Right(StringWriter& out, Text text, int64_t count) { out.Append(LastCharacters(text, count)); }

NodePtr BindRepeat(Nodes arguments) {
  arguments = CoerceEach(arguments, {Type::kString, Type::kBigInt});
  return MakeStrict(Type::kString, arguments, [](const Call& call) {
    const Integers times(call[1]);
    const bool is_uniform = call[1].constant && call.wanted == nullptr;
    const std::size_t copies = is_uniform ? std::clamp<int64_t>(times[0], 0, 1 << 16) : 1;
    return GenerateStrings(call, BytesOf(call[0], call.rows) * copies,
                           [times, texts = Strings(call[0])](std::size_t row, StringWriter& out) {
                             out.AppendRepeated(texts[row], times[row]);
                           });
  });
}

void Reverse(StringWriter& out, Text text) {
  while (!text.empty()) {
    const Text last = LastCharacters(text, 1);
    out.Append(last);
    text.remove_suffix(last.size());
  }
}

/// An empty `from` is found around every character.
void Replace(StringWriter& out, Text text, Text from, Text to) {
  for (std::size_t found = text.find(from); found != Text::npos; found = text.find(from)) {
    out.Append(text.substr(0, found));
    out.Append(to);
    text.remove_prefix(found + from.size());
    if (!from.empty()) continue;
    if (text.empty()) return;
    out.Append(FirstCharacters(text, 1));
    text = SkipCharacters(text, 1);
  }
  out.Append(text);
}

template <bool kLeft>
bool Pad(StringWriter& out, Text text, int64_t length, Text padding) {
  const int64_t padding_length = CountCharacters(padding);
  if (length < 0 || padding_length == 0) return false;
  text = FirstCharacters(text, length);
  const int64_t missing = length - CountCharacters(text);
  if (!kLeft) out.Append(text);
  out.AppendRepeated(padding, missing / padding_length);
  out.Append(FirstCharacters(padding, missing % padding_length));
  if (kLeft) out.Append(text);
  return true;
}

bool SplitIndex(StringWriter& out, Text text, Text separator, int64_t index) {
  if (index < 0 || text.empty() || separator.empty()) return false;
  for (; index > 0; --index) {
    const std::size_t found = text.find(separator);
    if (found == Text::npos) return false;
    text.remove_prefix(found + separator.size());
  }
  out.Append(text.substr(0, text.find(separator)));
  return true;
}

int64_t Locate(Text part, Text text, int64_t start) {
  if (part.empty()) return 1;
  const std::size_t from = FirstCharacters(text, std::max<int64_t>(start, 1) - 1).size();
  const std::size_t found = text.find(part, from);
  return found == Text::npos ? 0 : CountCharacters(text.substr(0, found)) + 1;
}

NodePtr BindLocate(Nodes arguments) {
  arguments.resize(3, MakeInteger(Type::kBigInt, 1));
  return Bind<Locate>(arguments);
}

bool StartsWith(Text text, Text start) { return text.starts_with(start); }
bool EndsWith(Text text, Text end) { return text.ends_with(end); }

void InitCap(StringWriter& out, Text text) {
  char* to = out.Extend(text.size());
  bool in_word = false;
  for (const unsigned char byte : text) {
    *to++ = in_word ? absl::ascii_tolower(byte) : absl::ascii_toupper(byte);
    in_word = absl::ascii_isalnum(byte);
  }
}

int64_t FirstCodePoint(Text text) {
  utf8proc_int32_t code = 0;
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  return utf8proc_iterate(bytes, std::ssize(text), &code) > 0 ? code : 0;
}

NodePtr BindChr(Nodes number) {
  return MakeStrict(
      Type::kString, CoerceEach(std::move(number), {Type::kBigInt}), [](const Call& call) {
        return GenerateStrings(
            call, call.rows, [in = Integers(call[0])](std::size_t row, StringWriter& out) {
              if (in[row] < 0) return;
              utf8proc_uint8_t bytes[4];
              const auto size =
                  utf8proc_encode_char(static_cast<utf8proc_int32_t>(in[row] % 256), bytes);
              // The bound is for GCC, which otherwise warns of a copy beyond it.
              out.Append({reinterpret_cast<const char*>(bytes),
                          std::min<std::size_t>(size, sizeof bytes)});
            });
      });
}

constexpr Function kStringFunctions[] = {
    {"||", 2, kAnyNumber, BindConcat},
    {"CONCAT", 1, kAnyNumber, BindConcat},
    {"CONCAT_WS", 2, kAnyNumber, BindConcatWithSeparator},
    {"CHAR_LENGTH", 1, 1, BindCharLength},
    {"CHARACTER_LENGTH", 1, 1, BindCharLength},
    {"UPPER", 1, 1, Bind<ChangeCase<true>>},
    {"LOWER", 1, 1, Bind<ChangeCase<false>>},
    {"INITCAP", 1, 1, Bind<InitCap>},
    {"ASCII", 1, 1, Bind<FirstCodePoint>},
    {"CHR", 1, 1, BindChr},
    {"BTRIM", 1, 2, BindTrim<true, true>},
    {"LTRIM", 1, 2, BindTrim<true, false>},
    {"RTRIM", 1, 2, BindTrim<false, true>},
    {"SUBSTRING", 2, 3, BindSubstring},
    {"SUBSTR", 2, 3, BindSubstring},
    {"LEFT", 2, 2, Bind<Left>},
    {"RIGHT", 2, 2, Bind<Right>},
    {"REPEAT", 2, 2, BindRepeat},
    {"REVERSE", 1, 1, Bind<Reverse>},
    {"REPLACE", 3, 3, Bind<Replace>},
    {"LPAD", 3, 3, Bind<Pad<true>>},
    {"RPAD", 3, 3, Bind<Pad<false>>},
    {"SPLIT_INDEX", 3, 3, Bind<SplitIndex>},
    {"POSITION", 2, 2, BindLocate},
    {"LOCATE", 2, 3, BindLocate},
    {"INSTR", 2, 2,
     [](Nodes both) {
       return BindLocate({both[1], both[0]});
     }},
    {"STARTSWITH", 2, 2, Bind<StartsWith>},
    {"ENDSWITH", 2, 2, Bind<EndsWith>},
};

}  // namespace

std::span<const Function> StringFunctions() { return kStringFunctions; }

}  // namespace weir::expression
