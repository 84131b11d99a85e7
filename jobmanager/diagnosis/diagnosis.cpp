#include "jobmanager/diagnosis/diagnosis.h"

#include <fmt/format.h>

#include <array>

#include "api/units.h"
#include "common/job_graph.h"

namespace weir::jobmanager {
namespace {

using Progress = proto::CheckpointProgress;
using Status = CheckpointRecord::Status;

/// From here on a checkpoint is slow. From kNoticeable on, it is if it outlasts its interval.
constexpr Millis kSlow{1000};
constexpr Millis kNoticeable{200};

constexpr std::array kPhaseNames = {"barrier travel", "alignment", "the synchronous snapshot",
                                    "the upload"};
constexpr std::array kPhaseMeanings = {
    "The barrier was queued behind rows that had to be processed first.",
    "The barrier had come on some inputs, which then stood still until it came on the others.",
    "The subtask processed no rows while its operators froze their state.",
    "The barriers had come and the snapshot was taken, so storage is the bottleneck."};

std::string Time(std::int64_t ms) {
  return ms < 1000 ? fmt::format("{} ms", ms)
                   : fmt::format("{:.1f} s", static_cast<double>(ms) / 1000);
}

std::string Size(std::uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  return bytes < 1 << 20 ? fmt::format("{:.1f} KiB", size / (1 << 10))
                         : fmt::format("{:.1f} MiB", size / (1 << 20));
}

class Narrator {
 public:
  Narrator(const Evidence& evidence, const CheckpointSettings& settings)
      : graph_(evidence.graph),
        record_(evidence.record),
        settings_(settings),
        result_{.path = FindCriticalPath(evidence), .duration_ms = evidence.duration_ms} {}

  Diagnosis Tell() && {
    const Millis duration(result_.duration_ms);
    // The duration is a difference of rounded wall times, and the timeout ran on another clock.
    const bool expired = record_.status == Status::kFailed && duration >= settings_.timeout * 0.95;
    result_.slow = expired || duration >= kSlow ||
                   (duration >= kNoticeable && duration > settings_.interval.value_or(kSlow));
    for (const proto::Vertex& vertex : graph_.vertices()) {
      result_.vertex_names.push_back(vertex.name());
    }
    if (path_.bottleneck) {
      result_.bottleneck = graph_.operators()[path_.bottleneck->operator_index].id();
    }
    result_.summary = Outcome(expired);
    if (result_.slow && record_.status == Status::kFailed && !expired) {
      // Its own reason comes first, and no remedy for slowness would have saved it.
      Find("It was slow too, but that is not why it failed." + Cause());
      Explain();
    } else if (result_.slow || record_.status == Status::kInProgress) {
      result_.summary += Cause();
      Explain();
    }
    if (!result_.slow) result_.suggestions.clear();
    if (expired) {
      Suggest("execution.checkpointing.timeout", "",
              fmt::format("More than {} gives it time to finish, but makes it no faster.",
                          FormatDuration(settings_.timeout)));
    }
    return std::move(result_);
  }

 private:
  std::string Outcome(bool expired) const {
    const std::string name = fmt::format(
        "{} {}", record_.is_savepoint() ? "Savepoint" : "Checkpoint", Number(record_.id()));
    const std::string time = Time(result_.duration_ms);
    if (expired && record_.failure.starts_with("it expired")) {
      return fmt::format("{} expired after {}.", name, time);
    }
    if (record_.status == Status::kFailed) {
      return fmt::format("{} failed after {}: {}.", name, time, record_.failure);
    }
    return fmt::format("{} {} {}.", name,
                       record_.status == Status::kCompleted ? "took" : "has run for", time);
  }

  /// A sentence, after a space, on where the time went.
  std::string Cause() const {
    if (!path_.subtask) return " Most of the time went on the upload of its metadata.";
    const std::string name = NameOf(*path_.subtask);
    if (!path_.phase) {
      return fmt::format(" {} has reported too little of that time to tell why.", name);
    }
    const Timeline& timeline = path_.at(*path_.subtask);
    return fmt::format(" {} spent {}{} on {}.", name, timeline.pending ? "at least " : "",
                       Time(timeline.Spent(*path_.phase)), kPhaseNames[*path_.phase]);
  }

  void Explain() {
    if (!path_.subtask) {
      Find("Every subtask had acknowledged, so storage is the bottleneck.");
      return SuggestStorage();
    }
    if (!path_.phase) return;
    Find(kPhaseMeanings[*path_.phase]);
    if (path_.waited_for_barriers()) {
      ExplainBackpressure();
      SuggestShorterQueues();
    } else {
      ExplainState();
    }
  }

  void ExplainBackpressure() {
    if (path_.held_at) {
      Find(fmt::format("Upstream, it had been held for {} at {}.",
                       Time(path_.at(*path_.held_at).waiting_ms()), NameOf(*path_.held_at)));
    }
    if (!path_.bottleneck) {
      return Find(
          "No operator was busy for long. Look for a slow network, a paused TaskManager "
          "or clocks that disagree.");
    }
    Find(fmt::format("The bottleneck is operator '{}', which took {:.0f}% of the time of {}.",
                     result_.bottleneck, 100 * path_.bottleneck->busy,
                     NameOf(path_.bottleneck->at)));
    if (path_.skew) return ExplainSkew("received", "rows");
    if (path_.skew_would_show) {
      Find("There is no sign of skew: it received no more rows than is usual for its peers.");
    }
    Suggest("parallelism", "",
            fmt::format("More subtasks of '{}', or less work for each row, end the backpressure.",
                        result_.bottleneck));
  }

  void ExplainSkew(std::string_view verb, std::string_view what) {
    const CriticalPath::Skew& skew = *path_.skew;
    const proto::Vertex& vertex = VertexOf(skew.at);
    const std::string& head = graph_.operators()[vertex.operators(0)].id();
    Find(fmt::format("{} skewed: {} {} {:.0f}% of the {}, where an even share is {:.2g}%.",
                     skew.keyed ? "The keys are" : "The load is", NameOf(skew.at), verb,
                     100 * skew.share, what, 100.0 / vertex.parallelism()));
    if (skew.keyed) {
      Suggest("key-by", "",
              fmt::format("Give '{}' a finer key, or aggregate in two steps. More parallelism does "
                          "not split a hot key.",
                          head));
    } else if (path_.waited_for_barriers()) {
      Suggest("exchange", "rebalance",
              fmt::format("On '{}', it spreads the rows evenly.", result_.bottleneck));
    }
  }

  void SuggestShorterQueues() {
    if (path_.storage_is_suspect) {
      Find("Storage may be slow as well, so storing the queued rows too could make it worse.");
    } else if (record_.is_savepoint()) {
      Find("A savepoint always waits for the rows ahead of its barrier.");
    } else if (settings_.exactly_once && !settings_.unaligned) {
      SuggestFirst("execution.checkpointing.unaligned.enabled", "true",
                   "Barriers then overtake the queued rows, which are stored with the checkpoint.");
    } else if (settings_.unaligned &&
               settings_.aligned_timeout * 4 >= Millis(result_.duration_ms)) {
      SuggestFirst("execution.checkpointing.aligned-checkpoint-timeout", "",
                   fmt::format("Barriers wait for {} before they overtake. Lower it.",
                               FormatDuration(settings_.aligned_timeout)));
    }
    SuggestDebloating();
  }

  void ExplainState() {
    const SubtaskIndex index = *path_.subtask;
    std::vector<std::string> stateful;
    for (const std::uint32_t member : VertexOf(index).operators()) {
      const proto::OperatorNode& node = graph_.operators()[member];
      if (!node.states().empty()) stateful.push_back("'" + node.id() + "'");
    }
    if (!stateful.empty()) Find(fmt::format("Its state is that of {}.", fmt::join(stateful, ", ")));
    if (path_.skew) ExplainSkew("holds", "state");
    if (path_.phase == Progress::UPLOAD) {
      ExplainUpload(record_.vertices[index.vertex].subtasks[index.subtask]);
    } else if (!path_.skew) {
      Suggest("parallelism", "", "More subtasks have less state each to freeze.");
    }
  }

  void ExplainUpload(const std::optional<SubtaskRecord>& subtask) {
    const std::uint64_t written = subtask ? subtask->stats.checkpointed_bytes() : 0;
    const std::uint64_t in_flight = subtask ? subtask->stats.persisted_bytes() : 0;
    if (subtask) {
      const auto ms = std::max<std::uint64_t>(path_.at(*path_.subtask).upload_ms, 1);
      Find(fmt::format("It wrote {}, at {}/s.", Size(written), Size(written * 1000 / ms)));
    }
    if (in_flight * 2 > written) {
      Find(fmt::format("{} of that were rows in flight.", Size(in_flight)));
      SuggestDebloating();
    } else if (record_.trigger.kind() == proto::CANONICAL_SAVEPOINT) {
      Suggest("--type", "native", "A native savepoint skips the conversion to the common format.");
    } else if (!record_.is_savepoint() && !settings_.incremental && !settings_.directory.empty()) {
      Suggest("execution.checkpointing.incremental", "true",
              "A checkpoint then writes only what has changed since the last.");
    }
    SuggestStorage();
  }

  void SuggestStorage() {
    Suggest(record_.is_savepoint() ? "execution.checkpointing.savepoint-dir"
                                   : "execution.checkpointing.dir",
            "", "Faster or nearer storage shortens every write.");
  }

  void SuggestDebloating() {
    if (settings_.debloat) {
      Suggest("taskmanager.network.memory.buffer-debloat.target", "",
              "A lower target keeps fewer rows queued.");
    } else {
      Suggest("taskmanager.network.memory.buffer-debloat.enabled", "true",
              "Each task then queues only about a second's worth of rows.");
    }
  }

  void Find(std::string finding) { result_.findings.push_back(std::move(finding)); }

  void Suggest(std::string setting, std::string value, std::string reason) {
    result_.suggestions.push_back({std::move(setting), std::move(value), std::move(reason)});
  }

  void SuggestFirst(std::string setting, std::string value, std::string reason) {
    result_.suggestions.insert(result_.suggestions.begin(),
                               {std::move(setting), std::move(value), std::move(reason)});
  }

  const proto::Vertex& VertexOf(SubtaskIndex index) const {
    return graph_.vertices()[index.vertex];
  }

  std::string NameOf(SubtaskIndex index) const { return TaskName(VertexOf(index), index.subtask); }

  const proto::JobGraph& graph_;
  const CheckpointRecord& record_;
  const CheckpointSettings& settings_;
  Diagnosis result_;
  const CriticalPath& path_ = result_.path;
};

}  // namespace

Diagnosis Diagnose(const Evidence& evidence, const CheckpointSettings& settings) {
  return Narrator(evidence, settings).Tell();
}

Diagnosis Diagnose(const CheckpointRecord& record, const Attempt& attempt,
                   const CheckpointSettings& settings, Clock& clock) {
  const Timestamp end = record.status == Status::kInProgress ? clock.WallTime() : record.ended_at;
  Evidence evidence{
      record, attempt.graph(), {}, std::max<Timestamp>(end - record.trigger.trigger_time(), 0)};
  evidence.reports.resize(record.vertices.size());
  const Instant triggered = clock.Now() - Millis(evidence.duration_ms);
  for (std::size_t i = 0; const Task& task : attempt.tasks()) {
    evidence.reports[task.vertex].push_back({record.reports_before.at(i++), task.latest.report,
                                             (task.latest.at - triggered) / Millis(1)});
  }
  return Diagnose(evidence, settings);
}

}  // namespace weir::jobmanager
