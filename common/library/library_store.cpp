#include "common/library/library_store.h"

#include <fmt/core.h>

#include <fstream>
#include <system_error>

#include "api/error.h"
#include "common/config/options/daemon_options.h"
#include "common/config/values.h"
#include "common/library/loader.h"

namespace weir {

LibraryStore::LibraryStore(const config::Configuration& configuration)
    : directory_(config::ParseDirectories(configuration.Get(config::kTmpDirs)).front()) {}

std::shared_ptr<const LibraryFile> LibraryStore::Add(const LibraryFile::Content& content,
                                                     std::string_view sha256) {
  const auto file = std::make_shared<const LibraryFile>(directory_, content);
  if (!sha256.empty() && file->sha256() != sha256) {
    throw UsageError(fmt::format("the content's SHA-256 is {}, not {}", file->sha256(), sha256));
  }
  const std::lock_guard lock(files_mutex_);
  const auto [entry, added] = files_.emplace(file->sha256(), file);
  if (added) unused_.push_back(file->sha256());
  // One that somebody still holds, such as a recovered job, stays.
  for (auto next = unused_.begin(); unused_.size() > kMaxUnused && next + 1 < unused_.end();) {
    if (files_.at(*next).use_count() > 1) {
      ++next;
    } else {
      files_.erase(*next);
      next = unused_.erase(next);
    }
  }
  return entry->second;
}

std::shared_ptr<const LibraryFile> LibraryStore::AddFile(const std::string& path) {
  return Add([&](const LibraryFile::Append& append) {
    std::string piece(kPieceBytes, '\0');
    std::ifstream file(path, std::ios::binary);
    while (file.read(piece.data(), kPieceBytes).gcount() > 0) {
      append({piece.data(), static_cast<std::size_t>(file.gcount())});
    }
    if (file.eof()) return;
    throw UsageError(fmt::format("read {}: {}", path, std::generic_category().message(errno)));
  });
}

std::shared_ptr<const LibraryFile> LibraryStore::Find(std::string_view sha256) const {
  const std::lock_guard lock(files_mutex_);
  const auto found = files_.find(sha256);
  return found == files_.end() ? nullptr : found->second;
}

void LibraryStore::Load(const std::string& name, const std::string& sha256, Registry& into) {
  try {
    into.AddAll(LoadOnce(sha256));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("cannot load the library {}: {}", name, error.what()));
  }
}

const Registry& LibraryStore::LoadOnce(const std::string& sha256) {
  const std::lock_guard loading(load_mutex_);
  if (const auto found = loaded_.find(sha256); found != loaded_.end()) return found->second;
  std::shared_ptr<const LibraryFile> file;
  {
    const std::lock_guard lock(files_mutex_);
    const auto found = files_.find(sha256);
    if (found == files_.end()) {
      throw UsageError(fmt::format("it is not here; PUT it to /libraries/{} first", sha256));
    }
    file = found->second;
    RequireLoadable(*file);
    if (files_.size() - unused_.size() >= kMaxLoaded) {
      throw UsageError(fmt::format("this process has loaded {} libraries; restart it", kMaxLoaded));
    }
    std::erase(unused_, sha256);
  }
  return loaded_.emplace(sha256, LoadLibrary(*file)).first->second;
}

}  // namespace weir
