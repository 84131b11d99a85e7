#include "common/library/library_file.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>

#include "api/error.h"

namespace weir {

bool IsSha256(std::string_view text) {
  return text.size() == std::size_t{2} * SHA256_DIGEST_LENGTH &&
         text.find_first_not_of("0123456789abcdef") == text.npos;
}

LibraryFile::LibraryFile(const std::string& directory, const Content& content)
    : file_(OpenFile::Nameless(directory)) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  WEIR_CHECK(hash && EVP_DigestInit_ex(hash.get(), EVP_sha256(), nullptr) == 1);
  content([&](std::string_view bytes) {
    size_bytes_ += bytes.size();
    if (size_bytes_ > kMaxLibraryBytes) {
      throw UsageError(fmt::format("a library has at most {} bytes", kMaxLibraryBytes));
    }
    WEIR_CHECK(EVP_DigestUpdate(hash.get(), bytes.data(), bytes.size()) == 1);
    file_.Append(bytes);
  });
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  WEIR_CHECK(EVP_DigestFinal_ex(hash.get(), digest.data(), nullptr) == 1);
  sha256_ = fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string LibraryFile::Read(std::uint64_t offset, std::size_t size) const {
  if (offset >= size_bytes_) return {};
  std::string bytes(std::min<std::uint64_t>(size, size_bytes_ - offset), '\0');
  if (file_.ReadAt(offset, bytes) < bytes.size()) ThrowFileError("read", file_.path(), EIO);
  return bytes;
}

// Not /proc/self, which a debugger would take to mean itself.
std::string LibraryFile::Path() const {
  return fmt::format("/proc/{}/fd/{}", std::filesystem::read_symlink("/proc/self").string(),
                     file_.descriptor());
}

}  // namespace weir
