#include "taskmanager/daemon/metrics/subtask_metrics.h"

#include <fmt/core.h>

#include <cmath>

namespace weir::taskmanager {
namespace {

using metrics::Reading;

struct TaskView {
  const TaskEnvironment& environment;
  const TaskMetrics& metrics;
  const TaskSample& now;
  const TaskSample& before;

  const NetworkSettings& network() const { return environment.deployment->network; }
  double seconds() const { return std::chrono::duration<double>(now.at - before.at).count(); }
  double Rate(double growth) const { return seconds() > 0 ? std::max(growth, 0.0) / seconds() : 0; }
};

struct OperatorView {
  const TaskView& task;
  const proto::OperatorNode& node;
  int position;
  Timestamp wall_time;

  const proto::OperatorReport& now() const { return task.now.report.operators(position); }
  const proto::OperatorReport& before() const { return task.before.report.operators(position); }
  const OperatorMetrics& metrics() const {
    return task.metrics.operators[static_cast<std::size_t>(position)];
  }
};

using S = const TaskSample&;
using T = const TaskView&;
using O = const OperatorView&;
using Total = double (*)(S);

double Real(std::integral auto value) { return static_cast<double>(value); }
double Ms(std::uint64_t nanoseconds) { return Real(nanoseconds) / 1e6; }
Reading If(bool applies, double value) { return applies ? Reading(value) : std::nullopt; }

double RecordsIn(S s) { return Real(s.report.records_in()); }
double RecordsOut(S s) { return Real(s.report.records_out()); }
double BytesIn(S s) { return Real(s.report.bytes_in()); }
double BytesOut(S s) { return Real(s.report.bytes_out()); }
double RemoteBytes(S s) { return Real(s.remote_bytes_in); }
double LocalBytes(S s) { return std::max(BytesIn(s) - RemoteBytes(s), 0.0); }
double RemoteFrames(S s) { return Real(s.remote_frames_in); }
double LocalFrames(S s) { return std::max(Real(s.frames_in) - RemoteFrames(s), 0.0); }
double FramesOut(S s) { return Real(s.frames_out); }
double Busy(S s) { return Ms(s.report.busy_ns()); }
double HeldByLog(S s) { return Ms(s.held_by_log_ns); }
double Idle(S s) { return Ms(s.report.idle_ns()); }
double Backpressured(S s) { return Ms(s.report.backpressured_ns()); }
double Queued(S s) { return Real(s.report.queued_bytes()); }
double Budget(S s) { return Real(s.report.budget_bytes()); }
double Consumed(S s) { return BytesIn(s) - Queued(s); }

auto Now(Total total) {
  return [total](T t) { return total(t.now); };
}
auto PerSecond(Total total) {
  return [total](T t) { return t.Rate(total(t.now) - total(t.before)); };
}

bool HasInput(T t) { return t.metrics.channels.value() > 0; }
double IsBackpressured(T t) { return t.metrics.activity() == Activity::kBackpressured ? 1 : 0; }

Reading Alignment(T t) {
  constexpr auto kAligning = proto::CheckpointProgress::ALIGNMENT;
  for (const proto::CheckpointProgress& progress : t.now.report.checkpoints()) {
    if (progress.phase() == kAligning) return If(HasInput(t), Real(progress.spent_ns(kAligning)));
  }
  return If(HasInput(t), Real(t.metrics.alignment_ns.value()));
}

Reading TimeToConsume(T t) {
  const double rate = PerSecond(Consumed)(t);
  if (!HasInput(t) || Queued(t.now) == 0) return If(HasInput(t), 0);
  // A task that has consumed nothing lately needs at least that long again.
  return 1000 * (rate > 0 ? Queued(t.now) / rate : t.seconds());
}

Reading DebloatedSize(T t) {
  const double share = Budget(t.now) / Real(t.network().BaseBudget(t.metrics.channels.value()));
  return If(HasInput(t) && t.network().debloat,
            std::round(std::min(share, 1.0) * Real(t.network().segment_bytes)));
}

/// Flink has these under two names.
void AddTraffic(std::vector<metrics::Metric<TaskView>>& all) {
  static constexpr std::string_view kGroup = "Shuffle_Netty_Input_";
  for (const metrics::Metric<TaskView>& metric : std::vector<metrics::Metric<TaskView>>{
           {"Shuffle_Netty_Input_numBytesInLocal", "bytes", "Received from this TaskManager.",
            Now(LocalBytes)},
           {"Shuffle_Netty_Input_numBytesInLocalPerSecond", "bytes/s",
            "Received from this TaskManager.", PerSecond(LocalBytes)},
           {"Shuffle_Netty_Input_numBytesInRemote", "bytes", "Received from other TaskManagers.",
            Now(RemoteBytes)},
           {"Shuffle_Netty_Input_numBytesInRemotePerSecond", "bytes/s",
            "Received from other TaskManagers.", PerSecond(RemoteBytes)},
           {"Shuffle_Netty_Input_numBuffersInLocal", "frames", "Received from this TaskManager.",
            Now(LocalFrames)},
           {"Shuffle_Netty_Input_numBuffersInLocalPerSecond", "frames/s",
            "Received from this TaskManager.", PerSecond(LocalFrames)},
           {"Shuffle_Netty_Input_numBuffersInRemote", "frames", "Received from other TaskManagers.",
            Now(RemoteFrames)},
           {"Shuffle_Netty_Input_numBuffersInRemotePerSecond", "frames/s",
            "Received from other TaskManagers.", PerSecond(RemoteFrames)}}) {
    all.push_back(metric);
    all.emplace_back(metric).name.remove_prefix(kGroup.size());
  }
}

std::vector<metrics::Metric<TaskView>> TaskMetricList() {
  std::vector<metrics::Metric<TaskView>> all = {
      {"checkpointStartDelayNanos", "ns",
       "From the trigger to the first barrier, of the latest snapshot that has had all its "
       "barriers.",
       [](T t) { return t.metrics.start_delay_ns.value(); }},
      {"checkpointAlignmentTime", "ns",
       "From that barrier to the last. It rises while the task aligns. Not on sources.", Alignment},
      {"busyTimeMsPerSecond", "ms/s", "Time spent working.", PerSecond(Busy)},
      {"changelogBusyTimeMsPerSecond", "ms/s",
       "The part of the busy time that it waits for its changelog.", PerSecond(HeldByLog)},
      {"idleTimeMsPerSecond", "ms/s", "Time spent without work.", PerSecond(Idle)},
      {"backPressuredTimeMsPerSecond", "ms/s", "Time spent waiting for a receiver's credit.",
       PerSecond(Backpressured)},
      {"softBackPressuredTimeMsPerSecond", "ms/s",
       "As backPressuredTimeMsPerSecond, since a task that waits can always take a snapshot.",
       PerSecond(Backpressured)},
      {"accumulateBusyTimeMs", "ms", "Time spent working.", Now(Busy)},
      {"accumulateIdleTimeMs", "ms", "Time spent without work.", Now(Idle)},
      {"accumulateBackPressuredTimeMs", "ms", "Time spent waiting for a receiver's credit.",
       Now(Backpressured)},
      {"isBackPressured", "", "1 while the task waits for credit, else 0.", IsBackpressured},
      {"initializationTime", "ms", "How long restoring and opening took; 0 until then.",
       [](T t) { return Ms(t.metrics.initialization_ns.value()); }},
      {"currentInputWatermark", "epoch ms",
       "The input's watermark; -2^63 at first. Not on sources.",
       [](T t) { return If(HasInput(t), Real(t.now.report.watermark())); }},
      {"numRecordsIn", "rows", "Received from other tasks.", Now(RecordsIn)},
      {"numRecordsInPerSecond", "rows/s", "Received from other tasks.", PerSecond(RecordsIn)},
      {"numRecordsOut", "rows", "Sent to other tasks.", Now(RecordsOut)},
      {"numRecordsOutPerSecond", "rows/s", "Sent to other tasks.", PerSecond(RecordsOut)},
      {"numBytesIn", "bytes", "Received from other tasks.", Now(BytesIn)},
      {"numBytesInPerSecond", "bytes/s", "Received from other tasks.", PerSecond(BytesIn)},
      {"numBytesOut", "bytes", "Sent to other tasks.", Now(BytesOut)},
      {"numBytesOutPerSecond", "bytes/s", "Sent to other tasks.", PerSecond(BytesOut)},
      {"numBuffersOut", "frames", "Sent to other tasks.", Now(FramesOut)},
      {"numBuffersOutPerSecond", "frames/s", "Sent to other tasks.", PerSecond(FramesOut)},
      {"Shuffle_Netty_Input_Buffers_inputQueueSize", "bytes", "Received and not yet consumed.",
       Now(Queued)},
      {"Shuffle_Netty_Input_Buffers_inputQueueLength", "segments", "Received and not yet consumed.",
       [](T t) { return std::ceil(Queued(t.now) / Real(t.network().segment_bytes)); }},
      {"Shuffle_Netty_Input_Buffers_inPoolUsage", "0 to 1",
       "The share of the input budget that is queued.",
       [](T t) { return std::min(Queued(t.now) / std::max(Budget(t.now), 1.0), 1.0); }},
      {"Shuffle_Netty_Output_Buffers_outPoolUsage", "0 to 1",
       "As isBackPressured, since a sender has credit and no pool.", IsBackpressured},
      {"weir_task_input_budget_bytes", "bytes", "How much may be in flight to the task.",
       Now(Budget)},
      {"estimatedTimeToConsumeBuffersMs", "ms",
       "How long the queued input will take at the recent rate. Not on sources.", TimeToConsume},
      {"Shuffle_Netty_Input_0_estimatedTimeToConsumeBuffersMs", "ms",
       "As estimatedTimeToConsumeBuffersMs, since all inputs share one gate.", TimeToConsume},
      {"Shuffle_Netty_Input_0_debloatedBufferSize", "bytes",
       "With debloating, the input budget divided by the buffers that the settings give.",
       DebloatedSize}};
  AddTraffic(all);
  return all;
}

const metrics::Table<TaskView>& TaskTable() {
  static const metrics::Table<TaskView> kTable = {
      "Subtask",
      "flink_taskmanager_job_task_",
      {"tm_id", "job_id", "job_name", "task_id", "task_name", "subtask_index", "task_attempt_id",
       "task_attempt_num"},
      TaskMetricList()};
  return kTable;
}

const metrics::Table<OperatorView>& OperatorTable() {
  static const metrics::Table<OperatorView> kTable = {
      "Operator",
      "flink_taskmanager_job_task_operator_",
      {"tm_id", "job_id", "job_name", "task_id", "task_name", "subtask_index", "task_attempt_id",
       "task_attempt_num", "operator_id", "operator_name"},
      {{"numRecordsIn", "rows", "Processed.", [](O o) { return o.now().records_in(); }},
       {"numRecordsInPerSecond", "rows/s", "Processed.",
        [](O o) { return o.task.Rate(Real(o.now().records_in() - o.before().records_in())); }},
       {"numRecordsOut", "rows", "Emitted.", [](O o) { return o.now().records_out(); }},
       {"numRecordsOutPerSecond", "rows/s", "Emitted.",
        [](O o) { return o.task.Rate(Real(o.now().records_out() - o.before().records_out())); }},
       {"numRecordsSend", "rows", "Written by a sink.",
        [](O o) { return If(o.node.type().ends_with("-sink"), Real(o.now().records_in())); }},
       {"currentInputWatermark", "epoch ms", "The input's watermark. Not on sources.",
        [](O o) { return If(!o.node.inputs().empty(), Real(o.metrics().input_watermark.load())); }},
       {"currentOutputWatermark", "epoch ms", "The watermark passed on; -2^63 at first.",
        [](O o) { return o.metrics().output_watermark.load(); }},
       {"watermarkLag", "ms", "How far a source's watermark, if it has one, is behind the clock.",
        [](O o) {
          const Timestamp mark = o.metrics().output_watermark;
          return If(o.node.inputs().empty() && mark != kMinTimestamp && mark != kMaxTimestamp,
                    Real(o.wall_time) - Real(mark));
        }},
       {"weir_operator_busy_ratio", "0 to 1", "The share of its task's time that it works.",
        [](O o) { return o.task.Rate(Real(o.now().busy_ns() - o.before().busy_ns())) / 1e9; }}}};
  return kTable;
}

bool StateIsLabel(const config::Configuration& configuration) {
  const auto& entries = configuration.entries();
  const auto found = entries.find("state.backend.rocksdb.metrics.column-family-as-variable");
  return found != entries.end() && found->second == "true";
}

void AddOperator(metrics::Scrape& scrape, std::vector<std::string> labels, const OperatorView& op) {
  constexpr std::string_view kHelp = "Reported by the operator or its state backend.";
  const bool state_is_label = StateIsLabel(op.task.environment.deployment->configuration);
  std::map<std::string, std::map<std::string, double>> by_state;
  scrape.Add(OperatorTable(), labels, op);
  for (const auto& [name, value] : op.now().metrics()) {
    if (const std::size_t at = name.rfind(".rocksdb."); state_is_label && at != name.npos) {
      by_state[name.substr(0, at)]["column_family" + name.substr(at)] = Real(value);
    } else {
      scrape.Extend(name, kHelp, Real(value));
    }
  }
  metrics::Table<OperatorView> family = {{}, OperatorTable().prefix, OperatorTable().labels};
  family.labels.emplace_back("column_family");
  labels.emplace_back();
  for (const auto& [state, values] : by_state) {
    labels.back() = state;
    scrape.Add(family, labels, op);
    for (const auto& [name, value] : values) scrape.Extend(name, kHelp, value);
  }
}

}  // namespace

void AddSubtaskMetrics(metrics::Scrape& scrape, const std::string& taskmanager_id,
                       const Task& subtask, Samples samples, Timestamp wall_time) {
  const TaskEnvironment& task = subtask.environment();
  const TaskView view{task, subtask.metrics(), samples.now, samples.before};
  const proto::Deploy& deploy = task.deployment->message;
  const std::vector<std::string> labels = {
      taskmanager_id,
      deploy.job_id(),
      task.graph().name(),
      task.vertex().id(),
      task.vertex().name(),
      std::to_string(task.address.subtask),
      fmt::format("{:016x}_{}_{}_{}", Number(task.address.attempt), task.vertex().id(),
                  task.address.subtask, deploy.attempt()),
      std::to_string(deploy.attempt())};
  scrape.Add(TaskTable(), labels, view);

  for (int position = 0; position < task.vertex().operators_size(); ++position) {
    const auto& node = task.graph().operators(static_cast<int>(task.vertex().operators(position)));
    const OperatorView op{view, node, position, wall_time};
    std::vector<std::string> own = labels;
    own.insert(own.end(), 2, node.id());
    AddOperator(scrape, own, op);
  }
}

std::string DescribeSubtaskMetrics() { return Describe(TaskTable()) + Describe(OperatorTable()); }

}  // namespace weir::taskmanager
