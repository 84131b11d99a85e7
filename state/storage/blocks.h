#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "api/buffer.h"
#include "api/file_system.h"
#include "api/lane.h"
#include "proto/snapshot.pb.h"

// Everything that a snapshot stores is a run of versioned, checksummed blocks (docs/formats.md).
namespace weir::state {

/// The key groups, inclusive, that a block may hold, so that a restore can skip the block.
struct KeyGroupSpan {
  std::uint16_t first = 0;
  std::uint16_t last = kMaxKeyGroups - 1;
};

using BlockHeader = std::array<char, 32>;
/// A block has the lowest version whose readers understand its payload.
enum class FormatVersion : std::uint16_t { kFirst = 1, kChangelog = 2, kLatest = kChangelog };
BlockHeader MakeBlockHeader(std::string_view payload, KeyGroupSpan key_groups = {},
                            FormatVersion version = FormatVersion::kFirst);

/// Calls `visit` with the payload of each block of `extent` that may hold any of `wanted`.
/// The extent's path is absolute. Throws PermanentError, naming the file, if it is missing,
/// truncated or damaged.
void ReadBlocks(FileSystem& files, const proto::Extent& extent, KeyGroupSpan wanted,
                const std::function<void(const Buffer&)>& visit);

/// The content of a file that holds one message. Nothing if that is over protobuf's 2 GiB.
std::optional<std::string> ToBlock(const google::protobuf::MessageLite& message,
                                   FormatVersion version = FormatVersion::kFirst);
/// Reads such a file. Returns false if it holds no such message. Throws as ReadBlocks does.
bool ReadMessage(FileSystem& files, const std::string& path, std::uint64_t size_bytes,
                 google::protobuf::MessageLite& message);

/// The bytes of an extent, stored or inline.
std::uint64_t SizeOf(const proto::Extent& extent);

}  // namespace weir::state
