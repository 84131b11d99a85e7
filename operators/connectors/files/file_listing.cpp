#include "operators/connectors/files/file_listing.h"

#include <absl/strings/str_split.h>
#include <fnmatch.h>
#include <zlib.h>

#include <set>
#include <span>

#include "common/fs/path.h"

namespace weir::operators {
namespace {

bool IsHidden(std::string_view name) { return name.starts_with('.') || name.starts_with('_'); }
bool HasWildcard(std::string_view text) { return text.find_first_of("*?[") != text.npos; }

class Walker {
 public:
  Walker(FileSystem& file_system, FileListing& listing)
      : file_system_(file_system), listing_(listing) {}

  /// `below` is empty or ends in a slash. With no `patterns` left, everything matches.
  void Walk(const std::string& below, std::span<const std::string> patterns) {
    const bool any_depth = !patterns.empty() && patterns.front() == "**";
    // Several of these reach one directory in exponentially many ways.
    if (any_depth && !walked_.emplace(below, patterns.size()).second) return;
    if (any_depth) Walk(below, patterns.subspan(1));
    const auto rest = patterns.empty() || any_depth ? patterns : patterns.subspan(1);
    for (FileInfo& entry : file_system_.List(fs::Join(listing_.root, below))) {
      if (!Matches(patterns.empty() ? "*" : patterns.front(), entry.name)) continue;
      const std::string name = below + entry.name;
      listing_.exists |= rest.empty();
      if (entry.is_directory) {
        Walk(name + "/", rest);
      } else if (rest.empty()) {
        listing_.files.emplace(name, std::move(entry));
      }
    }
  }

 private:
  static bool Matches(const std::string& pattern, const std::string& name) {
    if (IsHidden(name) && !IsHidden(pattern)) return false;
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  }

  FileSystem& file_system_;
  FileListing& listing_;
  std::set<std::pair<std::string, std::size_t>> walked_;
};

}  // namespace

FileListing FileListing::Of(FileSystem& file_system, const std::string& path) {
  const auto literal = file_system.Stat(path);
  if (literal && !literal->is_directory) {
    return {true, fs::Parent(path), {{literal->name, *literal}}};
  }
  FileListing listing{.exists = literal.has_value(), .root = path};
  // A directory that is really called `[2013]` is no pattern.
  while (HasWildcard(listing.root) && !file_system.Stat(listing.root)) {
    listing.root = fs::Parent(listing.root);
  }
  const std::vector<std::string> patterns =
      absl::StrSplit(path.substr(listing.root.size()), '/', absl::SkipEmpty());
  Walker(file_system, listing).Walk("", patterns);
  return listing;
}

Lane FileLane(std::string_view name) {
  // The digits count in base 11: in base 10, names that step by 10 or 100 would all fall to one of
  // two or four subtasks.
  constexpr std::uint64_t kBase = 11;
  std::uint64_t number = 0;
  std::string text;
  for (const char c : name) {
    if (c >= '0' && c <= '9') {
      number = number * kBase + static_cast<std::uint64_t>(c - '0');
    } else {
      text += c;
    }
  }
  return SplitLane(crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()) + number);
}

}  // namespace weir::operators
