#include "operators/connectors/formats/csv_header.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>
#include "api/error.h"
#include "common/byte_order_mark.h"
#include "operators/connectors/utf8.h"

namespace weir::operators {
namespace {

constexpr int kMaxLinesAboveHeader = 100;
constexpr std::string_view kUsualDelimiters = ",;\t|";

/// A line, taken for the header under one delimiter.
struct Candidate {
  CsvHeader header;
  RowText source;
  TextCursor after;
  std::vector<std::string> names;
  std::vector<const InputField*> missing;
  const InputField* ambiguous = nullptr;
};

void MatchFields(const InputFormat& format, Candidate& candidate) {
  std::map<std::string, std::vector<std::size_t>> by_folded_name;
  for (std::size_t cell = 0; cell < candidate.names.size(); ++cell) {
    by_folded_name[FoldName(candidate.names[cell])].push_back(cell);
    if (!IsBlank(candidate.names[cell])) candidate.header.named_width = cell + 1;
  }
  for (const InputField& field : format.fields) {
    std::vector<std::size_t> cells = by_folded_name[FoldName(field.from)];
    const auto inexact = [&](std::size_t cell) { return candidate.names[cell] != field.from; };
    if (!std::ranges::all_of(cells, inexact)) std::erase_if(cells, inexact);
    if (cells.empty()) {
      candidate.missing.push_back(&field);
      continue;
    }
    if (cells.size() > 1) candidate.ambiguous = &field;
    candidate.header.columns.push_back(cells.front());
  }
}

std::optional<Candidate> ReadCandidate(TextCursor input, char delimiter,
                                       const InputFormat& format) {
  CsvDialect dialect{.delimiter = delimiter};
  CsvRecord record;
  if (TextCursor trial = input; !ScanCsvRecord(trial, dialect, record)) return std::nullopt;
  const auto padded = [](const CsvCell& cell) {
    return !cell.quoted && cell.text.starts_with(' ');
  };
  dialect.spaces_after_delimiter =
      record.cells.size() > 1 && padded(record.cells[1]) &&
      std::all_of(record.cells.begin() + 1, record.cells.end(),
                  [&](const CsvCell& cell) { return padded(cell) || cell.text.empty(); });
  dialect.spaces_at_line_end = record.source.raw.ends_with(' ');
  if (!ScanCsvRecord(input, dialect, record) || record.IsEmpty()) return std::nullopt;
  if (record.fault != CsvRecord::Fault::kNone) return std::nullopt;

  Candidate candidate{.header = {.dialect = dialect, .width = record.cells.size()},
                      .source = record.source,
                      .after = input};
  std::string scratch;
  for (const CsvCell& cell : record.cells) candidate.names.emplace_back(cell.Value(scratch));
  MatchFields(format, candidate);
  return candidate;
}

void SkipLine(TextCursor& input) {
  input.text.remove_prefix(std::min(input.text.find_first_of("\r\n"), input.text.size()));
  if (input.text.starts_with('\r')) input.text.remove_prefix(1);
  if (input.text.starts_with('\n')) input.text.remove_prefix(1);
  ++input.line;
}

std::string Delimiters(std::string_view text, const InputFormat& format) {
  if (format.delimiter) return {*format.delimiter};
  // Excel's way of naming it.
  if (text.starts_with("sep=") && text.find_first_of("\r\n") == 5) return {text[4]};
  return std::string(kUsualDelimiters);
}

/// The first line that names all fields, or else the most.
std::optional<Candidate> BestCandidate(TextCursor input, const InputFormat& format) {
  const std::string delimiters = Delimiters(input.text, format);
  std::optional<Candidate> best;
  for (int line = 0; line <= kMaxLinesAboveHeader && !input.text.empty(); ++line) {
    for (const char delimiter : delimiters) {
      auto candidate = ReadCandidate(input, delimiter, format);
      if (!candidate || (best && best->missing.size() <= candidate->missing.size())) continue;
      best = std::move(candidate);
      if (best->missing.empty()) return best;
    }
    SkipLine(input);
  }
  return best;
}

std::string ExplainMissing(const Candidate& candidate) {
  const InputField& field = *candidate.missing.front();
  std::string advice = DidYouMean(field.from, candidate.names);
  if (!IsUtf8(candidate.source.raw)) {
    advice = " It is not UTF-8; save the file in that encoding.";
  } else if (advice.empty() && candidate.header.columns.empty()) {
    advice = " The file needs a header; if it has one, check 'delimiter'.";
  }
  return fmt::format("field '{}': there is no column '{}' in the header {}.{}", field.name,
                     field.from, Excerpt(candidate.source.raw), advice);
}

}  // namespace

CsvHeader CsvHeader::Find(TextCursor& start, const InputFormat& format) {
  if (start.is_last && start.text.find_first_not_of(" \t\r\n") == std::string_view::npos) return {};
  auto best = BestCandidate(start, format);
  if (!best) {
    throw PermanentError(fmt::format("there is no CSV header in the first {} lines or {} bytes",
                                     kMaxLinesAboveHeader + 1, start.text.size()));
  }
  start.line = best->source.line;
  if (!best->missing.empty()) throw PermanentError(ExplainMissing(*best));
  if (best->ambiguous != nullptr) {
    throw PermanentError(fmt::format("field '{}': the header has several columns called '{}'",
                                     best->ambiguous->name, best->ambiguous->from));
  }
  start = best->after;
  best->header.line = best->source.raw;
  best->header.marked_line = fmt::format("{}{}", kByteOrderMark, best->source.raw);
  return best->header;
}

}  // namespace weir::operators
