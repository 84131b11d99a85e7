#include "taskmanager/task/input/input_queue.h"

#include <algorithm>

#include "api/error.h"

namespace weir::taskmanager {
namespace {

// Below this, copying a frame costs less than giving it a slice of its own.
constexpr std::size_t kSmallFrameBytes = 4 << 10;

}  // namespace

void InputQueue::Push(QueuedRows rows, std::uint64_t charge_bytes) {
  charge_bytes_ += charge_bytes;
  elements_.emplace_back(Rows{std::move(rows), charge_bytes});
}

void InputQueue::Push(StreamStatus status) {
  if (!empty() && std::holds_alternative<StreamStatus>(elements_.back())) elements_.pop_back();
  elements_.emplace_back(status);
}

void InputQueue::MergeSmallFrames(std::size_t limit) {
  std::vector<Batch> parts;
  std::size_t rows = 0;
  std::uint64_t charge_bytes = 0;
  for (const auto& element : elements_) {
    const auto* next = std::get_if<Rows>(&element);
    if (next == nullptr || next->queued.resume != 0) break;
    rows += next->queued.rows.size();
    if (rows > limit || next->queued.rows.size_bytes() > kSmallFrameBytes) break;
    parts.push_back(next->queued.rows);
    charge_bytes += next->charge_bytes;
  }
  if (parts.size() < 2) return;
  for (std::size_t i = 1; i < parts.size(); ++i) elements_.pop_front();
  elements_.front() = Rows{{Batch::Concat(parts)}, charge_bytes};
}

QueuedRows InputQueue::Peek(std::size_t limit) {
  if (elements_.size() > 1) MergeSmallFrames(limit);
  const QueuedRows& front = std::get<Rows>(elements_.front()).queued;
  if (front.rows.size() <= limit) return front;
  // Equal slices, rather than full ones and a remnant.
  const std::size_t slices = (front.rows.size() + limit - 1) / limit;
  return {front.rows.Slice(0, (front.rows.size() + slices - 1) / slices), front.resume};
}

std::uint64_t InputQueue::Consume(Progress progress) {
  Rows& front = std::get<Rows>(elements_.front());
  const std::size_t size = front.queued.rows.size();
  WEIR_CHECK(progress.rows <= size);
  const std::uint64_t freed = front.charge_bytes * progress.rows / size;
  charge_bytes_ -= freed;
  if (progress.rows == size) {
    elements_.pop_front();
  } else {
    front.queued = {front.queued.rows.Slice(progress.rows, size - progress.rows), progress.resume};
    front.charge_bytes -= freed;
  }
  return freed;
}

void InputQueue::CopyFirstRows(std::size_t limit, std::vector<Batch>& into) const {
  for (auto element = elements_.begin(); element != elements_.end() && limit > 0; ++element) {
    const auto* next = std::get_if<Rows>(&*element);
    if (next == nullptr) continue;
    const Batch& rows = next->queued.rows;
    limit -= into.emplace_back(rows.size() <= limit ? rows : rows.Slice(0, limit)).size();
  }
}

void InputQueue::CopyRowsBefore(CheckpointId barrier, std::vector<QueuedRows>& into) const {
  for (const auto& element : elements_) {
    if (const auto* rows = std::get_if<Rows>(&element)) into.push_back(rows->queued);
    const auto* id = std::get_if<CheckpointId>(&element);
    if (id != nullptr && *id == barrier) return;
  }
}

}  // namespace weir::taskmanager
