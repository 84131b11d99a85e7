#include "common/fs/remote/hdfs_file_system.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <nlohmann/json.hpp>
#include <utility>

#include "common/config/options/daemon_options.h"
#include "common/config/values.h"
#include "common/fs/path.h"
#include "common/fs/remote/ranged_file.h"
#include "common/fs/remote/spool.h"
#include "common/fs/remote/webhdfs_client.h"
#include "common/ids.h"
#include "common/log.h"

namespace weir::fs {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kMissing = "FileNotFoundException";
constexpr std::string_view kBelowFile = "ParentNotDirectoryException";
constexpr std::string_view kExists = "FileAlreadyExistsException";

template <typename Read>
auto ReadAnswer(const std::string& path, const HttpReply& reply, const Read& read) {
  try {
    return read(Json::parse(reply.body));
  } catch (const Json::exception&) {
    throw Error(fmt::format("{}: the answer is not WebHDFS's; check hdfs.http-address", path));
  }
}

FileInfo InfoOf(const Json& status) {
  return {.name = status.at("pathSuffix").get<std::string>(),
          .is_directory = status.at("type") == "DIRECTORY",
          .size_bytes = status.at("length").get<std::uint64_t>(),
          .modified = status.at("modificationTime").get<Timestamp>()};
}

class HdfsFileSystem final : public FileSystem {
 public:
  explicit HdfsFileSystem(const config::Configuration& configuration)
      : client_(configuration),
        spool_directory_(config::ParseDirectories(configuration.Get(config::kTmpDirs)).at(0)) {}

  std::unique_ptr<ReadableFile> Open(const std::string& path) override {
    const auto found = Stat(path);
    if (!found || found->is_directory) {
      throw Error(fmt::format("open {}: {}", path, found ? "it is a directory" : "no such file"));
    }
    return OpenSized(path, found->size_bytes);
  }

  std::unique_ptr<ReadableFile> OpenSized(const std::string& path,
                                          std::uint64_t size_bytes) override {
    return MakeRangedFile(
        size_bytes, [this, file = Normalize(path)](std::uint64_t offset, std::span<char> into) {
          const Query query = {{"op", "OPEN"},
                               {"offset", fmt::to_string(offset)},
                               {"length", fmt::to_string(into.size())}};
          if (client_.Send(file, {.verb = "read", .query = query, .into = into}).filled_bytes <
              into.size()) {
            throw Error(fmt::format("read {}: it ends before byte {}", file, offset + into.size()));
          }
        });
  }

  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    return std::make_unique<Writer>(*this, Normalize(path));
  }

  /// Each try writes a draft of its own, and only a whole one is renamed. So neither a cut
  /// connection nor a request that arrives late can leave a part of the file under its name.
  void WriteAtomically(const std::string& path, std::string_view content) override {
    const std::string target = Normalize(path);
    const std::string action = "create " + target;
    std::vector<std::string> drafts;
    for (Retries retries(client_.retry_policy(), action);;) {
      drafts.push_back(fmt::format("{}.{:016x}._COPYING_", target, ids_.Next()));
      const auto reply = client_.Try(drafts.back(),
                                     {.verb = "create",
                                      .method = "PUT",
                                      .query = {{"op", "CREATE"}, {"overwrite", "false"}},
                                      .body = content,
                                      .expected = {kExists, "AlreadyBeingCreatedException"}},
                                     retries);
      if (reply && reply->ok()) break;
      if (reply) retries.Pause(reply->cause, /*timed_out=*/false);  // It was sent twice.
    }
    try {
      if (!Move(drafts.back(), target)) throw Error(action + ": it was removed meanwhile");
    } catch (const Unavailable&) {
      throw;
    } catch (const Error&) {
      Discard(drafts);
      throw;
    }
    drafts.pop_back();
    Discard(drafts);
  }

  void MakeDirectories(const std::string& path) override {
    client_.Send(Normalize(path),
                 {.verb = "make directory", .method = "PUT", .query = {{"op", "MKDIRS"}}});
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    const std::string normal = Normalize(path);
    const WebHdfsReply reply = client_.Send(
        normal,
        {.verb = "stat", .query = {{"op", "GETFILESTATUS"}}, .expected = {kMissing, kBelowFile}});
    if (!reply.ok()) return std::nullopt;
    FileInfo info =
        ReadAnswer(path, reply, [](const Json& answer) { return InfoOf(answer.at("FileStatus")); });
    info.name = BaseName(normal);
    return info;
  }

  std::vector<FileInfo> List(const std::string& directory) override {
    std::vector<FileInfo> entries;
    Query query = {{"op", "LISTSTATUS_BATCH"}};
    for (bool more = true; more;) {
      const WebHdfsReply reply = client_.Send(
          Normalize(directory), {.verb = "list", .query = query, .expected = {kMissing}});
      if (!reply.ok()) return {};
      more = ReadAnswer(directory, reply, [&](const Json& answer) {
        const Json& listing = answer.at("DirectoryListing");
        const Json& page = listing.at("partialListing").at("FileStatuses").at("FileStatus");
        for (const Json& status : page) entries.push_back(InfoOf(status));
        return !page.empty() && listing.at("remainingEntries") != 0;
      });
      if (more) query["startAfter"] = entries.back().name;
    }
    if (entries.size() == 1 && entries.front().name.empty()) {
      throw Error(fmt::format("list {}: it is a file", directory));
    }
    std::ranges::sort(entries, {}, &FileInfo::name);
    return entries;
  }

  bool Rename(const std::string& from, const std::string& to) override {
    return Stat(from) && Move(Normalize(from), Normalize(to));
  }

  void Remove(const std::string& path) override {
    client_.Send(Normalize(path), {.verb = "remove",
                                   .method = "DELETE",
                                   .query = {{"op", "DELETE"}, {"recursive", "false"}},
                                   .expected = {"PathIsNotEmptyDirectoryException", kBelowFile}});
  }

  void RemoveAll(std::span<const std::string> paths) override {
    std::exception_ptr refusal;
    for (const std::string& path : paths) {
      try {
        Remove(path);
      } catch (const Unavailable&) {
        throw;  // Each of the others would wait as long.
      } catch (const Error&) {
        refusal = std::current_exception();
      }
    }
    if (refusal) std::rethrow_exception(refusal);
  }

 private:
  /// WebHDFS takes a file in one request, which cannot be resumed. So it is gathered first.
  class Writer final : public WritableFile {
   public:
    Writer(HdfsFileSystem& files, std::string path)
        : files_(files),
          path_(std::move(path)),
          spool_(std::make_unique<Spool>(files.spool_directory_)) {}

    void Append(std::string_view bytes) override {
      auto spool = Take();
      spool->Append(bytes);
      spool_ = std::move(spool);
    }

    void Close() override { files_.WriteAtomically(path_, Take()->Finish()); }

   private:
    std::unique_ptr<Spool> Take() {
      if (spool_) return std::exchange(spool_, nullptr);
      throw Error(fmt::format("write {}: it is closed, or an earlier write failed", path_));
    }

    HdfsFileSystem& files_;
    std::string path_;
    std::unique_ptr<Spool> spool_;
  };

  /// Rename for a file that was there a moment ago. A refusal may be a retry meeting the work of
  /// the first try, and only the two names tell.
  bool Move(const std::string& from, const std::string& to) {
    if (Locate(from).authority != Locate(to).authority) {
      throw Error(fmt::format("rename {} to {}: they are on different NameNodes", from, to));
    }
    // Without an option, a file would be moved into a directory called `to`.
    const Query query = {
        {"op", "RENAME"}, {"destination", std::string(Locate(to).path)}, {"renameoptions", "NONE"}};
    const WebHdfsReply reply = client_.Send(
        from, {.verb = "rename", .method = "PUT", .query = query, .expected = {kMissing, kExists}});
    const auto agreed = [](const Json& answer) { return answer.at("boolean").get<bool>(); };
    if (reply.ok() && (reply.body.empty() || ReadAnswer(from, reply, agreed))) return true;
    if (!Stat(from)) return Stat(to).has_value();
    throw Error(fmt::format("rename {} to {}: {}", from, to,
                            Stat(to) ? "it exists already" : "its directory is missing"));
  }

  void Discard(const std::vector<std::string>& drafts) {
    try {
      RemoveAll(drafts);
    } catch (const Error& error) {
      log::Warn("an unfinished file stays behind: {}", error.what());
    }
  }

  WebHdfsClient client_;
  std::string spool_directory_;
  IdGenerator ids_;
};

}  // namespace

std::unique_ptr<FileSystem> MakeHdfsFileSystem(const config::Configuration& configuration) {
  return std::make_unique<HdfsFileSystem>(configuration);
}

}  // namespace weir::fs
