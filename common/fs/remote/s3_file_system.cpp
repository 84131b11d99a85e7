#include "common/fs/remote/s3_file_system.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "common/fs/path.h"
#include "common/fs/remote/ranged_file.h"
#include "common/fs/remote/s3_client.h"
#include "common/fs/remote/s3_upload.h"
#include "common/fs/remote/xml.h"

namespace weir::fs {
namespace {

/// S3's limit, both for a page of a listing and for a batch of deletions.
constexpr std::size_t kMaxKeys = 1000;

S3Object DirectoryOf(const S3Object& object) {
  return {object.bucket, object.key.empty() ? "" : object.key + "/"};
}

FileInfo InfoOf(const S3Object& object, const HttpReply& head) {
  FileInfo info{.name = std::string(BaseName(object.key))};
  if (!absl::SimpleAtoi(head.Header("content-length"), &info.size_bytes)) {
    throw Error(fmt::format("stat {}: the server gave no size", object.uri()));
  }
  if (absl::Time time;
      absl::ParseTime("%a, %d %b %Y %H:%M:%S GMT", head.Header("last-modified"), &time, nullptr)) {
    info.modified = absl::ToUnixMillis(time);
  }
  return info;
}

std::string Md5Header(std::string_view content) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (EVP_Digest(content.data(), content.size(), digest.data(), &size, EVP_md5(), nullptr) != 1) {
    throw Error("OpenSSL offers no MD5, which S3 needs for deleting in batches");
  }
  return "Content-MD5: " + absl::Base64Escape({reinterpret_cast<const char*>(digest.data()), size});
}

class S3FileSystem final : public FileSystem {
 public:
  explicit S3FileSystem(S3Settings settings) : client_(std::move(settings)) {}

  std::unique_ptr<ReadableFile> Open(const std::string& path) override {
    const S3Object object = FileAt(path);
    const auto head = client_.Head(object, "open");
    if (!head) {
      throw Error(fmt::format("open {}: {}", object.uri(),
                              IsDirectory(object) ? "it is a directory" : "no such file"));
    }
    return Reader(object, InfoOf(object, *head).size_bytes, head->Header("etag"));
  }

  std::unique_ptr<ReadableFile> OpenSized(const std::string& path,
                                          std::uint64_t size_bytes) override {
    return Reader(FileAt(path), size_bytes, "");
  }

  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    return CreateObject(client_, FileAt(path));
  }

  void WriteAtomically(const std::string& path, std::string_view content) override {
    const auto file = Create(path);
    file->Append(content);
    file->Close();
  }

  void MakeDirectories(const std::string& path) override {
    const S3Object object = S3Object::At(path);
    if (const auto found = Stat(path)) {
      if (found->is_directory) return;
      throw Error(fmt::format("make directory {}: it is a file", object.uri()));
    }
    client_.Send(DirectoryOf(object), {.verb = "make directory", .method = "PUT"});
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    const S3Object object = S3Object::At(path);
    if (!object.key.empty()) {
      if (const auto head = client_.Head(object, "stat")) return InfoOf(object, *head);
    }
    // This is also what tells a missing bucket from a missing key.
    if (!IsDirectory(object) && !object.key.empty()) return std::nullopt;
    return FileInfo{.name = std::string(BaseName(object.key)), .is_directory = true};
  }

  std::vector<FileInfo> List(const std::string& directory) override {
    const S3Object prefix = DirectoryOf(S3Object::At(directory));
    std::vector<FileInfo> entries;
    std::string token;
    do {
      token = ListPage(prefix, kMaxKeys, token, entries);
    } while (!token.empty());
    std::erase_if(entries, IsMarker);
    for (const FileInfo& entry : entries) {
      if (!entry.name.empty() && entry.name != "." && entry.name != "..") continue;
      throw Error(fmt::format("list {}: no path can name the keys that start with '{}{}{}'",
                              prefix.uri(), prefix.key, entry.name, entry.is_directory ? "/" : ""));
    }
    std::ranges::sort(entries, {}, &FileInfo::name);
    return entries;
  }

  bool Rename(const std::string& from, const std::string& /*to*/) override {
    throw PermanentError(fmt::format("rename {}: S3 cannot rename", from));
  }

  void Remove(const std::string& path) override {
    const S3Object object = S3Object::At(path);
    if (object.key.empty()) return;
    std::vector<FileInfo> below;
    ListPage(DirectoryOf(object), 2, "", below);
    Delete(below.size() == 1 && IsMarker(below.front()) ? DirectoryOf(object) : object);
  }

  void RemoveAll(std::span<const std::string> paths) override {
    std::map<std::string, std::vector<std::string>> keys_by_bucket;
    for (const std::string& path : paths) {
      S3Object object = S3Object::At(path);
      if (!std::ranges::all_of(object.key, absl::ascii_isprint)) {
        Delete(object);  // XML cannot hold every key.
      } else if (!object.key.empty()) {
        keys_by_bucket[object.bucket].push_back(std::move(object.key));
      }
    }
    std::string refusal;
    for (const auto& [bucket, keys] : keys_by_bucket) {
      for (std::size_t i = 0; i < keys.size(); i += kMaxKeys) {
        DeleteBatch(bucket, std::span(keys).subspan(i, std::min(kMaxKeys, keys.size() - i)),
                    refusal);
      }
    }
    if (!refusal.empty()) throw Error(refusal);
  }

  std::unique_ptr<WritableFile> Stage(const std::string& path) override {
    return StageObject(client_, FileAt(path));
  }
  bool Publish(const std::string& path) override { return PublishObject(client_, FileAt(path)); }
  void Unstage(const std::string& path) override { UnstageObject(client_, FileAt(path)); }

 private:
  static S3Object FileAt(const std::string& path) {
    S3Object object = S3Object::At(path);
    if (object.key.empty()) throw Error(fmt::format("{} is a bucket, not a file", object.uri()));
    return object;
  }

  /// The object that stands for the listed directory itself.
  static bool IsMarker(const FileInfo& entry) { return entry.name.empty() && !entry.is_directory; }

  bool IsDirectory(const S3Object& object) {
    std::vector<FileInfo> below;
    std::string token;
    do {  // Where there are many deleted versions, a page may be empty and not the last.
      token = ListPage(DirectoryOf(object), 1, token, below);
    } while (below.empty() && !token.empty());
    return !below.empty();
  }

  /// Returns the next page's token, or nothing after the last.
  std::string ListPage(const S3Object& prefix, std::size_t max_keys, const std::string& token,
                       std::vector<FileInfo>& entries) {
    Query query = {{"delimiter", "/"},
                   {"encoding-type", "url"},
                   {"list-type", "2"},
                   {"max-keys", fmt::to_string(max_keys)},
                   {"prefix", prefix.key}};
    if (!token.empty()) query["continuation-token"] = token;
    const std::string verb = prefix.key.empty() ? "list" : fmt::format("list {} in", prefix.key);
    const Xml page(
        client_.Send({prefix.bucket}, {.verb = verb, .query = query, .answer = "ListBucketResult"})
            .body);
    const bool encoded = page.root().child_value("EncodingType") == std::string_view("url");
    const auto name_of = [&](const char* written) {
      const std::string key = encoded ? FormDecode(written) : written;
      if (!key.starts_with(prefix.key)) {
        throw Error(fmt::format("list {}: the server answered with {}", prefix.uri(), key));
      }
      return key.substr(prefix.key.size(), key.find('/', prefix.key.size()) - prefix.key.size());
    };
    for (const pugi::xml_node file : page.root().children("Contents")) {
      const char* key = file.child_value("Key");
      std::string name = name_of(key);
      const bool is_directory = !name.empty() && std::string_view(key).ends_with('/');
      entries.push_back({.name = std::move(name),
                         .is_directory = is_directory,
                         .size_bytes = file.child("Size").text().as_ullong(),
                         .modified = ParseXmlTime(file.child_value("LastModified"))});
    }
    for (const pugi::xml_node directory : page.root().children("CommonPrefixes")) {
      entries.push_back({.name = name_of(directory.child_value("Prefix")), .is_directory = true});
    }
    if (!page.root().child("IsTruncated").text().as_bool()) return {};
    std::string next = page.root().child_value("NextContinuationToken");
    if (next.empty() || next == token) {
      throw Error(fmt::format("list {}: the server names no next page", prefix.uri()));
    }
    return next;
  }

  /// With an `etag`, reads fail and do not mix two objects if the key is written again.
  std::unique_ptr<ReadableFile> Reader(const S3Object& object, std::uint64_t size_bytes,
                                       const std::string& etag) {
    return MakeRangedFile(size_bytes, [this, object, etag](std::uint64_t at, std::span<char> into) {
      S3Request request{.verb = "read",
                        .headers = {fmt::format("Range: bytes={}-{}", at, at + into.size() - 1)},
                        .into = into,
                        .expected = {"PreconditionFailed", "InvalidRange"}};
      if (!etag.empty()) request.headers.push_back("If-Match: " + etag);
      const S3Reply reply = client_.Send(object, request);
      if (reply.code == "PreconditionFailed") {
        throw Error(fmt::format("read {}: it was replaced while it was open", object.uri()));
      }
      if (reply.filled_bytes != into.size() || (reply.status != 206 && at != 0)) {
        throw Error(fmt::format("read {}: it ends before byte {}", object.uri(), at + into.size()));
      }
    });
  }

  void Delete(const S3Object& object) {
    client_.Send(object, {.verb = "remove", .method = "DELETE", .expected = {"NoSuchKey"}});
  }

  void DeleteBatch(const std::string& bucket, std::span<const std::string> keys,
                   std::string& refusal) {
    std::string list = "<Delete><Quiet>true</Quiet>";
    for (const std::string& key : keys) {
      list += fmt::format("<Object><Key>{}</Key></Object>", EscapeXml(key));
    }
    list += "</Delete>";
    const S3Reply reply =
        client_.Send({bucket}, {.verb = "remove files from",
                                .method = "POST",
                                .query = {{"delete", ""}},
                                .headers = {Md5Header(list), "Content-Type: application/xml"},
                                .body = list,
                                .answer = "DeleteResult"});
    const Xml result(reply.body);
    for (const pugi::xml_node error : result.root().children("Error")) {
      const S3Object object{bucket, error.child_value("Key")};
      const std::string_view code = error.child_value("Code");
      if (code == "InternalError" || code == "SlowDown") {
        Delete(object);
      } else if (code != "NoSuchKey") {
        refusal =
            fmt::format("remove {}: {}: {}", object.uri(), code, error.child_value("Message"));
      }
    }
  }

  S3Client client_;
};

}  // namespace

std::unique_ptr<FileSystem> MakeS3FileSystem(const config::Configuration& configuration) {
  return std::make_unique<S3FileSystem>(S3Settings(configuration));
}

}  // namespace weir::fs
