#include "taskmanager/task/input/fetch_ahead.h"

#include <algorithm>

#include "common/config/options/forst_options.h"
#include "common/job_graph.h"

namespace weir::taskmanager {

using Readiness = state::RemoteReads::Readiness;

FetchAhead::FetchAhead(state::RemoteReads& reads, Operator& op, Context& context,
                       const proto::OperatorNode& node, const std::vector<InputQueue>& queues,
                       InputGate* gate, const config::Configuration& configuration)
    : reads_(reads),
      operator_(op),
      context_(context),
      node_(node),
      queues_(queues),
      gate_(gate),
      rows_ahead_(configuration.Get(config::kRowsFetchedAhead)) {
  const std::vector<StateSpec> specs = KeyedStatesOf(node);
  for (const StateSpec& spec : specs) {
    if (spec.kind != StateKind::kKeyed) continue;
    KeyedState& state = context.GetKeyedState(spec.name);
    if (spec.key.size() == spec.key_by_fields) by_key_.push_back(&state);
    for (const StateSpec& timers : specs) {
      if (timers.kind != StateKind::kTimers || timers.key != spec.key) continue;
      by_timer_.push_back({&context.GetTimers(timers.name), &state});
    }
  }
}

template <typename LookAhead>
bool FetchAhead::Conclude(LookAhead look_ahead) {
  const Readiness readiness = reads_.Conclude();
  if (readiness == Readiness::kReady) return true;
  if (readiness == Readiness::kStarted) look_ahead();
  reads_.EndSlice();
  return false;
}

bool FetchAhead::BeginRows(std::size_t input, const Batch& rows) {
  if (!reads_.BeginSlice()) return true;
  NameRows(input, rows);
  return Conclude([&] { NameQueuedRows(); });
}

bool FetchAhead::BeginWork(std::size_t& budget) {
  if (!reads_.BeginSlice()) return true;
  const std::size_t at_hand = reads_.TimersAtHand();
  budget = std::min(budget, at_hand);
  NameWork(budget);
  return Conclude([&] { NameWork(std::min(rows_ahead_, at_hand)); });
}

void FetchAhead::NameRows(std::size_t input, const Batch& rows) {
  const auto& key_by = node_.inputs(static_cast<int>(input)).key_by();
  if (!by_key_.empty() && !key_by.empty()) {
    std::vector<Column> fields;
    for (const std::uint32_t position : key_by) fields.push_back(rows.column(position));
    keys_.Assign(fields, rows.lanes());
    for (KeyedState* state : by_key_) state->FetchAhead(keys_);
  }
  operator_.FetchAhead(input, rows);
}

void FetchAhead::NameQueuedRows() {
  struct Waiting {
    std::size_t input;
    const InputQueue* queue;
    std::vector<Batch> frames;
  };
  std::vector<Waiting> waiting;
  for (std::size_t input = queues_.size(); input-- > 0;) {
    if (queues_[input].StartsWithRows()) waiting.push_back({input, &queues_[input]});
  }
  for (std::size_t channel = 0; gate_ != nullptr && channel < gate_->channels(); ++channel) {
    const InputQueue& queue = gate_->queue(channel);
    if (queue.StartsWithRows()) waiting.push_back({gate_->InputOf(channel), &queue});
  }
  std::size_t depth = 0;
  for (Waiting& each : waiting) {
    each.queue->CopyFirstRows(std::max<std::size_t>(rows_ahead_ / waiting.size(), 1), each.frames);
    depth = std::max(depth, each.frames.size());
  }
  // Reads are served in order, and slices take the channels in turn.
  for (std::size_t frame = 0; frame < depth; ++frame) {
    for (const Waiting& each : waiting) {
      if (frame < each.frames.size()) NameRows(each.input, each.frames[frame]);
    }
  }
}

void FetchAhead::NameWork(std::size_t budget) {
  for (const auto& [timers, state] : by_timer_) {
    // Only the operator knows which kind of time they keep.
    const Timestamp watermark = context_.watermark();
    const Timestamp due = timers->First() <= watermark ? watermark : context_.clock().WallTime();
    timers->PeekDue(due, budget, keys_, times_);
    state->FetchAhead(keys_);
  }
  operator_.FetchAheadOfWork(budget);
}

}  // namespace weir::taskmanager
