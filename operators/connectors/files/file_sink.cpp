#include <charconv>
#include <deque>
#include <functional>

#include "api/error.h"
#include "common/fs/path.h"
#include "common/log.h"
#include "operators/connectors/connectors.h"
#include "operators/connectors/files/path_option.h"
#include "operators/connectors/formats/encoder.h"

namespace weir::operators {
namespace {

constexpr std::string_view kStateName = "sealed-files";
/// A state item is this byte, then the path that a sealed file gets when it is committed.
constexpr char kItemVersion = 1;
constexpr std::size_t kWriteBytes = 256 << 10;

struct FileSinkOptions {
  std::string directory;
  std::string extension;
  Encoder encoder;
  bool header = false;
};

/// A file that is being staged.
struct Part {
  void Flush() {
    file->Append(unwritten.view());
    unwritten.Resize(0);
  }

  std::string path;
  std::unique_ptr<WritableFile> file;
  BufferBuilder unwritten;
};

/// Stages a file, seals it at a snapshot, and publishes it when that snapshot is committed.
class FileSink final : public Operator {
 public:
  explicit FileSink(FileSinkOptions options) : options_(std::move(options)) {}

  // Sealed files stay, because a checkpoint that names them may have completed.
  ~FileSink() override {
    if (!open_) return;
    open_->file.reset();
    Discard([&](FileSystem& files) { files.Unstage(open_->path); });
  }

  void Open(Context& context) override {
    context_ = &context;
    context.files().MakeDirectories(options_.directory);
    for (const StateItem& item : context.TakeRestored(kStateName).items) {
      if (!item.bytes.view().starts_with(kItemVersion)) {
        throw PermanentError("restore a sealed file: its entry is in an unknown format");
      }
      Recommit(std::string(item.bytes.view().substr(1)));
    }
  }

  Progress Process(const Slice& slice, Output& /*output*/) override {
    if (!open_) StartPart();
    options_.encoder.Append(slice.rows, open_->unwritten);
    if (open_->unwritten.size() >= kWriteBytes) open_->Flush();
    return {slice.rows.size()};
  }

  void TakeSnapshot(Snapshot& snapshot) override {
    if (open_) {
      sealed_.push_back({snapshot.epoch(), open_->path});
      snapshot.Defer([part = std::exchange(open_, nullptr)] {
        part->Flush();
        part->file->Close();
      });
    }
    OperatorState state;
    for (const Sealed& file : sealed_) {
      state.items.push_back(
          {SplitLane(context_->subtask().index), Buffer::Copy(kItemVersion + file.path)});
    }
    snapshot.Put(kStateName, std::move(state));
  }

  void Commit(Epoch epoch) override {
    for (; !sealed_.empty() && sealed_.front().epoch <= epoch; sealed_.pop_front()) {
      const std::string& path = sealed_.front().path;
      // A job started from one of our savepoints may have got there first.
      if (!Publish(path)) {
        throw Error(
            fmt::format("commit {}: the file was removed, and its rows with it", StagedPath(path)));
      }
    }
    if (std::exchange(must_sweep_, false) && context_->attempt() > 0) SweepEarlierAttempts();
  }

 private:
  struct Sealed {
    Epoch epoch{};
    std::string path;
  };

  /// Fixed widths make names sort in the order written, attempt by attempt.
  std::string AttemptPrefix() const {
    return fmt::format("part-{}-{:06}-", context_->job_id(), context_->attempt());
  }
  std::string NameSuffix() const {
    return fmt::format(".{}.{}", context_->operator_id(), options_.extension);
  }

  void StartPart() {
    auto part = std::make_shared<Part>();
    part->path = fs::Join(options_.directory,
                          fmt::format("{}{:05}-{:010}{}", AttemptPrefix(),
                                      context_->subtask().index, next_part_++, NameSuffix()));
    part->file = context_->files().Stage(part->path);
    if (options_.header) part->unwritten.Append(options_.encoder.header());
    open_ = std::move(part);
  }

  bool Publish(const std::string& path) { return context_->files().Publish(path); }

  void Recommit(const std::string& path) {
    // The directory may have been moved to where the job now points.
    if (Publish(path) || Publish(fs::Join(options_.directory, fs::BaseName(path)))) return;
    log::Warn(
        "{} is missing under its final and its hidden name; unless a consumer has taken it, "
        "its rows are lost",
        path);
  }

  /// Every subtask has recommitted by now, so what earlier attempts left is in no checkpoint that
  /// the job can return to. Other jobs may still be writing, and their files stay. So may the
  /// other subtasks, if this one restarted alone.
  void SweepEarlierAttempts() {
    const std::string job = fmt::format(".part-{}-", context_->job_id());
    const std::string attempt = "." + AttemptPrefix();
    const std::string suffix = NameSuffix() + ".inprogress";
    for (const FileInfo& file : context_->files().List(options_.directory)) {
      const std::size_t at = file.name.find(suffix);
      if (!file.name.starts_with(job) || at == std::string::npos || file.name >= attempt) continue;
      if (!IsHeirOf(std::string_view(file.name).substr(job.size()))) continue;
      Discard([&](FileSystem& files) {
        // With more after the suffix, it is a file system's own draft of a staged file.
        if (!file.name.ends_with(suffix))
          return files.Remove(fs::Join(options_.directory, file.name));
        files.Unstage(fs::Join(options_.directory, file.name.substr(1, at - 1) + NameSuffix()));
      });
    }
  }

  /// `rest` is a file's name from its attempt on.
  bool IsHeirOf(std::string_view rest) const {
    rest.remove_prefix(rest.find('-') + 1);
    std::uint32_t writer = 0;
    std::from_chars(rest.data(), rest.data() + rest.size(), writer);
    return writer % context_->subtask().parallelism == context_->subtask().index;
  }

  void Discard(const std::function<void(FileSystem&)>& remove) {
    try {
      remove(context_->files());
    } catch (const std::exception& error) {
      log::Warn("an unfinished file stays behind: {}", error.what());
    }
  }

  FileSinkOptions options_;
  Context* context_ = nullptr;
  std::shared_ptr<Part> open_;  // Shared only because deferred work must be copyable.
  std::deque<Sealed> sealed_;
  std::uint64_t next_part_ = 0;
  bool must_sweep_ = true;
};

}  // namespace

Blueprint DefineFileSink(const Definition& definition) {
  const Setting& options = definition.options;
  options.AllowOnly({"path", "format", "header", "escape-formulas"});
  const bool csv = options.Require("format").AsChoice({"csv", "json"}) == 0;
  const auto csv_flag = [&](std::string_view key) {
    const Setting* flag = options.Find(key);
    if (flag == nullptr || !flag->AsBool()) return false;
    if (!csv) flag->Fail(fmt::format("the format json takes no '{}'", key));
    return true;
  };
  const Schema& schema = definition.inputs.at(0).schema;
  const bool escape_formulas = csv_flag("escape-formulas");
  const FileSinkOptions sink{
      .directory = RequirePath(options),
      .extension = csv ? "csv" : "json",
      .encoder = csv ? Encoder::Csv(schema, escape_formulas) : Encoder::Json(schema),
      .header = csv_flag("header")};
  return {.states = {{.name = std::string(kStateName), .kind = StateKind::kSplit}},
          .create = [sink] { return std::make_unique<FileSink>(sink); }};
}

}  // namespace weir::operators
