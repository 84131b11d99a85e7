#include "operators/connectors/kafka/message_decoder.h"

#include <fmt/core.h>

#include <algorithm>

namespace weir::operators::kafka {

MessageDecoder::MessageDecoder(const InputFormat& format)
    : format_(format),
      json_(format.kind == InputFormat::Kind::kJson ? MakeJsonDecoder(format) : nullptr),
      rows_(format, "") {}

void MessageDecoder::Start() {
  entries_.clear();
  text_.Resize(0);
}

void MessageDecoder::Add(std::int64_t offset, std::string_view value) {
  entries_.push_back({offset, text_.size(), value.size()});
  text_.Append(value);
  text_.AppendValue('\n');
}

SplitRows MessageDecoder::Finish() {
  if (entries_.empty()) return {};
  const std::size_t size_bytes = text_.size();
  std::fill_n(text_.Extend(TextCursor::kPaddingBytes), TextCursor::kPaddingBytes, 0);
  rows_.Start(entries_.size());
  if (json_) {
    DecodeJson(size_bytes);
  } else {
    for (std::int64_t index = 0; const Entry& entry : entries_) {
      const RowText message{index++, text_.view().substr(entry.start, entry.size)};
      if (format_.kind == InputFormat::Kind::kCsv) {
        DecodeCsv(message);
      } else if (rows_.Append(0, message.raw, message)) {
        rows_.Keep(message);
      }
    }
  }
  SplitRows rows = rows_.Finish();
  for (BadRow& bad : rows.bad) bad.position = entries_[bad.position].offset;
  return rows;
}

// JSON treats a tab as it does a line end: a blank between tokens, and an error inside a string.
// So a message that spans lines can become one line, and all can be read as JSON lines are.
void MessageDecoder::DecodeJson(std::size_t size_bytes) {
  const std::string_view text = text_.view().substr(0, size_bytes);
  if (static_cast<std::size_t>(std::ranges::count(text, '\n')) != entries_.size()) {
    for (const Entry& entry : entries_) {
      char* value = text_.data() + entry.start;
      std::replace(value, value + entry.size, '\n', '\t');
    }
  }
  TextCursor cursor{.text = text, .is_last = true, .line = 0};
  json_->Decode(cursor, entries_.size(), rows_);
}

void MessageDecoder::DecodeCsv(RowText message) {
  // With the line end that follows it, so that an empty message is a record of one empty cell.
  TextCursor cursor{.text = {message.raw.data(), message.raw.size() + 1}, .is_last = true};
  ScanCsvRecord(cursor, {.delimiter = format_.delimiter.value_or(',')}, record_);
  if (record_.fault != CsvRecord::Fault::kNone) {
    return rows_.Reject(message, "a quote is never closed, or text follows it");
  }
  if (cursor.text.size() > 1) return rows_.Reject(message, "the message holds several rows");
  if (record_.cells.size() != format_.fields.size()) {
    return rows_.Reject(message, fmt::format("the schema has {} fields, but this row has {}",
                                             format_.fields.size(), record_.cells.size()));
  }
  for (std::size_t field = 0; field < record_.cells.size(); ++field) {
    const CsvCell& cell = record_.cells[field];
    if (!rows_.AppendCell(field, cell.Value(scratch_), cell.quoted, message)) return;
  }
  rows_.Keep(message);
}

BadRow MessageDecoder::Describe(std::size_t row) const {
  BadRow bad = rows_.Describe(row);
  bad.position = entries_[bad.position].offset;
  return bad;
}

}  // namespace weir::operators::kafka
