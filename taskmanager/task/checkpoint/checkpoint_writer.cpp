#include "taskmanager/task/checkpoint/checkpoint_writer.h"

#include "api/error.h"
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

/// One snapshot on its way to storage. Its methods run on its executor, except where noted.
class CheckpointWriter::Upload {
 public:
  Upload(const TaskEnvironment& environment, const proto::Trigger& trigger, Executor& executor)
      : executor(executor),
        environment_(environment),
        id_(trigger.checkpoint_id()),
        began_(environment.services.clock.Now()) {
    writer_.emplace(environment.services.files, environment.services.ids,
                    SettingsFor(trigger, environment.deployment->configuration), aborted_);
    *acknowledge_.mutable_task() = environment.id();
    acknowledge_.set_checkpoint_id(id_);
  }

  void WriteState() {
    if (state_is_taken_.exchange(true)) return Discard();
    Attempt([&] {
      for (const auto& snapshot : snapshots)
        *acknowledge_.add_operators() = snapshot->Write(*writer_);
    });
    snapshots.clear();
  }

  void Finish() {
    Attempt([&] {
      const std::uint64_t state_bytes = writer_->written_bytes();
      WriteInFlight();
      stats.set_persisted_bytes(writer_->written_bytes() - state_bytes);
      writer_->Finish();
      Acknowledge();
    });
  }

  /// Deletes the files, unless they were acknowledged.
  void Discard() { writer_.reset(); }

  /// On the task's thread. Frees at once what is still waiting, since storage may hang for long.
  void Abort() {
    aborted_ = true;
    if (state_is_taken_.exchange(true)) return;
    for (const auto& snapshot : snapshots) snapshot->DropState();
    in_flight.clear();
  }

  /// On the task's thread, before the snapshot is sealed.
  void AddLate(std::size_t input, const Batch& rows) {
    if (aborted_) return;
    in_flight.front()[input].push_back({rows});
    late_bytes_ += rows.size_bytes();
    if (late_bytes_ <= kMaxLateBytes) return;
    Abort();
    in_flight.clear();
    Decline("more than 1 GiB of rows arrived while it waited for a barrier");
  }

  Executor& executor;
  // The task's thread fills these before it posts the work that reads them.
  std::vector<std::unique_ptr<state::OperatorSnapshot>> snapshots;
  std::vector<InFlightRows> in_flight;
  proto::SubtaskCheckpointStats stats;

 private:
  template <typename Step>
  void Attempt(Step step) {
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

  void WriteInFlight() {
    for (int op = 0; op < acknowledge_.operators_size(); ++op) {
      InFlightRows& inputs = in_flight[static_cast<std::size_t>(op)];
      for (std::uint32_t input = 0; input < inputs.size(); ++input) {
        if (inputs[input].empty()) continue;
        const state::Records records{.rows = std::move(inputs[input])};
        proto::InFlightSection& section = *acknowledge_.mutable_operators(op)->add_in_flight();
        section.set_input(input);
        for (const auto& queued : records.rows)
          section.set_rows(section.rows() + queued.rows.size());
        *section.mutable_extent() = state::WriteRecords(*writer_, records);
      }
    }
  }

  void Acknowledge() {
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

  void Decline(const std::string& reason) {
    proto::FromTaskManager message;
    *message.mutable_decline()->mutable_task() = environment_.id();
    message.mutable_decline()->set_checkpoint_id(id_);
    message.mutable_decline()->set_reason(reason);
    environment_.services.control.Send(std::move(message));
  }

  const TaskEnvironment& environment_;
  const std::uint64_t id_;
  Instant began_;
  std::atomic<bool> aborted_ = false;
  std::atomic<bool> state_is_taken_ = false;  // By WriteState or by Abort, whichever is first.
  std::size_t late_bytes_ = 0;
  std::optional<state::SnapshotWriter> writer_;
  proto::Acknowledge acknowledge_;
};

CheckpointWriter::CheckpointWriter(const TaskEnvironment& environment, Executor& io,
                                   MakeExecutor make_executor, TaskChangelog& changelog,
                                   Mailbox& mailbox)
    : environment_(environment),
      io_(io),
      make_executor_(std::move(make_executor)),
      changelog_(changelog),
      mailbox_(mailbox) {}

void CheckpointWriter::PostInTurn(Executor& executor, std::function<void()> work) {
  if (&executor == &io_) return io_.Post(std::move(work));
  io_.Post([&executor, work = std::move(work)]() mutable { executor.Post(std::move(work)); });
}

void CheckpointWriter::Begin(const proto::Trigger& trigger,
                             std::vector<std::unique_ptr<state::OperatorSnapshot>> snapshots,
                             std::vector<InFlightRows> in_flight,
                             const proto::SubtaskCheckpointStats& stats) {
  const CheckpointId id{trigger.checkpoint_id()};
  const bool savepoint = trigger.kind() != proto::CHECKPOINT;
  if (savepoint && !savepoint_io_) savepoint_io_ = make_executor_();
  const auto upload =
      std::make_shared<Upload>(environment_, trigger, savepoint ? *savepoint_io_ : io_);
  upload->snapshots = std::move(snapshots);
  upload->in_flight = std::move(in_flight);
  upload->stats = stats;
  unsealed_[id] = upload;
  std::erase_if(abortable_, [](const auto& entry) { return entry.second.expired(); });
  abortable_[id] = upload;
  // A later snapshot may name what this one's deferred work makes durable, so that stays in order.
  io_.Post([this, upload] {
    try {
      for (const auto& snapshot : upload->snapshots) snapshot->RunDeferred();
    } catch (const std::exception& error) {
      poisoned_ = true;
      mailbox_.Post(Failure{error.what(), dynamic_cast<const PermanentError*>(&error) != nullptr});
    }
    if (poisoned_) upload->Discard();
  });
  PostInTurn(upload->executor, [upload] { upload->WriteState(); });
}

void CheckpointWriter::AddInFlight(CheckpointId id, std::size_t input, const Batch& rows) {
  unsealed_.at(id)->AddLate(input, rows);
}

void CheckpointWriter::Seal(CheckpointId id, const proto::SubtaskCheckpointStats& stats,
                            std::function<void()> on_end) {
  const auto upload = unsealed_.extract(id).mapped();
  upload->stats.MergeFrom(stats);
  PostInTurn(upload->executor, [upload, on_end = std::move(on_end)] {
    upload->Finish();
    on_end();
  });
}

void CheckpointWriter::Abort(CheckpointId id) {
  if (const auto entry = abortable_.extract(id)) {
    if (const auto upload = entry.mapped().lock()) upload->Abort();
  }
  if (const auto entry = unsealed_.extract(id)) {
    PostInTurn(entry.mapped()->executor, [upload = entry.mapped()] { upload->Discard(); });
  }
}

void CheckpointWriter::Close() {
  while (!abortable_.empty()) Abort(abortable_.begin()->first);
  changelog_.Stop();
  PostInTurn(savepoint_io_ ? *savepoint_io_ : io_,
             [this] { changelog_.Drain([this] { mailbox_.Post(WriterIdle{}); }); });
}

}  // namespace weir::taskmanager
