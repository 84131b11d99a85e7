#include "state/storage/snapshot_writer.h"

#include <fmt/core.h>

#include "api/error.h"
#include "common/fs/path.h"
#include "common/log.h"
#include "state/storage/layout.h"

namespace weir::state {

SnapshotWriter::SnapshotWriter(FileSystem& files, IdGenerator& ids, WriterSettings settings,
                               const std::atomic<bool>& aborted)
    : files_(files), ids_(ids), settings_(std::move(settings)), aborted_(aborted) {}

SnapshotWriter::~SnapshotWriter() {
  if (finished_) return;
  for (File& file : by_scope_) {
    if (file.relative_path.empty()) continue;
    try {
      file.stream.reset();
      files_.Remove(fs::Join(settings_.directory, file.relative_path));
      // Only if that was its last file.
      if (settings_.file_prefix.empty()) files_.Remove(settings_.directory);
    } catch (const std::exception& error) {
      log::Warn("a failed upload left a file behind: {}", error.what());
    }
  }
}

void SnapshotWriter::BeginExtent(Scope scope) {
  scope_ = scope;
  extent_.Clear();
}

void SnapshotWriter::Count(std::uint64_t size_bytes) {
  written_bytes_ += size_bytes;
  if (!has_directory() && written_bytes_ > kMaxJobManagerStateBytes) {
    throw Error(
        fmt::format("a task's state exceeds the {} MiB that the JobManager's memory takes; set "
                    "execution.checkpointing.dir",
                    kMaxJobManagerStateBytes >> 20));
  }
}

void SnapshotWriter::ThrowIfAborted() const {
  if (aborted_) throw Error("the checkpoint was aborted");
}

void SnapshotWriter::Append(std::string_view payload, KeyGroupSpan key_groups) {
  ThrowIfAborted();
  const BlockHeader header = MakeBlockHeader(payload, key_groups);
  const std::size_t size = header.size() + payload.size();
  Count(size);
  if (has_directory() && extent_.path().empty() &&
      extent_.inline_blocks().size() + size > settings_.inline_threshold_bytes) {
    StartFile();
  }
  Write({header.data(), header.size()});
  Write(payload);
}

std::string SnapshotWriter::NewPath() const {
  if (!settings_.file_prefix.empty() || scope_ == Scope::kExclusive) {
    return settings_.file_prefix + ids_.NextHex();
  }
  return fmt::format("../{}/{}", kSharedDirectory,
                     SharedFileName(settings_.checkpoint, ids_.NextHex()));
}

void SnapshotWriter::StartFile() {
  File& file = by_scope_[static_cast<std::size_t>(scope_)];
  if (file.relative_path.empty()) {
    file.relative_path = NewPath();
    file.stream = files_.Create(fs::Join(settings_.directory, file.relative_path));
  }
  extent_.set_path(file.relative_path);
  extent_.set_offset(file.size_bytes);
  Write(std::exchange(*extent_.mutable_inline_blocks(), {}));
}

void SnapshotWriter::Write(std::string_view bytes) {
  if (extent_.path().empty()) {
    extent_.mutable_inline_blocks()->append(bytes);
    return;
  }
  File& file = by_scope_[static_cast<std::size_t>(scope_)];
  file.size_bytes += bytes.size();
  extent_.set_size(extent_.size() + bytes.size());
  if (file.buffer.size() + bytes.size() > settings_.write_buffer_bytes) Flush(file);
  if (bytes.size() > settings_.write_buffer_bytes) {
    file.stream->Append(bytes);
  } else {
    file.buffer.Append(bytes);
  }
}

void SnapshotWriter::Flush(File& file) {
  if (file.buffer.size() > 0) file.stream->Append(file.buffer.view());
  file.buffer.Resize(0);
}

proto::Extent SnapshotWriter::EndExtent() { return std::move(extent_); }

void SnapshotWriter::Finish() {
  for (File& file : by_scope_) {
    if (!file.stream) continue;
    Flush(file);
    file.stream->Close();
  }
  finished_ = true;
  for (const auto& hand_over : hand_overs_) hand_over();
}

}  // namespace weir::state
