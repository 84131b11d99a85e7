#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "common/open_file.h"

namespace weir::fs {

/// Bytes that wait to be sent, perhaps more than once. Many go to a local file that has no name, so
/// a crash leaves nothing behind. Threading: one thread at a time.
class Spool {
 public:
  explicit Spool(std::string directory) : directory_(std::move(directory)) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  void Append(std::string_view bytes);
  /// All of them, for as long as this lives. Call it once, and append no more.
  std::string_view Finish();

 private:
  void Spill(std::string_view bytes);

  std::string directory_;
  std::string memory_;
  std::optional<OpenFile> file_;
  std::size_t file_bytes_ = 0;
  void* mapping_ = nullptr;
};

}  // namespace weir::fs
