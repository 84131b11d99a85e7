#include "taskmanager/task/checkpoint/checkpoint_writer.h"

#include "taskmanager/task/checkpoint/upload.h"

namespace weir::taskmanager {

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
      mailbox_.Post(Failure::Of(error));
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
