#include "state/snapshot/compatibility.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/error.h"
#include "api/time.h"
#include "common/graph_codec.h"
#include "state/snapshot/metadata.h"

namespace weir::state {
namespace {

bool HoldsData(const proto::OperatorState& state, const std::string& name) {
  return std::ranges::any_of(state.subtasks(), [&](const proto::SubtaskState& subtask) {
    const auto keyed = [&](const auto& s) {
      return s.name() == name &&
             (!s.layers().empty() || s.native_bytes() > 0 || !s.changes().empty());
    };
    const auto other = [&](const auto& s) { return s.name() == name; };
    return std::ranges::any_of(subtask.keyed(), keyed) ||
           std::ranges::any_of(subtask.operator_states(), other);
  });
}

std::uint64_t InFlightRows(const proto::OperatorState& state, int input) {
  std::uint64_t rows = 0;
  for (const proto::SubtaskState& subtask : state.subtasks()) {
    for (const auto& section : subtask.in_flight()) {
      if (static_cast<int>(section.input()) == input) rows += section.rows();
    }
  }
  return rows;
}

bool Fits(Type stored, Type now) {
  return stored == now || (stored == Type::kInt && now == Type::kBigInt);
}

bool Fits(const Schema& stored, const Schema& now) {
  return std::ranges::equal(stored, now, [](const Field& a, const Field& b) {
    return a.name == b.name && Fits(a.type, b.type);
  });
}

/// Judges one operator of the snapshot.
class OperatorCheck {
 public:
  OperatorCheck(const proto::OperatorState& stored, bool allow_dropping,
                std::vector<std::string>& dropped)
      : stored_(stored), allow_dropping_(allow_dropping), dropped_(dropped) {}

  /// `now` is null if the job has no operator with this id.
  void Run(const proto::OperatorState* now, bool regrouped) {
    for (const proto::StateSpec& spec : stored_.states()) {
      if (HoldsData(stored_, spec.name())) CheckState(FromProto(spec), now);
    }
    for (int input = 0; input < stored_.inputs_size(); ++input) {
      const std::uint64_t rows = InFlightRows(stored_, input);
      if (rows == 0) continue;
      const std::string what = fmt::format("{} in-flight rows", rows);
      if (now == nullptr) {
        Drop(what, "the job has no such operator");
      } else if (regrouped) {
        Refuse(what, "max-parallelism changed; restore from a savepoint");
      } else if (now->type() != stored_.type() || input >= now->inputs_size() ||
                 !SameShape(stored_.inputs(input), now->inputs(input))) {
        Refuse(what, "its type, or its input's fields or key, changed; restore from a savepoint");
      }
    }
  }

 private:
  static bool SameShape(const proto::InputShape& a, const proto::InputShape& b) {
    return FromProto(a.schema()) == FromProto(b.schema()) &&
           a.has_event_time() == b.has_event_time() && a.broadcast() == b.broadcast() &&
           std::ranges::equal(a.key_by(), b.key_by());
  }

  void CheckState(const StateSpec& old, const proto::OperatorState* now) {
    const std::string what = fmt::format("state '{}'", old.name);
    if (now == nullptr) return Drop(what, "the job has no such operator");
    if (now->type() != stored_.type()) {
      Refuse(what, fmt::format("the type changed from {} to {}", stored_.type(), now->type()));
    }
    const auto found = std::ranges::find(now->states(), old.name, &proto::StateSpec::name);
    if (found == now->states().end()) return Drop(what, "the operator no longer has it");
    const StateSpec spec = FromProto(*found);
    if (spec.kind != old.kind) Refuse(what, "it is now another kind of state");
    if (spec.signature != old.signature) {
      Refuse(what, fmt::format("it was made with '{}', not '{}'", old.signature, spec.signature));
    }
    if (!Fits(old.key, spec.key) || old.key_by_fields != spec.key_by_fields) {
      Refuse(what,
             fmt::format("its key changed from {} to {}", Describe(old.key), Describe(spec.key)));
    }
    if (spec.kind == StateKind::kKeyed) return CheckFields(what, old, spec);
    if (old.fields != spec.fields) Refuse(what, "the fields of its rows changed");
  }

  void CheckFields(const std::string& state, const StateSpec& old, const StateSpec& spec) {
    for (const StateField& field : old.fields) {
      const std::string what = fmt::format("field '{}' of {}", field.name, state);
      const auto now = std::ranges::find(spec.fields, field.name, &StateField::name);
      if (now == spec.fields.end()) {
        Drop(what, "the operator no longer has it");
      } else if (!Fits(field.type, now->type) || field.meaning != now->meaning) {
        Refuse(what, fmt::format("it changed from {} {} to {} {}", field.meaning,
                                 TypeName(field.type), now->meaning, TypeName(now->type)));
      }
    }
  }

  void Drop(const std::string& what, std::string_view why) {
    if (!allow_dropping_) {
      Refuse(what, fmt::format("{}. To drop it, pass -n (--allowNonRestoredState)", why));
    }
    dropped_.push_back(fmt::format("dropping {} of operator '{}': {}", what, stored_.id(), why));
  }

  [[noreturn]] void Refuse(const std::string& what, std::string_view why) const {
    throw PermanentError(
        fmt::format("cannot restore {} of operator '{}': {}", what, stored_.id(), why));
  }

  const proto::OperatorState& stored_;
  bool allow_dropping_;
  std::vector<std::string>& dropped_;
};

/// A watermark never goes back, so the rows still to come would all be late once it has ended.
void RequireTimeLeft(const proto::Metadata& metadata, const proto::JobGraph& graph) {
  const std::string key = "execution.state-recovery.reset-watermarks";
  if (graph.config().contains(key) && graph.config().at(key) == "true") return;
  const auto has_more = [&](const auto& input) {
    return input.has_event_time() && (!input.bounded() || metadata.drained());
  };
  const auto timers = [](const auto& spec) { return FromProto(spec).kind == StateKind::kTimers; };
  const auto ended = [](const auto& subtask) { return subtask.watermark() == kMaxTimestamp; };
  for (const proto::OperatorState& stored : metadata.operators()) {
    const auto now = std::ranges::find(graph.operators(), stored.id(), &proto::OperatorNode::id);
    if (now != graph.operators().end() && std::ranges::any_of(now->inputs(), has_more) &&
        std::ranges::any_of(now->states(), timers) &&
        std::ranges::any_of(stored.subtasks(), ended)) {
      throw PermanentError(fmt::format(
          "cannot restore operator '{}': its event time has ended, as after 'stop --drain', so "
          "every row would be late. To start time again, and let closed windows fire once more, "
          "pass -D {}=true",
          stored.id(), key));
    }
  }
}

}  // namespace

std::vector<std::string> CheckRestorable(const proto::Metadata& metadata,
                                         const proto::JobGraph& graph, bool allow_dropping) {
  const proto::Metadata job = DescribeJob(graph);
  std::vector<std::string> dropped;
  for (const proto::OperatorState& stored : metadata.operators()) {
    const auto now = std::ranges::find(job.operators(), stored.id(), &proto::OperatorState::id);
    OperatorCheck(stored, allow_dropping, dropped)
        .Run(now == job.operators().end() ? nullptr : &*now,
             metadata.max_parallelism() != job.max_parallelism());
  }
  RequireTimeLeft(metadata, graph);
  return dropped;
}

}  // namespace weir::state
