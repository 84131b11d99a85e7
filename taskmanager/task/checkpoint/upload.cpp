#include "taskmanager/task/checkpoint/upload.h"

#include "common/config/options/checkpoint_options.h"
#include "state/snapshot/extents.h"

namespace weir::taskmanager {
namespace {

constexpr std::size_t kMaxLateBytes = std::size_t{1} << 30;

state::WriterSettings SettingsFor(const proto::Trigger& trigger,
                                  const config::Configuration& configuration) {
  return {CheckpointId{trigger.checkpoint_id()}, trigger.directory(),
          static_cast<std::size_t>(configuration.Get(config::kInlineThreshold)),
          static_cast<std::size_t>(configuration.Get(config::kWriteBufferSize))};
}

}  // namespace

Upload::Upload(const TaskEnvironment& environment, const proto::Trigger& trigger,
               Executor& executor)
    : executor(executor),
      environment_(environment),
      id_(trigger.checkpoint_id()),
      began_(environment.services.clock.Now()) {
  writer_.emplace(environment.services.files, environment.services.ids,
                  SettingsFor(trigger, environment.deployment->configuration), aborted_);
  *acknowledge_.mutable_task() = environment.id();
  acknowledge_.set_checkpoint_id(id_);
}

void Upload::WriteState() {
  if (state_is_taken_.exchange(true)) return Discard();
  Attempt([&] {
    for (const auto& snapshot : snapshots)
      *acknowledge_.add_operators() = snapshot->Write(*writer_);
  });
  snapshots.clear();
}

void Upload::Finish() {
  Attempt([&] {
    const std::uint64_t state_bytes = writer_->written_bytes();
    WriteInFlight();
    stats.set_persisted_bytes(writer_->written_bytes() - state_bytes);
    writer_->Finish();
    Acknowledge();
  });
}

void Upload::Abort() {
  aborted_ = true;
  if (state_is_taken_.exchange(true)) return;
  for (const auto& snapshot : snapshots) snapshot->DropState();
  in_flight.clear();
}

void Upload::AddLate(std::size_t input, const Batch& rows) {
  if (aborted_) return;
  in_flight.front()[input].push_back({rows});
  late_bytes_ += rows.size_bytes();
  if (late_bytes_ <= kMaxLateBytes) return;
  Abort();
  in_flight.clear();
  Decline("more than 1 GiB of rows arrived while it waited for a barrier");
}

void Upload::Attempt(const std::function<void()>& step) {
  if (aborted_) Discard();
  if (!writer_) return;
  try {
    step();
  } catch (const std::exception& error) {
    Discard();
    if (!aborted_) Decline(error.what());
  } catch (...) {  // From a library's state backend.
    Discard();
    if (!aborted_) Decline("the state backend threw something that is not a std::exception");
  }
}

void Upload::WriteInFlight() {
  for (int op = 0; op < acknowledge_.operators_size(); ++op) {
    InFlightRows& inputs = in_flight[static_cast<std::size_t>(op)];
    for (std::uint32_t input = 0; input < inputs.size(); ++input) {
      if (inputs[input].empty()) continue;
      const state::Records records{.rows = std::move(inputs[input])};
      proto::InFlightSection& section = *acknowledge_.mutable_operators(op)->add_in_flight();
      section.set_input(input);
      for (const auto& queued : records.rows) section.set_rows(section.rows() + queued.rows.size());
      *section.mutable_extent() = state::WriteRecords(*writer_, records);
    }
  }
}

void Upload::Acknowledge() {
  for (const proto::SubtaskState& written : acknowledge_.operators()) {
    state::ForEachExtent(written, [&](const proto::Extent& extent) {
      stats.set_state_bytes(stats.state_bytes() + state::SizeOf(extent));
    });
  }
  stats.set_checkpointed_bytes(writer_->written_bytes());
  stats.set_async_ns(
      static_cast<std::uint64_t>((environment_.services.clock.Now() - began_).count()));
  *acknowledge_.mutable_stats() = stats;
  proto::FromTaskManager message;
  *message.mutable_acknowledge() = std::move(acknowledge_);
  environment_.services.control.Send(std::move(message));
}

void Upload::Decline(const std::string& reason) {
  proto::FromTaskManager message;
  *message.mutable_decline()->mutable_task() = environment_.id();
  message.mutable_decline()->set_checkpoint_id(id_);
  message.mutable_decline()->set_reason(reason);
  environment_.services.control.Send(std::move(message));
}

}  // namespace weir::taskmanager
