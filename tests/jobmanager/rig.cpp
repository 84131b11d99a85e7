#include "tests/jobmanager/rig.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "api/error.h"
#include "common/config/keys.h"
#include "common/fs/local_file_system.h"
#include "common/fs/path.h"
#include "common/log.h"

namespace weir::jobmanager {
namespace {

FileSystem& Local() { return fs::LocalFileSystem(); }

config::Configuration Configure(const std::string& root, const Settings& settings) {
  log::SetLevel(log::Level::kError);
  const Settings defaults = {{"execution.checkpointing.dir", root + "/checkpoints"},
                             {"restart-strategy.type", "fixed-delay"},
                             {"restart-strategy.fixed-delay.attempts", "10"},
                             {"restart-strategy.fixed-delay.delay", "100 ms"},
                             {"jobmanager.execution.failover-strategy", "full"},
                             {"heartbeat.interval", "1 s"},
                             {"heartbeat.timeout", "5 s"},
                             {"execution.checkpointing.interval", "1 s"}};
  Settings merged = settings;
  merged.insert(defaults.begin(), defaults.end());
  std::erase_if(merged, [](const auto& entry) { return entry.second.empty(); });
  return config::FromEntries(merged);
}

std::string Describe(const proto::Trigger& trigger) {
  std::string text =
      fmt::format("{} {}", trigger.kind() == proto::CHECKPOINT ? "trigger" : "savepoint",
                  trigger.checkpoint_id());
  if (trigger.base_checkpoint_id() != 0)
    text += fmt::format(" on {}", trigger.base_checkpoint_id());
  if (trigger.suspend()) text += " suspend";
  if (trigger.commit_only()) text += " commit-only";
  return text;
}

std::string Describe(const proto::ToTaskManager& message) {
  if (message.has_registered()) return message.registered().refusal();
  if (message.has_deploy()) {
    const std::uint64_t from = message.deploy().restored_checkpoint_id();
    return from == 0 ? "deploy" : fmt::format("deploy from {}", from);
  }
  if (message.has_trigger()) return Describe(message.trigger());
  if (message.has_complete()) {
    return fmt::format("complete {}{}", message.complete().checkpoint_id(),
                       message.complete().reply() ? " reply" : "");
  }
  if (message.has_abort()) return fmt::format("abort {}", message.abort().checkpoint_id());
  if (message.has_print_credit()) return fmt::format("credit {}", message.print_credit().bytes());
  if (message.has_slowest_watermark()) {
    return fmt::format("slowest {}", message.slowest_watermark().watermark());
  }
  if (message.has_heartbeat_reply()) return "";
  return message.GetDescriptor()->FindFieldByNumber(message.message_case())->name();
}

std::string Then(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + "; " + second;
}

}  // namespace

void ManualExecutor::PostAfter(Duration delay, std::function<void()> work) {
  queue_.emplace(After(clock_.Now(), delay), std::move(work));
}

bool ManualExecutor::RunOne() {
  if (held || next() > clock_.Now()) return false;
  queue_.extract(queue_.begin()).mapped()();
  return true;
}

std::unique_ptr<ReadableFile> FaultyFileSystem::Open(const std::string& path) {
  return Local().Open(path);
}
std::unique_ptr<WritableFile> FaultyFileSystem::Create(const std::string& path) {
  return Local().Create(path);
}
void FaultyFileSystem::MakeDirectories(const std::string& path) { Local().MakeDirectories(path); }
std::optional<FileInfo> FaultyFileSystem::Stat(const std::string& path) {
  return Local().Stat(path);
}
std::vector<FileInfo> FaultyFileSystem::List(const std::string& directory) {
  return Local().List(directory);
}
bool FaultyFileSystem::Rename(const std::string& from, const std::string& to) {
  const bool renamed = Local().Rename(from, to);
  if (lose_rename_replies) throw Error("rename timed out");
  return renamed;
}
void FaultyFileSystem::Remove(const std::string& path) {
  if (refuse_removal_of_metadata && path.ends_with("_metadata")) throw Error("removal refused");
  Local().Remove(path);
}

FaultyTerm::FaultyTerm(const std::string& directory) {
  Local().MakeDirectories(directory);
  office = ha::MakeFileElection(directory)->Win({});
}

void FaultyTerm::Write(const std::string& key, const std::string& value) {
  if (refuse_writes) throw Error("the write is refused");
  office->Write(key, value);
  if (lose_replies) throw Error("the reply is lost");
}

Rig::Rig(const Settings& settings)
    : configuration(Configure(directory.path(), settings)),
      manager(NextEnvironment(), configuration) {
  Register("a");
  Register("b");
}

Environment Rig::NextEnvironment() {
  Environment environment{clock, loop, io, cleaner, files, ids, *this};
  if (!configuration.entries().contains("high-availability.type")) return environment;
  environment.ha = &leaderships.emplace_back(HighAvailability{
      terms.emplace_back(ha_directory()), ha_directory() + "/jobs", configuration});
  return environment;
}

std::string Rig::FailOver() {
  std::destroy_at(&manager);
  terms.back().office->Resign();
  std::construct_at(&manager, NextEnvironment(), configuration);
  const std::string first = Register("a");
  return Then(first, Register("b"));
}

proto::JobGraph Rig::Graph(std::uint32_t parallelism, const Settings& settings) const {
  proto::JobGraph graph;
  graph.set_name("test");
  graph.set_max_parallelism(8);
  const config::Configuration merged = config::FromEntries(settings, configuration);
  graph.mutable_config()->insert(merged.entries().begin(), merged.entries().end());
  graph.add_operators()->set_id("source");
  graph.mutable_operators(0)->add_inputs()->add_upstreams();
  proto::Vertex& vertex = *graph.add_vertices();
  vertex.set_id(std::string(32, 'f'));
  vertex.set_name("source");
  vertex.set_parallelism(parallelism);
  vertex.add_operators(0);
  return graph;
}

std::string Rig::Submit(Submission submission) {
  std::exception_ptr refusal;
  manager.Submit(std::move(submission), [&](const auto&, auto error) { refusal = error; });
  std::string effects = Settle();
  if (refusal) std::rethrow_exception(refusal);
  return effects;
}

void Rig::Run(const Settings& settings) {
  Submit(settings);
  Report(proto::TaskStatus::READY);
}

std::string Rig::Register(const std::string& taskmanager, std::uint32_t slots) {
  const StreamId stream{++last_stream_};
  manager.OnStreamOpened(streams_[taskmanager] = stream);
  proto::FromTaskManager message;
  message.mutable_registration()->set_protocol_version(kProtocolVersion);
  message.mutable_registration()->set_taskmanager_id(taskmanager);
  message.mutable_registration()->set_slots(slots);
  return Tell(taskmanager, message);
}

std::string Rig::Break(const std::string& taskmanager) {
  manager.OnStreamClosed(streams_.at(taskmanager));
  return Settle();
}

std::string Rig::Tell(const std::string& taskmanager, const proto::FromTaskManager& message) {
  manager.OnMessage(streams_.at(taskmanager), message);
  return Settle();
}

std::string Rig::Wait(Duration duration, const std::string& silent) {
  proto::FromTaskManager heartbeat;
  heartbeat.mutable_heartbeat();
  std::string effects;
  for (const Instant end = clock.Now() + duration; clock.Now() < end;) {
    clock.Sleep(std::min({end, loop.next(), clock.Now() + Millis(1000)}) - clock.Now());
    for (const auto& [name, stream] : streams_) {
      if (name != silent) manager.OnMessage(stream, heartbeat);
    }
    effects = Then(effects, Settle());
  }
  return effects;
}

std::string Rig::Settle() {
  while (loop.RunOne() || io.RunOne() || cleaner.RunOne()) {
  }
  return fmt::format("{}", fmt::join(std::exchange(effects_, {}), "; "));
}

proto::TaskId Rig::IdOf(std::uint32_t subtask) const {
  proto::TaskId id;
  id.set_attempt_id(places_.at(subtask).second);
  id.set_subtask(subtask);
  return id;
}

std::string Rig::TellAs(std::uint32_t subtask, const proto::FromTaskManager& message) {
  return Tell(places_.at(subtask).first, message);
}

std::string Rig::Report(proto::TaskStatus::Phase phase, std::optional<std::uint32_t> subtask) {
  std::vector<std::pair<std::string, proto::FromTaskManager>> messages;
  for (std::uint32_t index = 0; std::cmp_less(index, deploy.slots_size()); ++index) {
    if (subtask.value_or(index) != index) continue;
    auto& [sender, message] = messages.emplace_back();
    sender = places_.at(index).first;
    *message.mutable_status()->mutable_task() = IdOf(index);
    message.mutable_status()->set_phase(phase);
    if (phase == proto::TaskStatus::READY) continue;
    (*message.mutable_status()->mutable_report()->mutable_accumulators())["rows"] = 10 + index;
  }
  std::string effects;
  for (const auto& [sender, message] : messages) effects = Then(effects, Tell(sender, message));
  return effects;
}

std::string Rig::Fail(std::uint32_t subtask, const std::string& error, bool permanent) {
  proto::FromTaskManager message;
  *message.mutable_status()->mutable_task() = IdOf(subtask);
  message.mutable_status()->set_phase(proto::TaskStatus::FAILED);
  message.mutable_status()->set_error(error);
  message.mutable_status()->set_permanent(permanent);
  return TellAs(subtask, message);
}

std::string Rig::Ack(std::uint64_t checkpoint, std::uint32_t subtask, const Strings& paths) {
  proto::FromTaskManager message;
  proto::Acknowledge& acknowledge = *message.mutable_acknowledge();
  *acknowledge.mutable_task() = IdOf(subtask);
  acknowledge.set_checkpoint_id(checkpoint);
  acknowledge.mutable_stats()->set_checkpointed_bytes(100);
  proto::SubtaskState& state = *acknowledge.add_operators();
  if (triggers.at(checkpoint).alignment() == proto::Trigger::UNALIGNED) {
    state.add_in_flight()->set_rows(1);
  }
  for (const std::string& path : paths) {
    Write(fs::Join(triggers.at(checkpoint).directory(), path));
    state.add_keyed()->add_layers()->set_path(path);
  }
  return TellAs(subtask, message);
}

std::string Rig::AckAll(std::uint64_t checkpoint, const Strings& paths) {
  const std::string first = Ack(checkpoint, 0, paths);
  return Then(first, Ack(checkpoint, 1));
}

std::string Rig::Decline(std::uint64_t checkpoint) {
  proto::FromTaskManager message;
  *message.mutable_decline()->mutable_task() = IdOf(1);
  message.mutable_decline()->set_checkpoint_id(checkpoint);
  message.mutable_decline()->set_reason("disk is full");
  return TellAs(1, message);
}

std::string Rig::Committed(std::uint64_t checkpoint, std::uint32_t subtask) {
  proto::FromTaskManager message;
  *message.mutable_committed()->mutable_task() = IdOf(subtask);
  message.mutable_committed()->set_checkpoint_id(checkpoint);
  return TellAs(subtask, message);
}

std::string Rig::Print(std::uint32_t subtask, const std::string& lines) {
  proto::FromTaskManager message;
  *message.mutable_printed()->mutable_task() = IdOf(subtask);
  message.mutable_printed()->set_lines(lines);
  return TellAs(subtask, message);
}

std::string Rig::ReportWatermark(std::uint32_t subtask, Timestamp watermark) {
  proto::FromTaskManager message;
  *message.mutable_source_watermark()->mutable_task() = IdOf(subtask);
  message.mutable_source_watermark()->set_watermark(watermark);
  return TellAs(subtask, message);
}

std::string Rig::Request(CheckpointRequest request) {
  operation_ = manager.Snapshot(job(), std::move(request));
  return Settle();
}

std::string Rig::Savepoint(CheckpointRequest::Purpose purpose, bool drain) {
  return Request({.purpose = purpose,
                  .kind = proto::CANONICAL_SAVEPOINT,
                  .drain = drain,
                  .target_directory = savepoints()});
}

std::string Rig::Cancel() {
  job().Cancel();
  return Settle();
}

std::string Rig::Stored(std::string root) {
  if (root.empty()) root = job_directory();
  if (!std::filesystem::exists(root)) return "";
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    const std::string name = entry.path().lexically_relative(root);
    const bool litter = name != "shared" && name != "taskowned" && std::filesystem::is_empty(entry);
    if (entry.is_regular_file() || litter) names.insert(name);
  }
  return fmt::format("{}", fmt::join(names, " "));
}

void Rig::Write(const std::string& path) {
  if (!files.Stat(path)) files.Create(path)->Append("state");
}

void Rig::Send(StreamId /*stream*/, proto::ToTaskManager message) {
  if (message.has_deploy()) {
    deploy = message.deploy();
    for (int index = 0; index < deploy.slots_size(); ++index) {
      const std::string& host = deploy.slots(index).taskmanager_id();
      if (!host.empty()) places_[index] = {host, message.attempt_id()};
    }
  }
  if (message.has_trigger()) triggers[message.trigger().checkpoint_id()] = message.trigger();
  Note(Describe(message));
}

void Rig::Close(StreamId /*stream*/) { Note("hang up"); }

void Rig::Note(std::string effect) {
  if (effect.empty() || (!effects_.empty() && effects_.back() == effect)) return;
  effects_.push_back(std::move(effect));
}

}  // namespace weir::jobmanager
