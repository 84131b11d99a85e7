#include "api/error.h"
#include "memory_files.h"
#include "operators/connectors/files/file_reader.h"
#include "operators/connectors/formats/encoder.h"
#include "targets.h"

namespace weir::fuzz {
namespace {

using operators::InputFormat;

std::vector<InputFormat> MakeFormats() {
  using Kind = InputFormat::Kind;
  using operators::InputField;
  using operators::TimestampPattern;
  const auto field = [](const char* name, Type type) { return InputField{name, type, name}; };
  const std::vector<InputField> plain = {field("s", Type::kString), field("n", Type::kBigInt)};
  const std::vector<InputField> typed = {field("b", Type::kBoolean), field("i", Type::kInt),
                                         field("d", Type::kDouble), field("y", Type::kBytes),
                                         field("t", Type::kTimestamp)};
  const std::vector<InputField> spelt = {
      {"t", Type::kTimestamp, "a.t", TimestampPattern("dd/MM/yyyy HH:mm")},
      {"e", Type::kTimestamp, "a.b.e", TimestampPattern("epoch-seconds")},
      field("s", Type::kString)};
  return {{Kind::kCsv, plain},
          {Kind::kCsv, typed},
          {Kind::kCsv, spelt, "NA", ';'},
          {Kind::kJson, plain},
          {Kind::kJson, typed},
          {Kind::kJson, spelt, "NA"},
          {Kind::kText, {field("line", Type::kString)}},
          {Kind::kCsv, {field("s", Type::kString)}}};
}

struct FileRows {
  void Add(const SplitRows& rows) {
    if (rows.size > 0) good.emplace_back(rows.columns, RepeatLane(Lane{}, rows.size));
    for (const BadRow& row : rows.bad) bad.emplace_back(row.position, row.raw);
  }

  bool operator==(const FileRows& other) const {
    if (bad != other.bad || good.empty() != other.good.empty()) return false;
    return good.empty() || std::ranges::equal(Batch::Concat(good).columns(),
                                              Batch::Concat(other.good).columns(), SameValues);
  }

  std::vector<Batch> good;
  std::vector<std::pair<std::int64_t, std::string>> bad;
};

void ReadRange(std::string_view file, const InputFormat& format, operators::RowRange range,
               std::size_t rows_at_once, FileRows& into) {
  operators::FileReader reader("file", std::make_unique<MemoryFile>(file), format, {},
                               std::move(range));
  for (SplitRows rows; rows.next != SplitRows::Next::kEnd;) {
    rows = reader.Read(rows_at_once);
    into.Add(rows);
  }
}

/// A zone's offset can lead out of the years 0 to 9999, which are all that a source reads.
bool HasRemoteTime(const Column& column) {
  return column.type() == Type::kTimestamp && std::ranges::any_of(column.ints(), [](auto time) {
           return time < -62'167'219'200'000 || time > 253'402'300'799'999;
         });
}

/// What a sink writes, a source reads as the same rows.
void CheckRoundTrip(const Batch& rows, const InputFormat& format) {
  if (std::ranges::any_of(rows.columns(), HasRemoteTime)) return;
  const bool json = format.kind == InputFormat::Kind::kJson;
  const auto encoder = json ? operators::Encoder::Json(format.schema())
                            : operators::Encoder::Csv(format.schema(), false);
  BufferBuilder written;
  written.Append(encoder.header());
  encoder.Append(rows, written);
  FileRows again;
  ReadRange(written.view(), format, {}, 1000, again);
  WEIR_CHECK(again.bad.empty());
  // A CSV row of nothing but NULLs and empty strings is a blank line.
  if (json || (!again.good.empty() && Batch::Concat(again.good).size() == rows.size())) {
    WEIR_CHECK(again == FileRows{{rows}});
  }
}

}  // namespace

bool Formats(std::string_view input) {
  static const std::vector<InputFormat> formats = MakeFormats();
  if (input.empty()) return false;
  const InputFormat& format = formats[static_cast<std::uint8_t>(input[0]) % formats.size()];
  const std::string_view file = input.substr(1);
  FileRows whole;
  try {
    ReadRange(file, format, {}, 1000, whole);
  } catch (const PermanentError&) {
    return false;
  }
  // Neither the size of a batch nor where the file is cut changes what is read.
  FileRows pieces;
  ReadRange(file, format, {.end = file.size() / 2}, 1, pieces);
  ReadRange(file, format, {.begin = file.size() / 2}, 2, pieces);
  WEIR_CHECK(pieces == whole);

  const bool is_writable = format.kind != InputFormat::Kind::kText && !format.null_literal;
  if (is_writable && !whole.good.empty()) CheckRoundTrip(Batch::Concat(whole.good), format);
  return !whole.good.empty();
}

}  // namespace weir::fuzz
