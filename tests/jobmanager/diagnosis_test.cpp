#include "jobmanager/diagnosis/diagnosis.h"

#include <fmt/format.h>

#include <catch2/catch.hpp>

namespace weir::jobmanager {
namespace {

using Progress = proto::CheckpointProgress;
using Status = CheckpointRecord::Status;

constexpr std::uint64_t kMs = 1'000'000;
constexpr std::uint64_t kMiB = 1 << 20;
constexpr SubtaskIndex kSource{0, 0}, kCold{1, 0}, kHot{1, 1}, kSink{2, 0};

struct Phases {
  std::uint64_t travel = 0, alignment = 0, sync = 0, upload = 0;
};

/// A checkpoint of `ids`, keyed into `count -> slow`, then `out`, all of two subtasks. Until it is
/// told otherwise, every subtask was idle and acknowledged at once.
struct Scene {
  Scene() {
    AddVertex({"ids"}, proto::FORWARD);
    AddVertex({"count", "slow"}, proto::HASH);
    AddVertex({"out"}, proto::REBALANCE);
    graph.mutable_operators(1)->add_states();
    record.trigger.set_checkpoint_id(7);
    record.status = Status::kCompleted;
  }

  void AddVertex(const std::vector<std::string>& ids, proto::Exchange exchange) {
    const int index = graph.vertices_size();
    proto::Vertex& vertex = *graph.add_vertices();
    vertex.set_name(fmt::format("{}", fmt::join(ids, " -> ")));
    vertex.set_parallelism(2);
    proto::TaskReport report;
    report.set_idle_ns(1000 * kMs);
    for (const std::string& id : ids) {
      vertex.add_operators(graph.operators_size());
      report.add_operators();
      proto::OperatorNode& node = *graph.add_operators();
      node.set_id(id);
      node.set_vertex(index);
      if (index == 0) continue;
      proto::Upstream& upstream = *node.add_inputs()->add_upstreams();
      upstream.set_operator_index(graph.operators_size() - 2);
      upstream.set_exchange(id == ids.front() ? exchange : proto::FORWARD);
    }
    record.vertices.push_back({.subtasks = {SubtaskRecord(), SubtaskRecord()}});
    reports.push_back({report, report});
  }

  proto::SubtaskCheckpointStats& Acknowledge(SubtaskIndex at, Phases ms) {
    SubtaskRecord& subtask = *record.vertices[at.vertex].subtasks[at.subtask];
    subtask.acknowledged_at = ms.travel + ms.alignment + ms.sync + ms.upload;
    duration_ms = std::max(duration_ms, subtask.acknowledged_at);
    subtask.stats.set_start_delay_ns(ms.travel * kMs);
    subtask.stats.set_alignment_ns(ms.alignment * kMs);
    subtask.stats.set_sync_ns(ms.sync * kMs);
    subtask.stats.set_async_ns(ms.upload * kMs);
    return subtask.stats;
  }

  /// After 5 s it has not acknowledged.
  void Linger(SubtaskIndex at, Progress::Phase phase, Phases ms = {}) {
    record.vertices[at.vertex].subtasks[at.subtask].reset();
    record.status = Status::kInProgress;
    duration_ms = 5000;
    if (phase == Progress::TRAVEL) return;
    Progress& progress = *reports[at.vertex][at.subtask].add_checkpoints();
    progress.set_checkpoint_id(7);
    progress.set_phase(phase);
    for (const auto spent : {ms.travel, ms.alignment, ms.sync, ms.upload}) {
      progress.add_spent_ns(spent * kMs);
    }
  }

  void Expire() {
    record.status = Status::kFailed;
    record.failure = "it expired";
    settings.timeout = Millis(duration_ms);
  }

  /// Its last operator took nine tenths of its time.
  void Overload(SubtaskIndex at, std::uint64_t rows, std::uint64_t peer_rows) {
    proto::TaskReport& report = reports[at.vertex][at.subtask];
    report.set_busy_ns(report.idle_ns());
    report.set_idle_ns(0);
    report.mutable_operators()->rbegin()->set_busy_ns(900 * kMs);
    report.mutable_operators(0)->set_records_in(rows);
    reports[at.vertex][1 - at.subtask].mutable_operators(0)->set_records_in(peer_rows);
  }

  void Backpressure() {
    Overload(kHot, 1000, 990);
    Acknowledge(kHot, {.travel = 3000, .upload = 10});
  }

  /// The summary, findings and suggested settings, one to a line.
  std::string Text() const {
    const proto::TaskReport before;
    Evidence evidence{record, graph, {}, duration_ms};
    for (const auto& vertex : reports) {
      auto& tasks = evidence.reports.emplace_back();
      for (const auto& report : vertex) tasks.push_back({before, report, reported_ms});
    }
    const Diagnosis diagnosis = Diagnose(evidence, settings);
    std::string text =
        fmt::format("{}\n{}", diagnosis.summary, fmt::join(diagnosis.findings, "\n"));
    for (const auto& suggestion : diagnosis.suggestions) text += "\nTry " + suggestion.setting;
    return text;
  }

  proto::JobGraph graph;
  CheckpointRecord record;
  CheckpointSettings settings{.timeout = Millis(600'000), .directory = "/checkpoints"};
  std::vector<std::vector<proto::TaskReport>> reports;
  std::int64_t duration_ms = 0;
  std::int64_t reported_ms = 4800;
};

struct Case {
  const char* name;
  void (*arrange)(Scene&);
  std::vector<std::string> said;
  std::vector<std::string> unsaid;
};

const Case kCases[] = {
    {"a quick one needs no explanation",
     [](Scene& s) { s.Acknowledge(kHot, {.travel = 20, .upload = 10}); },
     {"Checkpoint 7 took 30 ms."},
     {"spent", "Try"}},
    {"one that outlasts its interval is slow",
     [](Scene& s) {
       s.settings.interval = Millis(250);
       s.Acknowledge(kHot, {.upload = 300});
     },
     {"300 ms on the upload"},
     {}},
    {"backpressure",
     [](Scene& s) { s.Backpressure(); },
     {"count -> slow (2/2) spent 3.0 s on barrier travel", "operator 'slow', which took 90%",
      "no sign of skew", "Try execution.checkpointing.unaligned.enabled\nTry parallelism",
      "debloat.enabled"},
     {"key-by"}},
    {"a hot key that makes the next vertex align",
     [](Scene& s) {
       s.Overload(kHot, 900, 100);
       s.Acknowledge(kHot, {.travel = 3000});
       s.Acknowledge(kSink, {.travel = 10, .alignment = 3000});
     },
     {"out (1/2) spent 3.0 s on alignment", "held for 3.0 s at count -> slow (2/2)",
      "keys are skewed: count -> slow (2/2) received 90%", "Try key-by"},
     {"Try parallelism"}},
    {"uneven input without keys",
     [](Scene& s) {
       s.Overload(kSink, 900, 0);
       s.Acknowledge(kSink, {.travel = 3000});
     },
     {"The load is skewed", "Try exchange"},
     {"key-by"}},
    {"a source that waits for something downstream",
     [](Scene& s) {
       s.Overload(kHot, 1000, 990);
       s.Linger(kSource, Progress::TRAVEL);
       s.Linger(kHot, Progress::TRAVEL);
     },
     {"has run for 5.0 s", "ids (1/2) spent at least 4.8 s on barrier travel", "operator 'slow'"},
     {}},
    {"a late barrier without a busy operator",
     [](Scene& s) { s.Acknowledge(kSink, {.travel = 3000}); },
     {"No operator was busy"},
     {"bottleneck"}},
    {"a savepoint cannot be unaligned",
     [](Scene& s) {
       s.record.trigger.set_kind(proto::CANONICAL_SAVEPOINT);
       s.Backpressure();
     },
     {"Savepoint 7", "debloat"},
     {"unaligned"}},
    {"what is on is not suggested",
     [](Scene& s) {
       s.settings.unaligned = s.settings.debloat = true;
       s.settings.aligned_timeout = Millis(3000);
       s.Backpressure();
     },
     {"aligned-checkpoint-timeout", "debloat.target"},
     {".enabled"}},
    {"a long freeze",
     [](Scene& s) { s.Acknowledge(kCold, {.sync = 2000, .upload = 100}); },
     {"(1/2) spent 2.0 s on the synchronous snapshot", "state is that of 'count'"},
     {"unaligned"}},
    {"slow storage, even under backpressure",
     [](Scene& s) {
       s.Overload(kHot, 1000, 990);
       s.Acknowledge(kHot, {.travel = 1000, .upload = 4000}).set_checkpointed_bytes(40 * kMiB);
     },
     {"4.0 s on the upload", "40.0 MiB, at 10.0 MiB/s", "incremental", "checkpointing.dir"},
     {"unaligned", "skewed"}},
    {"slow storage beside the critical path",
     [](Scene& s) {
       s.Backpressure();
       s.Acknowledge(kSource, {.upload = 2500});
     },
     {"barrier travel", "Storage may be slow"},
     {"unaligned"}},
    {"skewed state",
     [](Scene& s) { s.Acknowledge(kHot, {.upload = 4000}).set_state_bytes(40 * kMiB); },
     {"holds 100% of the state", "Try key-by"},
     {"unaligned"}},
    {"too many rows in flight",
     [](Scene& s) {
       auto& stats = s.Acknowledge(kHot, {.upload = 4000});
       stats.set_checkpointed_bytes(40 * kMiB);
       stats.set_persisted_bytes(30 * kMiB);
     },
     {"30.0 MiB of that were rows in flight", "debloat.enabled"},
     {"incremental"}},
    {"an unaligned snapshot's wait for barriers is not its upload",
     [](Scene& s) {
       auto& stats = s.Acknowledge(kHot, {.alignment = 3000, .upload = 50});
       stats.set_async_ns(3050 * kMs);
       stats.set_unaligned(true);
     },
     {"3.0 s on alignment"},
     {"torage"}},
    {"an upload that is still running",
     [](Scene& s) {
       s.Overload(kHot, 1000, 990);
       s.Linger(kHot, Progress::UPLOAD, {.upload = 4500});
     },
     {"at least 4.5 s on the upload"},
     {"unaligned", "timeout"}},
    {"an upload that has just begun may yet be the longest part",
     [](Scene& s) { s.Linger(kHot, Progress::UPLOAD, {.upload = 100}); },
     {"barrier travel", "Storage may be slow"},
     {"unaligned"}},
    {"an upload that timed out",
     [](Scene& s) {
       s.Linger(kHot, Progress::UPLOAD, {.upload = 4500});
       s.Expire();
     },
     {"Checkpoint 7 expired after 5.0 s.", "on the upload", "Try execution.checkpointing.timeout"},
     {"unaligned"}},
    {"an alignment that timed out",
     [](Scene& s) {
       s.Linger(kSink, Progress::ALIGNMENT, {.alignment = 4500});
       s.Expire();
     },
     {"at least 4.5 s on alignment", "unaligned.enabled"},
     {}},
    {"an old report proves nothing",
     [](Scene& s) {
       s.Linger(kHot, Progress::TRAVEL);
       s.reported_ms = 400;
     },
     {"count -> slow (2/2) has reported too little"},
     {"Try"}},
    {"slow metadata",
     [](Scene& s) { s.duration_ms = 2000; },
     {"upload of its metadata", "checkpointing.dir"},
     {"unaligned"}},
    {"of two overloaded peers, the one that held the barrier is named",
     [](Scene& s) {
       s.Overload(kCold, 1000, 990);
       s.Backpressure();
     },
     {"(2/2) spent 3.0 s", "of the time of count -> slow (2/2)"},
     {"(1/2)"}},
    {"a few rows prove neither skew nor its absence",
     [](Scene& s) {
       s.Overload(kHot, 30, 0);
       s.Acknowledge(kHot, {.travel = 3000});
     },
     {"operator 'slow'"},
     {"skew"}},
    {"a slow failure is not blamed on its slowness",
     [](Scene& s) {
       s.Backpressure();
       s.record.status = Status::kFailed;
       s.record.failure = "the disk is full";
     },
     {"the disk is full.\nIt was slow too, but that is not why it failed.", "barrier travel"},
     {"timeout"}},
    {"a quick failure has its own reason",
     [](Scene& s) {
       s.record.status = Status::kFailed;
       s.record.failure = "the disk is full";
     },
     {"failed after 0 ms: the disk is full."},
     {"Try"}},
};

TEST_CASE("a checkpoint's diagnosis names its cause, and only remedies that fit") {
  for (const Case& each : kCases) {
    DYNAMIC_SECTION(each.name) {
      Scene scene;
      each.arrange(scene);
      const std::string text = scene.Text();
      for (const std::string& words : each.said) CHECK_THAT(text, Catch::Contains(words));
      for (const std::string& words : each.unsaid) CHECK_THAT(text, !Catch::Contains(words));
    }
  }
}

}  // namespace
}  // namespace weir::jobmanager
