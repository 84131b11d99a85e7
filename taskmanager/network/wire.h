#pragma once

#include "taskmanager/network/envelope.h"

namespace weir::taskmanager {

/// Starts every envelope on a connection. The body follows: a frame of rows, then a trigger.
struct WireHeader {
  std::uint32_t magic;
  std::uint32_t flags;
  std::uint64_t attempt;
  std::uint32_t vertex;
  std::uint32_t subtask;
  std::uint32_t edge;
  std::uint32_t from_subtask;
  Timestamp watermark;
  std::uint64_t charge_bytes;
  std::uint64_t credit_bytes;
  std::uint32_t rows_size;
  std::uint32_t trigger_size;

  /// Throws Error unless a peer of this protocol version wrote the header.
  std::size_t BodySize() const;
};

/// What a connection starts with: an envelope that is empty and for no task.
Buffer EncodeGreeting();
/// Throws Error unless `bytes`, of which there is at least one, is that or its beginning.
void RequireGreeting(std::string_view bytes);

/// Throws PermanentError if the rows exceed 4 GiB.
Buffer EncodeEnvelope(const Envelope& envelope);
/// The rows share `body`. Throws Error if it is malformed.
Envelope DecodeEnvelope(const WireHeader& header, const Buffer& body);

}  // namespace weir::taskmanager
