#pragma once

#include <span>

#include "taskmanager/network/wire.h"

namespace weir::taskmanager {

/// Turns one connection's bytes into envelopes, without copying them. A frame's memory grows with
/// what has arrived, not with what its header announces. For one thread.
class FrameAssembler {
 public:
  /// Where the next bytes belong: first into `body`, which may be empty, and then into `header`.
  /// That is empty while the body needs more than there is room for yet.
  struct Space {
    std::span<char> body;
    std::span<char> header;
  };

  explicit FrameAssembler(Link& receiver) : receiver_(receiver) {}

  Space Room();
  /// That many bytes have been put there. Throws Error if they are malformed.
  void OnRead(std::size_t size);
  bool within_frame() const { return body_size_ > 0 || header_read_ > 0; }

 private:
  void Deliver();

  Link& receiver_;
  WireHeader current_{};
  WireHeader next_{};
  std::size_t header_read_ = 0;
  BufferBuilder body_;
  std::size_t body_size_ = 0;  // As announced.
  std::size_t body_read_ = 0;
};

}  // namespace weir::taskmanager
