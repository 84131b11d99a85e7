#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/commands/cluster_config.h"
#include "client/commands/commands.h"
#include "client/commands/terminal.h"
#include "client/rest/rest_client.h"

namespace weir::client {
namespace {

using Json = nlohmann::json;

std::string TextOf(const Json& object, const char* name) {
  const Json& field = object.at(name);
  return field.is_null() ? "" : Printable(field.get<std::string>());
}

/// Null for a quick checkpoint, and for any of a JobManager that diagnoses none.
Json DiagnosisOf(const Json& checkpoint) { return checkpoint.value("diagnosis", Json()); }

/// The phase that made a checkpoint slow, or nothing.
std::string SlowPhase(const Json& checkpoint) {
  const Json diagnosis = DiagnosisOf(checkpoint);
  return !diagnosis.is_null() && diagnosis.at("slow") ? TextOf(diagnosis, "phase") : "";
}

std::string_view ShortType(std::string_view type) {
  if (type == "CHECKPOINT") return "aligned";
  if (type == "UNALIGNED_CHECKPOINT") return "unaligned";
  return type == "SYNC_SAVEPOINT" ? "stop" : "savepoint";
}

/// Flink's figure ends at the latest acknowledgement, so it stands still while one is stuck.
std::string Took(const Json& checkpoint) {
  const Json diagnosis = DiagnosisOf(checkpoint);
  const std::int64_t ms =
      diagnosis.is_null() ? checkpoint.at("end_to_end_duration") : diagnosis.at("duration");
  return ms < 0 ? "-" : fmt::format("{} ms", ms);
}

void PrintHistory(const Json& newest_first) {
  constexpr std::string_view kRow =
      "{:>6}  {:<9}  {:<11}  {:<12}  {:>9}  {:>10}  {:>10}  {:>10}{}\n";
  fmt::print(kRow, "ID", "TYPE", "STATUS", "TRIGGERED", "TOOK", "WRITTEN", "STATE", "IN FLIGHT",
             "  SLOW IN");
  for (auto row = newest_first.rbegin(); row != newest_first.rend(); ++row) {
    const std::string phase = SlowPhase(*row);
    fmt::print(kRow, row->at("id").get<std::int64_t>(), ShortType(TextOf(*row, "checkpoint_type")),
               TextOf(*row, "status"), LocalTime(row->at("trigger_timestamp"), "%H:%M:%E3S"),
               Took(*row), RoundedSize(row->at("checkpointed_size")),
               RoundedSize(row->at("state_size")), RoundedSize(row->at("persisted_data")),
               phase.empty() ? "" : "  " + phase);
  }
}

void PrintTotals(const Json& counts, const Json& latest) {
  fmt::print("{} completed, {} failed.\n", counts.at("completed").get<std::int64_t>(),
             counts.at("failed").get<std::int64_t>());
  if (const Json& checkpoint = latest.at("completed"); !checkpoint.is_null()) {
    fmt::print("Latest: {}{}\n", TextOf(checkpoint, "external_path"),
               checkpoint.at("discarded") ? " (since deleted)" : "");
  }
  if (const Json& savepoint = latest.at("savepoint"); !savepoint.is_null()) {
    fmt::print("Latest savepoint: {}\n", TextOf(savepoint, "external_path"));
  }
  if (const Json& restored = latest.at("restored"); !restored.is_null()) {
    fmt::print("Restores: {}, the last from {} {}.\n", counts.at("restored").get<std::int64_t>(),
               restored.at("is_savepoint") ? "savepoint" : "checkpoint",
               restored.at("id").get<std::int64_t>());
  }
}

void PrintDetails(const Json& diagnosis) {
  for (const Json& finding : diagnosis.at("findings")) {
    fmt::print("  {}\n", Printable(finding.get<std::string>()));
  }
  for (const Json& suggestion : diagnosis.at("suggestions")) {
    const std::string setting = TextOf(suggestion, "setting"), value = TextOf(suggestion, "value");
    fmt::print("  Try {}. {}\n",
               value.empty() ? "changing " + setting : fmt::format("{}: {}", setting, value),
               TextOf(suggestion, "reason"));
  }
}

/// Oldest first. Checkpoints that are slow in the same phase share the newest one's explanation.
void PrintDiagnoses(const Json& newest_first) {
  bool apart = true;
  for (auto row = newest_first.rbegin(); row != newest_first.rend(); ++row) {
    const Json diagnosis = DiagnosisOf(*row);
    if (diagnosis.is_null()) continue;
    fmt::print("{}{}\n", apart ? "\n" : "", TextOf(diagnosis, "summary"));
    const std::string phase = SlowPhase(*row);
    apart = !phase.empty() && std::none_of(row + 1, newest_first.rend(), [&](const Json& newer) {
      return SlowPhase(newer) == phase;
    });
    if (apart) PrintDetails(diagnosis);
  }
}

/// Explains why no more checkpoints come.
void PrintIfNotRunning(RestClient& rest, const std::string& job) {
  const JobStatus status = rest.Status(job);
  if (status.state == "RUNNING") return;
  fmt::print("\nThe job is {}{}{}.\n", status.state, status.waiting.empty() ? "" : ": ",
             Printable(status.waiting));
  if (status.state != "RESTARTING" && !status.state.starts_with("FAIL")) return;
  if (const std::vector<Failure> failures = rest.Failures(job); !failures.empty()) {
    fmt::print("  Its last failure: {}\n", Printable(failures.front().cause));
  }
}

}  // namespace

void ShowCheckpoints(const Arguments& arguments) {
  RestClient rest(ClusterOf(arguments));
  const std::string text = rest.CheckpointsAsJson(arguments.job);
  if (arguments.json) return fmt::print("{}\n", text);
  const Json answer = Json::parse(text);
  if (const Json& history = answer.at("history"); !history.empty()) PrintHistory(history);
  PrintTotals(answer.at("counts"), answer.at("latest"));
  PrintDiagnoses(answer.at("history"));
  PrintIfNotRunning(rest, arguments.job);
}

}  // namespace weir::client
