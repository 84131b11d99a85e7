#include "tests/simulation/disk.h"

#include "api/error.h"
#include "common/fs/path.h"

namespace weir::simulation {
namespace {

class OpenFile final : public ReadableFile, public WritableFile {
 public:
  explicit OpenFile(std::shared_ptr<Disk::File> file) : file_(std::move(file)) {}

  std::uint64_t size_bytes() const override { return file_->content.size(); }
  std::size_t ReadAt(std::uint64_t offset, std::span<char> into) override {
    return offset < size_bytes() ? file_->content.copy(into.data(), into.size(), offset) : 0;
  }
  void Append(std::string_view bytes) override {
    WEIR_CHECK(!file_->durable);
    file_->content += bytes;
  }
  void Close() override { file_->durable = true; }

 private:
  std::shared_ptr<Disk::File> file_;
};

FileInfo InfoOf(const Disk::Entries::value_type& entry) {
  const auto& [path, file] = entry;
  return {std::string(fs::BaseName(path)), !file, file ? file->content.size() : 0};
}

std::string ParentOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace

Disk::File* Disk::Find(const std::string& path) const {
  const auto found = entries_.find(path);
  return found == entries_.end() ? nullptr : found->second.get();
}

std::unique_ptr<ReadableFile> Disk::Open(const std::string& path) {
  if (Find(path) == nullptr) throw Error("open " + path + ": no such file");
  return std::make_unique<OpenFile>(entries_[path]);
}

std::unique_ptr<WritableFile> Disk::Create(const std::string& path) {
  if (entries_.contains(path)) throw Error("create " + path + ": it exists");
  MakeDirectories(ParentOf(path));
  return std::make_unique<OpenFile>(entries_[path] = std::make_shared<File>());
}

void Disk::MakeDirectories(const std::string& path) {
  if (!path.empty() && entries_.try_emplace(path).second) MakeDirectories(ParentOf(path));
}

std::optional<FileInfo> Disk::Stat(const std::string& path) {
  const auto found = entries_.find(path);
  if (found == entries_.end()) return std::nullopt;
  return InfoOf(*found);
}

std::vector<FileInfo> Disk::List(const std::string& directory) {
  const std::string prefix = directory + '/';
  std::vector<FileInfo> found;
  for (auto entry = entries_.lower_bound(prefix);
       entry != entries_.end() && entry->first.starts_with(prefix); ++entry) {
    if (entry->first.find('/', prefix.size()) == std::string::npos) found.push_back(InfoOf(*entry));
  }
  return found;
}

bool Disk::Rename(const std::string& from, const std::string& to) {
  if (!entries_.contains(from)) return false;
  if (entries_.contains(to)) throw Error("rename to " + to + ": it exists");
  on_removing(from);
  entries_[to] = entries_.extract(from).mapped();
  on_renamed(to);
  return true;
}

void Disk::Remove(const std::string& path) {
  if (Find(path) != nullptr) on_removing(path);
  if (List(path).empty()) entries_.erase(path);
}

void Disk::LoseUnclosed(const void* writer, Random& random) {
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    File* file = entry->second.get();
    const bool exposed = file != nullptr && file->writer == writer && !file->durable;
    if (exposed) file->content.resize(random.Below(file->content.size() + 1));
    entry = exposed && random.OneIn(2) ? entries_.erase(entry) : std::next(entry);
  }
}

class Mount::Writer final : public WritableFile {
 public:
  Writer(Mount& mount, std::string path, std::unique_ptr<WritableFile> file)
      : mount_(mount), path_(std::move(path)), file_(std::move(file)) {}

  void Append(std::string_view bytes) override {
    mount_.RequireRoom(path_);
    mount_.Attempt(path_, mount_.odds_.failure, [&] { file_->Append(bytes); });
  }
  void Close() override {
    mount_.Attempt(path_, mount_.odds_.failure, [&] { file_->Close(); });
  }

 private:
  Mount& mount_;
  std::string path_;
  std::unique_ptr<WritableFile> file_;
};

void Mount::Attempt(const std::string& path, int failure_odds,
                    const std::function<void()>& effect) {
  if (!unplugged_ && world_.Strikes(odds_.crash)) {
    world_.Note(Path::kCrashInFileWork);
    crash_();
  }
  if (unplugged_) throw Error(path + ": the process is dead");
  world_.Sleep(world_.Latency(Micros(200)));
  if (world_.Now() < disk_.away_until) {
    world_.Note(Path::kStorageOutage);
    throw Error(path + ": injected failure: storage is away");
  }
  if (!world_.Strikes(failure_odds)) return effect();

  world_.Note(Path::kFileFailure);
  if (world_.random.OneIn(2)) {
    world_.Note(Path::kLandedFailure);
    effect();
  }
  throw Error(path + ": injected failure");
}

void Mount::RequireRoom(const std::string& path) {
  if (world_.Now() >= disk_.full_until) return;
  world_.Note(Path::kFullDisk);
  throw Error(path + ": injected failure: no space left");
}

std::unique_ptr<ReadableFile> Mount::Open(const std::string& path) {
  Attempt(path, odds_.failure, [] {});
  return disk_.Open(path);
}

std::unique_ptr<WritableFile> Mount::Create(const std::string& path) {
  if (read_only) throw Error(path + ": injected failure: it is read-only");
  std::unique_ptr<WritableFile> file;
  Attempt(path, odds_.failure, [&] {
    file = disk_.Create(path);
    *disk_.Find(path) = {.by_zombie = zombie, .writer = this};
  });
  return std::make_unique<Writer>(*this, path, std::move(file));
}

void Mount::MakeDirectories(const std::string& path) {
  Attempt(path, odds_.failure, [&] { disk_.MakeDirectories(path); });
}

std::optional<FileInfo> Mount::Stat(const std::string& path) {
  Attempt(path, odds_.failure, [] {});
  return disk_.Stat(path);
}

std::vector<FileInfo> Mount::List(const std::string& directory) {
  Attempt(directory, odds_.failure_in_clean_up, [] {});
  return disk_.List(directory);
}

bool Mount::Rename(const std::string& from, const std::string& to) {
  bool renamed = false;
  Attempt(to, odds_.failure, [&] { renamed = disk_.Rename(from, to); });
  return renamed;
}

void Mount::Remove(const std::string& path) {
  Attempt(path, odds_.failure_in_clean_up, [&] {
    if (on_remove) on_remove(path);
    disk_.Remove(path);
  });
}

void Mount::Unplug() {
  unplugged_ = true;
  disk_.LoseUnclosed(this, world_.random);
}

}  // namespace weir::simulation
