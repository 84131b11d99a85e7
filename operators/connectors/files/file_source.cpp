#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "api/units.h"
#include "common/log.h"
#include "operators/connectors/connectors.h"
#include "operators/connectors/files/file_listing.h"
#include "operators/connectors/files/file_split.h"
#include "operators/connectors/files/path_option.h"
#include "operators/connectors/source/position.h"
#include "operators/connectors/source/source_operator.h"

namespace weir::operators {
namespace {

constexpr std::string_view kSplitSizeState = "split-size";
constexpr std::uint64_t kNeverCut = RowRange::kEndless;
constexpr std::uint64_t kDefaultSplitBytes = std::uint64_t{128} << 20;
constexpr std::uint64_t kMinSplitBytes = 1 << 10;
/// Each leaves a position in every checkpoint.
constexpr std::uint64_t kMaxPiecesPerFile = 4096;

struct FileSourceOptions {
  std::string path;
  InputFormat format;
  std::optional<Millis> monitor_interval;
  std::uint64_t split_bytes = kNeverCut;
  bool skips_bad_rows = false;
};

std::uint64_t DivideUp(std::uint64_t a, std::uint64_t b) { return (a + b - 1) / b; }

/// A subtask knows only its own splits, so files must be cut as they were for as long as the state
/// lives. A snapshot that has no size is from a source that never cut them.
std::uint64_t SplitBytesInForce(std::uint64_t wanted, Context& context) {
  const OperatorState stored = context.TakeRestored(kSplitSizeState);
  if (stored.items.empty()) return context.is_restored() ? kNeverCut : wanted;
  std::uint64_t size_bytes = 0;
  DecodePosition(stored.items.front().bytes.view(), size_bytes);
  if (size_bytes != wanted && context.subtask().index == 0) {
    log::Warn("'{}' keeps the split-size of its snapshot, {}", context.operator_id(),
              size_bytes == kNeverCut ? "none" : FormatSize(size_bytes));
  }
  return size_bytes;
}

class FileSource final : public Source {
 public:
  FileSource(FileSourceOptions options, Context& context)
      : options_(std::move(options)),
        context_(context),
        shelf_{.format = options_.format,
               .file_system = context.files(),
               .scans_to_piece =
                   options_.format.kind == InputFormat::Kind::kCsv || options_.skips_bad_rows,
               .largest_whole_bytes = SplitBytesInForce(options_.split_bytes, context)} {}

  std::unique_ptr<Split> Resume(std::string_view position) override {
    FileProgress progress;
    auto& [name, pieces] = *known_.try_emplace(std::string(progress.Decode(position))).first;
    pieces.emplace(progress.piece, progress);
    if (progress.file.phase == FileProgress::Phase::kEnded) return nullptr;
    return MakeFileSplit(shelf_, name, pieces, progress.piece);
  }

  std::vector<std::unique_ptr<Split>> Discover() override {
    std::vector<std::unique_ptr<Split>> splits;
    std::size_t all = 0;
    std::size_t owned = 0;
    const FileListing listing = List();
    for (const auto& [name, info] : listing.files) {
      if (const auto known = known_.find(name); known != known_.end()) {
        Recheck(name, info, known->second);
      }
      const Lane lane = FileLane(name);
      const std::uint64_t piece_bytes = PieceBytes(name, info.size_bytes);
      const std::uint64_t count = piece_bytes == 0 ? 1 : DivideUp(info.size_bytes, piece_bytes);
      all += count;
      for (std::uint64_t piece = 0; piece < count; ++piece) {
        if (!context_.subtask().Owns(PieceLane(lane, piece))) continue;
        ++owned;
        auto& [known_name, pieces] = *known_.try_emplace(name).first;
        const FileProgress unread{
            {.size_bytes = info.size_bytes, .modified = info.modified}, piece, piece_bytes};
        if (pieces.try_emplace(piece, unread).second) {
          splits.push_back(MakeFileSplit(shelf_, known_name, pieces, piece));
        }
      }
    }
    share_ = owned == 0 ? 0 : static_cast<double>(owned) / static_cast<double>(all);
    ScheduleDiscovery();
    return splits;
  }

  void TakeSnapshot(Snapshot& snapshot) override {
    if (context_.subtask().index != 0) return;
    const Buffer size = Buffer::Copy(EncodePosition(shelf_.largest_whole_bytes));
    snapshot.Put(kSplitSizeState, {.items = {{.bytes = size}}});
  }

  Instant NextDiscovery() const override { return next_discovery_; }
  double Share() const override { return share_; }

 private:
  FileListing List() {
    FileListing listing = FileListing::Of(shelf_.file_system, options_.path);
    shelf_.root = listing.root;
    if (options_.monitor_interval) {
      // An empty file has probably just been created, and is about to be written.
      std::erase_if(listing.files, [](const auto& file) { return file.second.size_bytes == 0; });
      if (!listing.exists && next_discovery_ == kNever && context_.subtask().index == 0) {
        log::Warn("{} does not exist; waiting for it to appear", options_.path);
      }
    } else if (!listing.exists) {
      throw PermanentError(fmt::format("read {}: no such file or directory", options_.path));
    }
    return listing;
  }

  /// 0 for a file that is one split.
  std::uint64_t PieceBytes(std::string_view name, std::uint64_t size_bytes) const {
    if (size_bytes <= shelf_.largest_whole_bytes || name.ends_with(".gz")) return 0;
    const std::uint64_t pieces = DivideUp(size_bytes, shelf_.largest_whole_bytes);
    return DivideUp(size_bytes, std::min(pieces, kMaxPiecesPerFile));
  }

  void Recheck(const std::string& name, const FileInfo& info, FilePieces& pieces) {
    const std::string path = fs::Join(shelf_.root, name);
    std::unique_ptr<ReadableFile> opened;
    for (auto& [piece, progress] : pieces) {
      const bool touched =
          info.size_bytes != progress.file.size_bytes || info.modified != progress.file.modified;
      if (touched && progress.file.phase != FileProgress::Phase::kUnread) {
        if (!opened) opened = shelf_.file_system.Open(path);
        progress.RequireUnchanged(path, *opened);
      }
      progress.file.modified = info.modified;
    }
  }

  /// Subtasks list at the same moments, so that files which arrive together are found together and
  /// do not make each other late.
  void ScheduleDiscovery() {
    if (!options_.monitor_interval) return;
    const Millis interval = *options_.monitor_interval;
    const Clock& clock = context_.clock();
    next_discovery_ = clock.Now() + (interval - Millis(clock.WallTime()) % interval);
  }

  FileSourceOptions options_;
  Context& context_;
  FileShelf shelf_;
  /// Never forgets a name: a directory that is unmounted for a moment would be read again.
  std::unordered_map<std::string, FilePieces> known_;
  double share_ = 0;
  Instant next_discovery_ = kNever;
};

std::uint64_t ParseSplitSize(const Setting& options) {
  // Lateness is judged within a file, and a piece that waited would hold the watermark back.
  const bool has_event_time = options.Find("event-time") != nullptr;
  const Setting* size = options.Find("split-size");
  if (size == nullptr) return has_event_time ? kNeverCut : kDefaultSplitBytes;
  if (absl::EqualsIgnoreCase(size->AsText(), "none")) return kNeverCut;
  if (has_event_time) size->Fail("a source with 'event-time' reads each file whole, in order");
  std::uint64_t size_bytes = 0;
  try {
    size_bytes = ParseSize(size->text);
  } catch (const UsageError& error) {
    size->Fail(fmt::format("{}, or 'none'", error.what()));
  }
  if (size_bytes < kMinSplitBytes) size->Fail("must be at least 1 kb, or 'none'");
  return size_bytes;
}

}  // namespace

Blueprint DefineFileSource(const Definition& definition) {
  const Setting& options = definition.options;
  AllowSourceOptions(options, {"path", "format", "schema", "null-literal", "delimiter",
                               "monitor-interval", "split-size"});
  FileSourceOptions files{.path = RequirePath(options), .format = InputFormat::Parse(options)};
  if (const Setting* interval = options.Find("monitor-interval")) {
    files.monitor_interval = interval->AsMillis(Millis(1));
  }
  files.split_bytes = ParseSplitSize(options);
  const Setting* on_error = options.Find("on-error");
  files.skips_bad_rows = on_error != nullptr && on_error->AsChoice({"fail", "skip"}) == 1;
  const auto create = [files](Context& context) {
    return std::make_unique<FileSource>(files, context);
  };
  Blueprint blueprint =
      DefineSource(definition, {.schema = files.format.schema(),
                                .bounded = !files.monitor_interval,
                                .position_name = "line",
                                .signature = fmt::format("{} files", files.format.name()),
                                .create = create});
  blueprint.states.push_back({.name = std::string(kSplitSizeState), .kind = StateKind::kUnion});
  return blueprint;
}

}  // namespace weir::operators
