#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "api/error.h"
#include "api/file_system.h"

namespace weir::fuzz {

class MemoryFile final : public ReadableFile {
 public:
  explicit MemoryFile(std::string_view content) : content_(content) {}

  std::uint64_t size_bytes() const override { return content_.size(); }
  std::size_t ReadAt(std::uint64_t offset, std::span<char> into) override {
    return offset < content_.size() ? content_.copy(into.data(), into.size(), offset) : 0;
  }

 private:
  std::string_view content_;
};

/// Whole files only, so that no path in a fuzzer's input reaches a disk or a network.
class MemoryFiles final : public FileSystem {
 public:
  void WriteAtomically(const std::string& path, std::string_view content) override {
    files_[path] = content;
  }
  std::unique_ptr<ReadableFile> Open(const std::string& path) override {
    if (!files_.contains(path)) throw Error("open " + path + ": there is no such file");
    return std::make_unique<MemoryFile>(files_[path]);
  }
  std::optional<FileInfo> Stat(const std::string& path) override {
    if (!files_.contains(path)) return std::nullopt;
    return FileInfo{.name = path.substr(path.rfind('/') + 1), .size_bytes = files_[path].size()};
  }
  std::vector<FileInfo> List(const std::string& directory) override {
    std::vector<FileInfo> found;
    for (const auto& [path, content] : files_) {
      if (path.substr(0, path.rfind('/')) == directory) found.push_back(*Stat(path));
    }
    return found;
  }
  void Remove(const std::string& path) override { files_.erase(path); }
  void MakeDirectories(const std::string&) override {}
  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    throw Error("create " + path + ": only whole files can be written");
  }
  bool Rename(const std::string& from, const std::string&) override {
    throw Error("rename " + from + ": only whole files can be written");
  }

 private:
  std::map<std::string, std::string> files_;
};

}  // namespace weir::fuzz
