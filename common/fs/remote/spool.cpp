#include "common/fs/remote/spool.h"

#include <sys/mman.h>

namespace weir::fs {

Spool::~Spool() {
  if (mapping_ != nullptr) munmap(mapping_, file_bytes_);
}

void Spool::Append(std::string_view bytes) {
  constexpr std::size_t kMaxMemoryBytes = 8 << 20;
  if (memory_.size() + bytes.size() <= kMaxMemoryBytes) {
    memory_ += bytes;
    return;
  }
  if (!file_) file_.emplace(OpenFile::Nameless(directory_));
  Spill(memory_);
  memory_.clear();
  Spill(bytes);
}

std::string_view Spool::Finish() {
  if (!file_) return memory_;
  Spill(memory_);
  void* mapping = mmap(nullptr, file_bytes_, PROT_READ, MAP_SHARED, file_->descriptor(), 0);
  if (mapping == MAP_FAILED) ThrowFileError("map", file_->path());
  mapping_ = mapping;
  return {static_cast<const char*>(mapping_), file_bytes_};
}

void Spool::Spill(std::string_view bytes) {
  file_->Append(bytes);
  file_bytes_ += bytes.size();
}

}  // namespace weir::fs
