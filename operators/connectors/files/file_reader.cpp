#include "operators/connectors/files/file_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/error.h"
#include "common/byte_order_mark.h"

namespace weir::operators {
namespace {

/// Small enough to stay in a core's cache. A header must end within the first block.
constexpr std::size_t kBlockBytes = 256 << 10;
constexpr std::size_t kMaxKeptBytes = 4 << 20;

void SkipByteOrderMark(std::string_view& text) {
  const bool has_wide_ascii = text.size() >= 4 && ((text[0] == 0 && text[2] == 0 && text[3] != 0) ||
                                                   (text[0] != 0 && text[1] == 0 && text[3] == 0));
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || has_wide_ascii) {
    throw PermanentError("the file is UTF-16 or UTF-32; save it as UTF-8");
  }
  text = WithoutByteOrderMark(text);
}

}  // namespace

FileReader::FileReader(std::string path, std::unique_ptr<ReadableFile> file,
                       const InputFormat& format, TextPosition start, RowRange range)
    : path_(std::move(path)),
      content_(FileContent::Open(std::move(file))),
      decoder_(Decoder::Create(format)),
      rows_(format, path_),
      range_(std::move(range)),
      position_(start) {}

SplitRows FileReader::Read(std::size_t max_rows) {
  try {
    if (end_offset_ == 0) ReadHeader();
    if (cursor_offset() < position_.offset && !SeekSome()) return {};
    if (cursor_offset() < range_.begin && !SkipSome()) return {};
    return Decode(max_rows);
  } catch (const PermanentError& error) {
    const bool in_header = cursor_offset() < position_.offset;
    const std::int64_t line = cursor_.line + (in_header ? 0 : range_.uncounted_lines());
    throw PermanentError(fmt::format("{}, line {}: {}", path_, line, error.what()));
  }
}

BadRow FileReader::Describe(std::size_t row) const {
  BadRow bad = rows_.Describe(row);
  bad.position += range_.uncounted_lines();
  return bad;
}

SplitRows FileReader::Decode(std::size_t max_rows) {
  constexpr std::size_t kTypicalRowBytes = 32;
  rows_.Start(std::min(max_rows, cursor_.text.size() / kTypicalRowBytes));
  // Rows point into the buffer, so it is refilled only while there are none.
  for (const std::uint64_t start = cursor_offset();; Refill()) {
    DecodeBuffered(max_rows);
    if (cursor_offset() != start || cursor_.is_last || start >= range_.end) break;
  }
  position_ = {cursor_offset(), cursor_.line};
  SplitRows rows = rows_.Finish();
  for (BadRow& bad : rows.bad) bad.position += range_.uncounted_lines();
  if ((cursor_.is_last && cursor_.text.empty()) || cursor_offset() >= range_.end) {
    rows.next = SplitRows::Next::kEnd;
  }
  return rows;
}

void FileReader::DecodeBuffered(std::size_t max_rows) {
  if (end_offset_ <= range_.end) return decoder_->Decode(cursor_, max_rows, rows_);
  // The range ends in this block, at a row that is not known yet.
  for (; max_rows > 0 && cursor_offset() < range_.end; --max_rows) {
    const std::uint64_t start = cursor_offset();
    decoder_->Decode(cursor_, 1, rows_);
    if (cursor_offset() == start) return;
  }
}

void FileReader::ReadHeader() {
  Refill();
  SkipByteOrderMark(cursor_.text);
  decoder_->ReadHeader(cursor_);
}

/// Returns whether it has reached `position_`.
bool FileReader::SeekSome() {
  cursor_.line = position_.line;
  if (position_.offset > end_offset_) {
    if (cursor_.is_last) throw PermanentError("the file ends before its stored position");
    cursor_.text = {};
    if (content_->TrySkip(position_.offset - end_offset_)) end_offset_ = position_.offset;
    Refill();
    if (position_.offset > end_offset_) return false;
  }
  cursor_.text.remove_prefix(position_.offset - cursor_offset());
  return true;
}

/// Returns whether it has reached the range, or the end of the file.
bool FileReader::SkipSome() {
  decoder_->Skip(cursor_, range_.begin - cursor_offset());
  position_ = {cursor_offset(), cursor_.line};
  if (cursor_offset() >= range_.begin || cursor_.is_last) return true;
  Refill();
  return false;
}

void FileReader::Refill() {
  const std::size_t kept = cursor_.text.size();
  if (kept > kMaxRowBytes) {
    throw PermanentError(fmt::format(
        "the row is longer than the limit of {} MiB; is a line end or a closing quote missing?",
        kMaxRowBytes >> 20));
  }
  if (buffer_.size() > kMaxKeptBytes && kept < kBlockBytes) {
    BufferBuilder smaller;  // A long row has passed, and many files may be open.
    smaller.Append(cursor_.text);
    buffer_ = std::move(smaller);
  } else if (kept > 0) {
    std::memmove(buffer_.data(), cursor_.text.data(), kept);
  }
  // Doubling keeps the time for a long row, which is scanned after every refill, linear.
  const std::size_t wanted = std::min(std::max(kBlockBytes, kept), kMaxRowBytes + 2 - kept);
  buffer_.Resize(kept + wanted + TextCursor::kPaddingBytes);
  const std::size_t read = content_->Read({buffer_.data() + kept, wanted});
  std::memset(buffer_.data() + kept + read, 0, TextCursor::kPaddingBytes);
  cursor_.text = {buffer_.data(), kept + read};
  cursor_.is_last = read < wanted;
  end_offset_ += read;
}

}  // namespace weir::operators
