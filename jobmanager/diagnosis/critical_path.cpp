#include "jobmanager/diagnosis/critical_path.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace weir::jobmanager {
namespace {

using Progress = proto::CheckpointProgress;
using Subtasks = std::vector<SubtaskIndex>;

/// A task that is less busy than this holds nobody up.
constexpr double kBusy = 0.5;
/// Tasks that are all overloaded differ by about this much, by chance.
constexpr double kBusyNoise = 0.15;
/// Fewer rows, or bytes, differ by chance.
constexpr double kRowsForSkew = 50;
constexpr double kBytesForSkew = 1 << 20;

double Growth(std::uint64_t before, std::uint64_t after) {
  return static_cast<double>(std::max(before, after) - before);
}

double Elapsed(const TaskReports& task) {
  const auto sum = [](const auto& r) { return r.busy_ns() + r.idle_ns() + r.backpressured_ns(); };
  return std::max(Growth(sum(task.before), sum(task.latest)), 1.0);
}

double OperatorGrowth(const TaskReports& task, int position,
                      std::uint64_t (proto::OperatorReport::*total)() const) {
  const auto read = [&](const proto::TaskReport& report) {
    return position < report.operators_size() ? (report.operators(position).*total)() : 0;
  };
  return Growth(read(task.before), read(task.latest));
}

class Finder {
 public:
  explicit Finder(const Evidence& evidence) : evidence_(evidence), record_(evidence.record) {}

  CriticalPath Find() && {
    LayOut();
    const SubtaskIndex last = Awaited();
    const Timeline& timeline = path_.at(last);
    if (timeline.total_ms() * 2 >= evidence_.duration_ms) {
      path_.subtask = last;
      path_.phase = timeline.Longest();
      Explain(last);
    } else if (timeline.pending) {
      path_.subtask = last;
    } else {
      path_.phase = Progress::UPLOAD;
    }
    path_.storage_is_suspect |= path_.phase == Progress::UPLOAD;
    return std::move(path_);
  }

 private:
  void LayOut() {
    for (std::uint32_t vertex = 0; vertex < record_.vertices.size(); ++vertex) {
      auto& timelines = path_.timelines.emplace_back();
      for (const auto& acknowledged : record_.vertices[vertex].subtasks) {
        all_.push_back({vertex, static_cast<std::uint32_t>(timelines.size())});
        const TaskReports& task = ReportsOf(all_.back());
        const Timeline& timeline = timelines.emplace_back(
            acknowledged ? Timeline::Of(*acknowledged, record_.trigger.trigger_time())
                         : Timeline::Of(task.latest, record_.id(),
                                        std::min(task.reported_ms, evidence_.duration_ms)));
        path_.storage_is_suspect |=
            timeline.pending == Progress::UPLOAD || timeline.upload_ms * 3 >= evidence_.duration_ms;
      }
    }
  }

  /// The last to acknowledge or, of those that have not, the one with the furthest to go.
  SubtaskIndex Awaited() const {
    return std::ranges::max(all_, {}, [&](SubtaskIndex index) {
      const Timeline& timeline = path_.at(index);
      if (!timeline.pending || timeline.pending == Progress::UPLOAD) {
        const auto ms = timeline.pending ? timeline.upload_ms : timeline.total_ms();
        return std::tuple(timeline.pending ? 1 : 0, 0.0, static_cast<double>(ms));
      }
      return std::tuple(2, -static_cast<double>(index.vertex), Busy(index));
    });
  }

  void Explain(SubtaskIndex last) {
    if (!path_.waited_for_barriers()) {
      path_.skew = SkewOfState(last);
      return;
    }
    path_.held_at = HeldAt(last);
    // A task that is short of credit waits for something downstream.
    const SubtaskIndex holder = path_.held_at.value_or(last);
    path_.bottleneck = Busiest(UpTo(last.vertex), holder);
    if (!path_.bottleneck) path_.bottleneck = Busiest(all_, holder);
    if (!path_.bottleneck) return;
    const SubtaskIndex hot = path_.bottleneck->at;
    const std::vector<double> rows = RowsInto(hot.vertex);
    path_.skew = SkewOf(hot, rows, kRowsForSkew);
    path_.skew_would_show = rows.size() > 1 && rows[hot.subtask] >= kRowsForSkew;
  }

  /// Follows the last barrier upstream for as long as it was already late there.
  std::optional<SubtaskIndex> HeldAt(SubtaskIndex last) const {
    const auto waiting = [&](SubtaskIndex index) { return path_.at(index).waiting_ms(); };
    std::optional<SubtaskIndex> held;
    for (Subtasks senders = SendersTo(last); !senders.empty(); senders = SendersTo(*held)) {
      const SubtaskIndex latest = std::ranges::max(senders, {}, waiting);
      if (waiting(latest) * 2 <= waiting(last)) break;
      held = latest;
    }
    return held;
  }

  /// Prefers `holder`, which kept the barrier, to a peer that was about as busy.
  std::optional<CriticalPath::Bottleneck> Busiest(const Subtasks& among,
                                                  SubtaskIndex holder) const {
    SubtaskIndex index = std::ranges::max(among, {}, [&](auto each) { return Busy(each); });
    if (holder.vertex == index.vertex &&
        Busy(holder) >= std::max(Busy(index) - kBusyNoise, kBusy)) {
      index = holder;
    }
    if (Busy(index) < kBusy) return std::nullopt;
    const TaskReports& task = ReportsOf(index);
    const auto& chain = VertexOf(index.vertex).operators();
    CriticalPath::Bottleneck busiest{index, chain[0], 0};
    for (int position = 0; position < chain.size(); ++position) {
      const double busy =
          OperatorGrowth(task, position, &proto::OperatorReport::busy_ns) / Elapsed(task);
      if (busy > busiest.busy) busiest = {index, chain[position], std::min(busy, 1.0)};
    }
    return busiest;
  }

  std::vector<double> RowsInto(std::uint32_t vertex) const {
    std::vector<double> rows;
    for (const TaskReports& task : evidence_.reports[vertex]) {
      rows.push_back(OperatorGrowth(task, 0, &proto::OperatorReport::records_in));
    }
    return rows;
  }

  std::optional<CriticalPath::Skew> SkewOfState(SubtaskIndex hot) const {
    std::vector<double> bytes;
    for (const auto& subtask : record_.vertices[hot.vertex].subtasks) {
      if (!subtask) return std::nullopt;
      bytes.push_back(static_cast<double>(subtask->stats.state_bytes()));
    }
    return SkewOf(hot, bytes, kBytesForSkew);
  }

  std::optional<CriticalPath::Skew> SkewOf(SubtaskIndex hot, const std::vector<double>& amounts,
                                           double least) const {
    const double own = amounts[hot.subtask];
    const double sum = std::accumulate(amounts.begin(), amounts.end(), 0.0);
    const auto others = static_cast<double>(amounts.size() - 1);
    if (others == 0 || own < least || own < 2 * (sum - own) / others) return std::nullopt;
    const auto edges = EdgesInto(hot.vertex);
    return CriticalPath::Skew{hot, own / sum,
                              std::ranges::count(edges, proto::HASH, &Edge::exchange) > 0};
  }

  struct Edge {
    std::uint32_t from;
    proto::Exchange exchange;
  };

  std::vector<Edge> EdgesInto(std::uint32_t vertex) const {
    const auto& operators = evidence_.graph.operators();
    std::vector<Edge> edges;
    for (const proto::Input& input : operators[VertexOf(vertex).operators(0)].inputs()) {
      for (const proto::Upstream& upstream : input.upstreams()) {
        const std::uint32_t from = operators[upstream.operator_index()].vertex();
        // Only to earlier vertices, so that a walk upstream ends whatever the graph.
        if (from < vertex) edges.push_back({from, upstream.exchange()});
      }
    }
    return edges;
  }

  Subtasks SendersTo(SubtaskIndex receiver) const {
    Subtasks senders;
    for (const Edge& edge : EdgesInto(receiver.vertex)) {
      for (std::uint32_t subtask = 0; subtask < VertexOf(edge.from).parallelism(); ++subtask) {
        if (edge.exchange == proto::FORWARD && subtask != receiver.subtask) continue;
        senders.push_back({edge.from, subtask});
      }
    }
    return senders;
  }

  /// The subtasks of `last` and of all that is upstream of it.
  Subtasks UpTo(std::uint32_t last) const {
    std::vector<bool> feeds(record_.vertices.size());
    feeds[last] = true;
    for (std::uint32_t vertex = last; vertex > 0; --vertex) {
      if (!feeds[vertex]) continue;
      for (const Edge& edge : EdgesInto(vertex)) feeds[edge.from] = true;
    }
    Subtasks subtasks = all_;
    std::erase_if(subtasks, [&](SubtaskIndex index) { return !feeds[index.vertex]; });
    return subtasks;
  }

  double Busy(SubtaskIndex index) const {
    const TaskReports& task = ReportsOf(index);
    return Growth(task.before.busy_ns(), task.latest.busy_ns()) / Elapsed(task);
  }

  const TaskReports& ReportsOf(SubtaskIndex index) const {
    return evidence_.reports[index.vertex][index.subtask];
  }

  const proto::Vertex& VertexOf(std::uint32_t vertex) const {
    return evidence_.graph.vertices(static_cast<int>(vertex));
  }

  const Evidence& evidence_;
  const CheckpointRecord& record_;
  Subtasks all_;
  CriticalPath path_;
};

}  // namespace

CriticalPath FindCriticalPath(const Evidence& evidence) { return Finder(evidence).Find(); }

}  // namespace weir::jobmanager
