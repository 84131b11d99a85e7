#pragma once

#include <memory>
#include <vector>

#include "taskmanager/network/edge_writer.h"
#include "taskmanager/task/input/input_gate.h"
#include "taskmanager/task/input/slice_sizer.h"
#include "taskmanager/task/input/status_valve.h"
#include "taskmanager/task/operator_context.h"

namespace weir::taskmanager {

class FetchAhead;

/// Rows queued for each input of an operator.
using InFlightRows = std::vector<std::vector<QueuedRows>>;

/// One operator of a chain, with its queues and its outputs.
///
/// Its own queues hold restored rows and, unless it is the head, what the operator before it
/// emitted. The head turns to the gate only once they are empty, so restored rows come first.
/// An exception from the operator gains the operator's id.
///
/// Threading: the task's thread.
class Stage final : private NumberedOutput {
 public:
  /// Restores the operator. `gate` is null unless this is the head.
  Stage(const TaskEnvironment& environment, const proto::OperatorNode& node, InputGate* gate,
        JobLink& job, TaskChangelog& changelog, OperatorMetrics& metrics);
  ~Stage() override;

  /// `port` is 0 for the main output, and from 1 for the side outputs.
  void Feed(Stage& next, std::size_t port) { ports_.at(port).stages.push_back(&next); }
  void Feed(EdgeWriter& writer, std::size_t port) { ports_.at(port).writers.push_back(&writer); }
  void Open();

  /// Passes on what needs no room: watermarks, idleness, the end, and the head's barriers.
  /// Returns whether its output's status changed.
  bool Settle(Instant now);
  /// With `draining`, only what its own queues hold counts.
  bool HasWork(bool draining);
  /// How much a slice may emit. No slice starts while it is 0.
  std::size_t RoomBytes() const;
  /// Nor does one start while this is false: see KeyedBackend::MakeRoom.
  bool MakeRoomForState();
  /// If the slice needs remote state, this only starts the reads; the next MakeRoomForState that
  /// returns true says that they have come.
  void RunSlice(std::size_t room_bytes);
  Instant WakeAt();
  /// A source emits nothing more.
  void EndSource() { source_stopped_ = true; }

  bool IsDrained() const;
  bool has_ended() const { return announced_.ended; }
  /// Of its input or, for a source, of its output.
  Timestamp watermark() const { return is_source() ? announced_.watermark : context_->watermark(); }

  std::unique_ptr<state::OperatorSnapshot> TakeSnapshot(
      Epoch epoch, const std::optional<state::FreezeRequest>& request);
  /// What an unaligned snapshot must store of the rows queued so far, restored ones first.
  InFlightRows CopyQueuedRows(CheckpointId id);
  void Commit(Epoch epoch);
  void AwaitCommitted();

 private:
  struct Port {
    std::vector<Stage*> stages;
    std::vector<EdgeWriter*> writers;
    /// Set for a library's operator, whose slip must not crash those downstream.
    std::optional<StreamType> checked_type;
  };

  bool is_source() const { return queues_.empty(); }
  void Create(const TaskEnvironment& environment);
  bool OperatorHasWork();
  void OnStatus(std::size_t channel, StreamStatus status);
  StreamStatus OutputStatus();
  void RunWork(std::size_t room_bytes, Instant& now);
  /// Nothing if the rows wait for remote state.
  std::optional<Progress> Process(std::size_t input, InputQueue& queue, std::size_t room_bytes,
                                  Instant& now);
  std::size_t AppetiteBytes() const;
  void Record(SliceSizer& sizer, std::size_t rows, Instant& now);
  void Send(const Port& port, const Batch& rows);
  void Emit(Batch rows) override { Send(ports_[0], rows); }
  void EmitAside(std::size_t side, Batch rows) override { Send(ports_.at(side + 1), rows); }
  template <typename Call>
  auto Guarded(Call call);

  const proto::OperatorNode& node_;
  Clock& clock_;
  std::size_t max_slice_bytes_;
  InputGate* gate_;
  bool gate_is_open_ = false;
  OperatorMetrics& metrics_;
  std::unique_ptr<OperatorContext> context_;
  std::unique_ptr<Operator> operator_;       // Destroyed before its context.
  std::unique_ptr<FetchAhead> fetch_ahead_;  // Null unless state may be remote.

  std::vector<InputQueue> queues_;
  StatusValve valve_;
  Timestamp heard_ = kMinTimestamp;  // The latest input watermark of this attempt.
  std::vector<Port> ports_;
  StreamStatus announced_;
  bool source_stopped_ = false;

  SliceSizer input_sizer_;
  SliceSizer work_sizer_;
  std::size_t input_row_bytes_ = 1;
  std::size_t emitted_bytes_ = 0;  // In this slice.
};

}  // namespace weir::taskmanager
