#include "state/storage/blocks.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <bit>

#include "api/error.h"

namespace weir::state {
namespace {

constexpr std::uint16_t kMagic = 'W' | 'B' << 8;

struct Header {
  std::uint16_t magic;
  FormatVersion version;
  KeyGroupSpan key_groups;
  std::uint64_t payload_size;
  std::uint64_t payload_checksum;
  // A header has its own checksum because it is trusted when its payload is skipped.
  std::uint64_t header_checksum;

  std::uint64_t Checksum() const { return XXH3_64bits(this, offsetof(Header, header_checksum)); }
};

/// The bytes of one extent, from a file or from the metadata.
class ExtentReader {
 public:
  ExtentReader(FileSystem& files, const proto::Extent& extent)
      : extent_(extent), end_(SizeOf(extent)) {
    if (extent.path().empty()) return;
    const auto found = files.Stat(extent.path());
    if (!found) Fail("it is missing");
    file_ = files.OpenSized(extent.path(), found->size_bytes);
    if (end_ > file_->size_bytes() || extent.offset() > file_->size_bytes() - end_) {
      Fail("it is truncated");
    }
    file_->WillRead(extent.offset(), end_);
  }

  bool done() const { return position_ == end_; }

  std::uint64_t Skip(std::uint64_t size) {
    if (size > end_ - position_) Fail("it is truncated");
    return std::exchange(position_, position_ + size);
  }

  Buffer Read(std::uint64_t size) {
    const std::uint64_t start = Skip(size);
    if (!file_) return Buffer::Copy(std::string_view(extent_.inline_blocks()).substr(start, size));
    BufferBuilder bytes;
    if (file_->ReadAt(extent_.offset() + start, {bytes.Extend(size), size}) < size) {
      Fail("it is truncated");
    }
    return bytes.Finish();
  }

  [[noreturn]] void Fail(std::string_view problem) const {
    throw PermanentError(fmt::format(
        "cannot read {}: {}", extent_.path().empty() ? "inline state" : extent_.path(), problem));
  }

  [[noreturn]] void FailChecksum() const {
    Fail(fmt::format("it is damaged: wrong checksum before byte {}", extent_.offset() + position_));
  }

 private:
  const proto::Extent& extent_;
  std::unique_ptr<ReadableFile> file_;
  std::uint64_t position_ = 0;
  std::uint64_t end_;
};

}  // namespace

BlockHeader MakeBlockHeader(std::string_view payload, KeyGroupSpan key_groups,
                            FormatVersion version) {
  Header header{kMagic, version, key_groups, payload.size(),
                XXH3_64bits(payload.data(), payload.size())};
  header.header_checksum = header.Checksum();
  return std::bit_cast<BlockHeader>(header);
}

void ReadBlocks(FileSystem& files, const proto::Extent& extent, KeyGroupSpan wanted,
                const std::function<void(const Buffer&)>& visit) {
  ExtentReader reader(files, extent);
  while (!reader.done()) {
    const Header header = reader.Read(sizeof(Header)).as<Header>().front();
    if (header.magic != kMagic) reader.Fail("it is damaged, or was not written by Weir");
    if (header.header_checksum != header.Checksum()) reader.FailChecksum();
    if (header.version < FormatVersion::kFirst || header.version > FormatVersion::kLatest) {
      reader.Fail(fmt::format("its format, version {}, is from a later Weir",
                              static_cast<int>(header.version)));
    }
    if (header.key_groups.last < wanted.first || header.key_groups.first > wanted.last) {
      reader.Skip(header.payload_size);
      continue;
    }
    const Buffer payload = reader.Read(header.payload_size);
    if (XXH3_64bits(payload.data(), payload.size()) != header.payload_checksum) {
      reader.FailChecksum();
    }
    visit(payload);
  }
}

std::optional<std::string> ToBlock(const google::protobuf::MessageLite& message,
                                   FormatVersion version) {
  std::string bytes;
  if (!message.SerializeToString(&bytes)) return std::nullopt;
  const BlockHeader header = MakeBlockHeader(bytes, {}, version);
  bytes.insert(0, header.data(), header.size());
  return bytes;
}

bool ReadMessage(FileSystem& files, const std::string& path, std::uint64_t size_bytes,
                 google::protobuf::MessageLite& message) {
  proto::Extent whole;
  whole.set_path(path);
  whole.set_size(size_bytes);
  bool parsed = false;
  ReadBlocks(files, whole, {}, [&](const Buffer& block) {
    parsed = message.ParseFromArray(block.data(), static_cast<int>(block.size()));
  });
  return parsed;
}

std::uint64_t SizeOf(const proto::Extent& extent) {
  return extent.path().empty() ? extent.inline_blocks().size() : extent.size();
}

}  // namespace weir::state
