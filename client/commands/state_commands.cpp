#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/error.h"
#include "client/commands/cluster_config.h"
#include "client/commands/commands.h"
#include "client/commands/state_dump.h"
#include "client/commands/terminal.h"
#include "common/fs/path.h"
#include "common/fs/remote/file_systems.h"
#include "state/tools/garbage.h"
#include "state/tools/survey.h"

namespace weir::client {
namespace {

using Json = nlohmann::ordered_json;

std::string Size(std::uint64_t size_bytes) {
  return RoundedSize(static_cast<std::int64_t>(size_bytes));
}

void Print(const Json& report) {
  fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
}

std::string_view KindName(proto::SnapshotKind kind) {
  if (kind == proto::CHECKPOINT) return "checkpoint";
  return kind == proto::NATIVE_SAVEPOINT ? "native savepoint" : "canonical savepoint";
}

Schema ValueSchema(const StateSpec& spec) {
  Schema schema;
  for (const StateField& field : spec.fields) schema.push_back({field.name, field.type});
  return schema;
}

Json ToJson(const Schema& schema) {
  Json types = Json::object();
  for (const Field& field : schema) types[field.name] = TypeName(field.type);
  return types;
}

Json ToJson(const proto::OperatorState& state) {
  const state::OperatorSizes sizes = state::MeasureOperator(state);
  Json states = Json::array();
  for (const auto& [spec, size_bytes] : sizes.states) {
    states.push_back({{"name", spec.name},
                      {"kind", state::KindName(spec.kind)},
                      {"size_bytes", size_bytes},
                      {"key", ToJson(spec.key)},
                      {"value", ToJson(ValueSchema(spec))},
                      {"signature", spec.signature}});
  }
  return {{"id", state.id()},
          {"type", state.type()},
          {"parallelism", state.parallelism()},
          {"size_bytes", sizes.size_bytes},
          {"bytes_by_subtask", sizes.bytes_by_subtask},
          {"in_flight_rows", sizes.in_flight_rows},
          {"in_flight_bytes", sizes.in_flight_bytes},
          {"changelog_bytes", sizes.changelog_bytes},
          {"states", std::move(states)}};
}

void PrintAsJson(const state::StoredSnapshot& snapshot) {
  const proto::Metadata& metadata = snapshot.metadata;
  Json operators = Json::array();
  for (const auto& state : metadata.operators()) operators.push_back(ToJson(state));
  Print({{"directory", snapshot.directory},
         {"kind", KindName(metadata.kind())},
         {"checkpoint_id", metadata.checkpoint_id()},
         {"job_id", metadata.job_id()},
         {"job_name", metadata.job_name()},
         {"trigger_time", metadata.trigger_time()},
         {"max_parallelism", metadata.max_parallelism()},
         {"files", state::ReferencedFiles(snapshot)},
         {"operators", std::move(operators)}});
}

void PrintLine(std::uint64_t size_bytes, const std::string& text) {
  fmt::print("{:>10}  {}\n", Size(size_bytes), Printable(text));
}

std::uint64_t PrintOperator(const proto::OperatorState& state) {
  const state::OperatorSizes sizes = state::MeasureOperator(state);
  PrintLine(sizes.size_bytes,
            fmt::format("{}: {}, parallelism {}", state.id(), state.type(), state.parallelism()));
  for (const auto& [spec, size_bytes] : sizes.states) {
    std::string text = fmt::format("  {}: {}", spec.name, state::KindName(spec.kind));
    if (!spec.fields.empty()) text += " " + Describe(ValueSchema(spec));
    if (!spec.key.empty()) text += " by " + Describe(spec.key);
    if (!spec.signature.empty()) text += "; " + spec.signature;
    PrintLine(size_bytes, text);
  }
  if (sizes.changelog_bytes > 0) PrintLine(sizes.changelog_bytes, "  of these, in the changelog");
  if (sizes.in_flight_rows > 0) {
    PrintLine(sizes.in_flight_bytes, fmt::format("  {} rows in flight", sizes.in_flight_rows));
  }
  return sizes.size_bytes;
}

void PrintAsText(const state::StoredSnapshot& snapshot) {
  const proto::Metadata& metadata = snapshot.metadata;
  fmt::print("{}\n{} {} of job '{}' ({}), triggered {}, max-parallelism {}\n\n",
             Printable(snapshot.directory), KindName(metadata.kind()), metadata.checkpoint_id(),
             Printable(metadata.job_name()), Printable(metadata.job_id()),
             LocalTime(metadata.trigger_time(), "%F %T %Z"), metadata.max_parallelism());
  std::uint64_t total = 0;
  for (const auto& state : metadata.operators()) total += PrintOperator(state);
  PrintLine(total, fmt::format("in all, in _metadata and {} other files",
                               state::ReferencedFiles(snapshot).size()));
}

/// A local snapshot can be read whatever state the cluster's file is in.
std::unique_ptr<FileSystem> FilesFor(const Arguments& arguments, const std::string& path) {
  if (!fs::IsRemote(path) && arguments.conf.empty() && arguments.settings.empty()) {
    return fs::MakeFileSystems({});
  }
  return fs::MakeFileSystems(LoadSettings(arguments));
}

state::StoredSnapshot Load(FileSystem& files, const Arguments& arguments) {
  state::StoredSnapshot snapshot = state::LoadSnapshot(files, arguments.snapshot);
  if (!arguments.operator_id.empty()) state::KeepOnlyOperator(snapshot, arguments.operator_id);
  return snapshot;
}

}  // namespace

void InspectState(const Arguments& arguments) {
  const auto snapshot = Load(*FilesFor(arguments, arguments.snapshot), arguments);
  arguments.json ? PrintAsJson(snapshot) : PrintAsText(snapshot);
}

void VerifyState(const Arguments& arguments) {
  const auto files = FilesFor(arguments, arguments.snapshot);
  std::string subject = arguments.snapshot;
  std::vector<std::string> problems;
  std::uint64_t checked_bytes = 0;
  try {
    const state::StoredSnapshot snapshot = Load(*files, arguments);
    const state::Verdict verdict = state::Verify(*files, snapshot);
    subject = snapshot.directory;
    checked_bytes = verdict.checked_bytes;
    for (const auto& [path, problem] : verdict.problems) problems.push_back(problem);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    problems.emplace_back(error.what());
  }

  if (arguments.json) {
    Print({{"snapshot", subject},
           {"intact", problems.empty()},
           {"checked_bytes", checked_bytes},
           {"problems", problems}});
  } else if (problems.empty()) {
    fmt::print("{} is intact: {} checked\n", Printable(subject), Size(checked_bytes));
  }
  if (problems.empty()) return;
  std::string message = Printable(subject) + " cannot be restored";
  for (const std::string& problem : problems) message += "\n  " + Printable(problem);
  throw Error(message);
}

void DumpState(const Arguments& arguments) {
  const auto files = FilesFor(arguments, arguments.snapshot);
  PrintContents(*files, Load(*files, arguments));
}

void CollectGarbage(const Arguments& arguments) {
  const auto files = FilesFor(arguments, arguments.directory);
  const state::Garbage garbage = state::FindGarbage(*files, arguments.directory);
  std::uint64_t total = 0;
  for (const auto& [path, size_bytes] : garbage.files) {
    fmt::print("{}\n", Printable(path));
    total += size_bytes;
  }
  if (arguments.delete_files) state::DeleteGarbage(*files, garbage);
  fmt::print(stderr, "{} {} files ({}) that none of the {} complete checkpoints needs.{}\n",
             arguments.delete_files ? "Deleted" : "Found", garbage.files.size(), Size(total),
             garbage.complete_checkpoints,
             arguments.delete_files || garbage.files.empty()
                 ? ""
                 : " If the job has stopped, --delete removes them.");
}

}  // namespace weir::client
