#include "taskmanager/daemon/frame_assembler.h"

#include <algorithm>

namespace weir::taskmanager {
namespace {

/// Only a huge row makes a frame larger.
constexpr std::size_t kUnprovenFrameBytes = std::size_t{1} << 20;

}  // namespace

FrameAssembler::Space FrameAssembler::Room() {
  Space space{.body = {body_.data() + body_read_, body_.size() - body_read_}};
  if (body_.size() == body_size_) {
    space.header = std::span(reinterpret_cast<char*>(&next_), sizeof next_).subspan(header_read_);
  }
  return space;
}

void FrameAssembler::OnRead(std::size_t size) {
  const std::size_t of_body = std::min(size, body_.size() - body_read_);
  body_read_ += of_body;
  header_read_ += size - of_body;
  if (of_body > 0 && body_read_ == body_.size()) {
    body_read_ == body_size_ ? Deliver() : body_.Resize(std::min(body_size_, 2 * body_read_));
  }
  if (header_read_ < sizeof next_) return;
  header_read_ = 0;
  current_ = next_;
  body_size_ = current_.BodySize();
  body_.Resize(std::min(body_size_, kUnprovenFrameBytes));
  if (body_size_ == 0) Deliver();
}

void FrameAssembler::Deliver() {
  body_size_ = body_read_ = 0;
  receiver_.Send(DecodeEnvelope(current_, body_.Finish()));
}

}  // namespace weir::taskmanager
