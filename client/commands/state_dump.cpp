#include "client/commands/state_dump.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "operators/connectors/formats/encoder.h"
#include "state/rocksdb/native_reader.h"
#include "state/tools/contents.h"
#include "state/tools/survey.h"

namespace weir::client {
namespace {

/// Rows as JSON objects, spelt as the sinks spell them, to be taken one by one.
class Objects {
 public:
  Objects(const Schema& schema, const Batch& rows) {
    operators::Encoder::Json(schema).Append(rows, lines_);
    rest_ = lines_.view();
  }

  std::string_view Next() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(line.size() + 1);
    return line;
  }

 private:
  BufferBuilder lines_;
  std::string_view rest_;
};

/// `"name":"text"`.
std::string Member(const std::string& name, std::string_view text) {
  ColumnBuilder column(Type::kString);
  column.AppendString(text);
  Objects objects({{name, Type::kString}}, Batch({column.Finish()}, RepeatLane(Lane{}, 1)));
  const std::string_view object = objects.Next();
  return std::string(object.substr(1, object.size() - 2));
}

std::string LineStart(const state::Piece& piece) {
  const std::string place =
      piece.spec == nullptr ? fmt::format(R"("kind":"in-flight","input":{})", piece.input)
                            : fmt::format(R"("kind":"{}",{})", state::KindName(piece.spec->kind),
                                          Member("state", piece.spec->name));
  return fmt::format(R"({{{},"subtask":{},{})", Member("operator", piece.owner.id()), piece.subtask,
                     place);
}

void PrintPiece(const state::Piece& piece) {
  const Batch& rows = piece.rows;
  const bool has_lanes = piece.spec == nullptr || (piece.spec->kind != StateKind::kUnion &&
                                                   piece.spec->kind != StateKind::kBroadcast);
  const std::string start = LineStart(piece);
  Objects keys(piece.key.empty() ? Schema() : piece.spec->key, rows.WithColumns(piece.key));
  Objects values(piece.schema, rows);
  std::string lines;
  const auto out = std::back_inserter(lines);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Lane lane = rows.lanes()[row];
    lines += start;
    if (has_lanes) {
      fmt::format_to(out, R"(,"{}":{})", IsSplit(lane) ? "split" : "key_group", LaneNumber(lane));
    }
    if (!piece.key.empty()) lines.append(R"(,"key":)").append(keys.Next());
    if (!rows.times().empty()) fmt::format_to(out, R"(,"time":{})", rows.times()[row]);
    if (row == 0 && piece.resume != 0) fmt::format_to(out, R"(,"resume":{})", piece.resume);
    if (!piece.schema.empty()) lines.append(R"(,"value":)").append(values.Next());
    lines += "}\n";
  }
  if (std::fwrite(lines.data(), 1, lines.size(), stdout) < lines.size() || std::ferror(stdout)) {
    throw std::system_error(errno, std::generic_category(), "write to standard output");
  }
}

}  // namespace

void PrintContents(FileSystem& files, const state::StoredSnapshot& snapshot) {
  const auto read_native = [&](const proto::OperatorState& owner,
                               const proto::SubtaskState& subtask,
                               const state::EntryVisitor& visit) {
    state::ReadNativeEntries(files, owner, subtask, {}, std::filesystem::temp_directory_path(),
                             visit);
  };
  try {
    state::ReadContents(files, snapshot, read_native, PrintPiece);
  } catch (const std::system_error& error) {
    // A reader such as `head` has seen enough.
    if (error.code() != std::errc::broken_pipe) throw;
  }
}

}  // namespace weir::client
