#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "common/config/options/security_options.h"
#include "common/library/library_store.h"
#include "jobmanager/rest/call.h"

namespace weir::rest {
namespace {

std::string DigestOf(const Call& call) {
  std::string digest = absl::AsciiStrToLower(call.arguments[0]);
  if (IsSha256(digest)) return digest;
  throw UsageError(fmt::format("'{}' is not a SHA-256 of 64 hex digits", call.arguments[0]));
}

LibraryStore& StoreOf(const Call& call) {
  config::RequireJobLibrariesEnabled(call.backend.configuration);
  if (call.backend.libraries == nullptr) throw NotFound("this JobManager takes no libraries");
  return *call.backend.libraries;
}

Json ViewOf(const LibraryFile& file) {
  return {{"sha256", file.sha256()}, {"size", file.size_bytes()}};
}

}  // namespace

Json DescribeLibrary(const Call& call) {
  const std::string digest = DigestOf(call);
  if (const auto file = StoreOf(call).Find(digest)) return ViewOf(*file);
  throw NotFound(fmt::format("There is no library {}", digest));
}

Json UploadLibrary(const Call& call) {
  const std::string digest = DigestOf(call);
  const Request& request = call.request;
  const auto content = [&](const LibraryFile::Append& append) {
    request.read_body ? request.read_body(append) : append(request.body);
  };
  return ViewOf(*StoreOf(call).Add(content, digest));
}

}  // namespace weir::rest
