#include "operators/connectors/files/file_split.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>

#include "common/fs/path.h"
#include "operators/connectors/files/file_listing.h"
#include "operators/connectors/source/position.h"

namespace weir::operators {
namespace {

/// Per subtask. More than one is open only under `max-drift`.
constexpr std::size_t kMaxOpenFiles = 64;
constexpr std::size_t kFingerprintBytes = 16 << 10;
constexpr char kPiecePositionVersion = 2;
/// Enough to get past a few bad ones.
constexpr std::size_t kPeekedRows = 64;

/// Covers both ends of the file. Unlike the modification time, it survives a copy.
std::uint64_t Fingerprint(ReadableFile& file) {
  std::vector<char> bytes(std::min<std::uint64_t>(file.size_bytes(), kFingerprintBytes));
  uLong checksum = 0;
  for (const std::uint64_t offset : {std::uint64_t{0}, file.size_bytes() - bytes.size()}) {
    const std::size_t size = file.ReadAt(offset, bytes);
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), size);
  }
  return checksum;
}

[[noreturn]] void ThrowChanged(const std::string& path) {
  throw PermanentError(
      fmt::format("{} changed after reading began, so rows would be lost or repeated; write a file "
                  "under a name that starts with a dot, and rename it when it is complete",
                  path));
}

std::int64_t CountLinesBefore(ReadableFile& file, std::uint64_t end) {
  std::vector<char> block(std::size_t{1} << 20);
  std::int64_t lines = 0;
  for (std::uint64_t offset = 0; offset < end; offset += block.size()) {
    const auto part = std::span(block).first(std::min<std::uint64_t>(block.size(), end - offset));
    lines += std::ranges::count(part.first(file.ReadAt(offset, part)), '\n');
  }
  return lines;
}

class FileSplit final : public Split {
 public:
  FileSplit(FileShelf& shelf, const std::string& name, FilePieces& pieces, std::uint64_t piece)
      : shelf_(shelf),
        name_(name),
        lane_(PieceLane(FileLane(name), piece)),
        pieces_(pieces),
        progress_(pieces.at(piece)) {}
  ~FileSplit() override { std::erase(shelf_.open, &reader_); }

  Lane lane() const override { return lane_; }

  SplitRows Read(std::size_t max_rows) override {
    SplitRows rows{.next = SplitRows::Next::kEnd};
    if (reader_ || Open()) {
      rows = reader_->Read(max_rows);
      progress_.file.position = reader_->position();
    }
    if (rows.next == SplitRows::Next::kEnd) {
      const auto now = shelf_.file_system.Stat(path());
      if (now && now->size_bytes != progress_.file.size_bytes) ThrowChanged(path());
      progress_.file.phase = FileProgress::Phase::kEnded;
    }
    return rows;
  }

  SplitRows Peek() override {
    if (progress_.piece_bytes > 0) return {};
    try {
      FileReader reader(path(), shelf_.file_system.Open(path()), shelf_.format, {});
      return reader.Read(kPeekedRows);
    } catch (const Error&) {
      return {};  // Read reports it, when the files before this one are done.
    }
  }

  BadRow Describe(std::size_t row) const override { return reader_->Describe(row); }
  std::string Position() const override { return progress_.Encode(name_); }

 private:
  std::string path() const { return fs::Join(shelf_.root, name_); }
  std::uint64_t begin() const { return progress_.piece * progress_.piece_bytes; }

  /// Returns false if the split turns out to have no rows.
  bool Open() {
    if (shelf_.open.size() == kMaxOpenFiles) {
      shelf_.open.front()->reset();
      shelf_.open.pop_front();
    }
    auto file = shelf_.file_system.Open(path());
    if (progress_.file.phase == FileProgress::Phase::kUnread) {
      Begin(*file);
    } else {
      progress_.RequireUnchanged(path(), *file);
    }
    RowRange range;
    if (progress_.piece_bytes > 0 && FileContent::IsGzip(*file)) {
      // It can only be read from its start, so the first piece has it all.
      if (progress_.piece > 0) return false;
    } else if (progress_.piece_bytes > 0) {
      range = {begin(), begin() + progress_.piece_bytes, [this] { return UncountedLines(); }};
    }
    reader_ = std::make_unique<FileReader>(path(), std::move(file), shelf_.format,
                                           progress_.file.position, std::move(range));
    shelf_.open.push_back(&reader_);
    return true;
  }

  void Begin(ReadableFile& file) {
    // The other subtasks cut the file by its size too, and no byte may be left out or read twice.
    const bool is_cut = progress_.piece_bytes > 0 || file.size_bytes() > shelf_.largest_whole_bytes;
    if (is_cut && file.size_bytes() != progress_.file.size_bytes) ThrowChanged(path());
    progress_.file.size_bytes = file.size_bytes();
    progress_.file.fingerprint = Fingerprint(file);
    progress_.file.phase = FileProgress::Phase::kReading;
    if (progress_.piece == 0) return;
    if (!shelf_.scans_to_piece) {
      // The line that holds this byte is the last of the piece before.
      progress_.file.position.offset = progress_.counted_from = begin() - 1;
      return;
    }
    const auto here = std::make_reverse_iterator(pieces_.find(progress_.piece));
    const auto nearest = std::find_if(here, pieces_.rend(), [](const auto& earlier) {
      return earlier.second.file.position.offset > 0 && earlier.second.counted_from == 0;
    });
    if (nearest != pieces_.rend()) progress_.file.position = nearest->second.file.position;
  }

  /// Reads all that the piece jumped over, which is worth it only for a bad row.
  std::int64_t UncountedLines() {
    if (progress_.counted_from == 0) return 0;
    if (!uncounted_lines_) {
      uncounted_lines_ = CountLinesBefore(*shelf_.file_system.Open(path()), progress_.counted_from);
    }
    return *uncounted_lines_;
  }

  FileShelf& shelf_;
  const std::string& name_;
  Lane lane_;
  const FilePieces& pieces_;
  FileProgress& progress_;
  std::unique_ptr<FileReader> reader_;
  std::optional<std::int64_t> uncounted_lines_;
};

}  // namespace

std::string_view FileProgress::Decode(std::string_view stored) {
  return stored.starts_with(kPositionVersion)
             ? DecodePosition(stored, file)
             : DecodePosition(stored, *this, kPiecePositionVersion);
}

std::string FileProgress::Encode(std::string_view name) const {
  return piece_bytes == 0 ? EncodePosition(file, name)
                          : EncodePosition(*this, name, kPiecePositionVersion);
}

void FileProgress::RequireUnchanged(const std::string& path, ReadableFile& now) const {
  if (now.size_bytes() != file.size_bytes || Fingerprint(now) != file.fingerprint) {
    ThrowChanged(path);
  }
}

Lane PieceLane(Lane file, std::uint64_t piece) { return SplitLane(LaneNumber(file) + piece); }

std::unique_ptr<Split> MakeFileSplit(FileShelf& shelf, const std::string& name, FilePieces& pieces,
                                     std::uint64_t piece) {
  return std::make_unique<FileSplit>(shelf, name, pieces, piece);
}

}  // namespace weir::operators
