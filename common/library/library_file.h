#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "common/open_file.h"

namespace weir {

/// The largest library.
inline constexpr std::uint64_t kMaxLibraryBytes = std::uint64_t{2} << 30;

/// Whether `text` is 64 hex digits in lower case.
bool IsSha256(std::string_view text);

/// An immutable copy of a library, in a file without a name: nothing can change it while it is
/// loaded, and nothing stays behind when the process dies. Thread-safe.
class LibraryFile {
 public:
  using Append = std::function<void(std::string_view bytes)>;
  /// Passes the whole content to its argument, a piece at a time.
  using Content = std::function<void(const Append&)>;

  /// Throws Error, or UsageError past kMaxLibraryBytes.
  LibraryFile(const std::string& directory, const Content& content);

  const std::string& sha256() const { return sha256_; }
  std::uint64_t size_bytes() const { return size_bytes_; }
  /// Fewer bytes only at the end.
  std::string Read(std::uint64_t offset, std::size_t size) const;
  /// By which this process can open it, for as long as this object lives.
  std::string Path() const;

 private:
  OpenFile file_;
  std::uint64_t size_bytes_ = 0;
  std::string sha256_;
};

}  // namespace weir
