#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "api/batch.h"
#include "api/file_system.h"
#include "api/state.h"
#include "api/time.h"

namespace weir {

/// A wrapping sum that the task's thread writes and any thread reads.
class Counter {
 public:
  void Add(std::uint64_t amount) { Set(value() + amount); }
  void Set(std::uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

/// What the task offers an operator. It outlives the operator, and so does all that it returns.
/// Threading: the task's thread.
class Context {
 public:
  virtual ~Context() = default;

  virtual const std::string& job_id() const = 0;
  virtual const std::string& operator_id() const = 0;
  /// Rises with every restart or rescale of the job.
  virtual std::uint32_t attempt() const = 0;
  virtual Subtask subtask() const = 0;
  virtual Clock& clock() = 0;
  virtual FileSystem& files() = 0;

  /// State is found by the name in its StateSpec, and is already restored.
  virtual KeyedState& GetKeyedState(std::string_view name) = 0;
  virtual Timers& GetTimers(std::string_view name) = 0;
  /// This subtask's share of an operator state; empty on a fresh start. For Open, once per name.
  virtual OperatorState TakeRestored(std::string_view name) = 0;
  /// Whether a snapshot held this operator, even if none of its state fell to this subtask.
  virtual bool is_restored() const { return false; }
  /// Whether this restore was asked to forget watermarks.
  virtual bool watermarks_reset() const = 0;

  /// The input's watermark: no row at or before it is expected. kMaxTimestamp after the end.
  virtual Timestamp watermark() const = 0;
  /// After a rescale some lanes have seen a later watermark than the subtask has, and windows up
  /// to it may have fired. Judge a row's lateness by its lane.
  virtual Timestamp WatermarkOf(Lane lane) const = 0;
  /// No lane's watermark is later than this, so most rows need no WatermarkOf.
  virtual Timestamp highest_watermark() const = 0;
  /// For sources that limit drift: reports this subtask's slowest split (kMaxTimestamp if none is
  /// active), and returns the job's slowest as last heard, kMinTimestamp at first. The task polls
  /// the operator again when that changes.
  virtual Timestamp ExchangeSlowestWatermark(Timestamp own) = 0;

  /// Summed by name over the job, and shown by REST. Starts at 0 in every attempt.
  virtual Counter& Accumulator(std::string_view name) = 0;
  /// A metric of this operator, such as `numLateRecordsDropped`.
  virtual Counter& Metric(std::string_view name) = 0;
  /// Sends whole lines to the attached client's standard output, or else the TaskManager's.
  virtual void Print(std::string lines) = 0;
};

class Output {
 public:
  virtual ~Output() = default;
  /// Empty batches are ignored, here and below.
  virtual void Emit(Batch rows) = 0;
  /// To the side output, such as `ID.late`. Dropped if nothing reads it.
  virtual void EmitAside(Batch rows) = 0;
};

/// About a millisecond's work: the task sizes it from the slices before.
struct Slice {
  std::size_t input = 0;
  /// Never empty. After `key-by`, a row's lane is its key group.
  const Batch& rows;
  /// What Progress::resume said about the first row, or 0.
  std::uint64_t resume = 0;
  /// An operator that multiplies rows stops once it has emitted about this much.
  std::size_t output_budget_bytes = 0;
};

/// How far a slice got. Rows that are left come back later, or after a restore.
struct Progress {
  std::size_t rows = 0;
  /// If not 0, the next row is partly done and returns with this, in whichever subtask.
  std::uint64_t resume = 0;
};

/// One subtask's instance of an operator. A source is an operator without inputs.
///
/// No call waits for input or for room: snapshots and cancellation happen between calls. An
/// exception fails the task. Every subtask of the job has returned from Open before any gets work.
/// Threading: the task's thread.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual void Open(Context& /*context*/) {}

  /// Makes some progress on `slice`. An operator never refuses an input.
  virtual Progress Process(const Slice& slice, Output& /*output*/) { return {slice.rows.size()}; }
  /// Input `input` has ended. It is announced again after a restore.
  virtual void OnInputEnd(std::size_t /*input*/) {}

  /// Whether there is work that needs no input, such as due timers or a split to read. It is done
  /// before further input, and before the end of input is passed on. Asked often, so keep it cheap.
  virtual bool HasWork() { return false; }
  /// Does up to about `budget` rows or timers of that work, and returns how many it did.
  virtual std::size_t Work(std::size_t /*budget*/, Output& /*output*/) { return 0; }
  /// When HasWork may next turn true by the passing of time alone.
  virtual Instant WakeAt() { return kNever; }

  /// The watermark to pass on, given the input's (kMinTimestamp for a source). It stays below every
  /// row that may still be emitted, so below the first timer that has not fired.
  virtual Timestamp OutputWatermark(Timestamp input) { return input; }
  /// Sources: whether downstream watermarks should not wait for this subtask.
  virtual bool IsIdle() { return false; }
  /// Sources: whether everything has been emitted.
  virtual bool IsExhausted() { return false; }

  /// Does no I/O, and takes no longer with more state: see Snapshot::Defer.
  virtual void TakeSnapshot(Snapshot& /*snapshot*/) {}
  /// The job will never go back to before snapshot `epoch`, so what it and earlier ones prepared
  /// may be published. Some calls are skipped, and a restore implies one for the restored snapshot.
  virtual void Commit(Epoch /*epoch*/) {}
  /// For an operator that publishes in the background: waits until all that is committed has been
  /// published, or throws. The job is not reported as finished or stopped before this returns.
  virtual void AwaitCommitted() {}

  /// Names, through KeyedState::FetchAhead, the records that `rows` will need. While state is
  /// remote the task calls this for rows that are queued, and holds each slice back until a call
  /// for its rows finds everything at hand; so a key may depend on a record named before it.
  ///
  /// States whose key is just the `key-by` fields are fetched without it. Any other lookup that is
  /// not named here still works, but makes the task wait. It must change nothing.
  virtual void FetchAhead(std::size_t /*input*/, const Batch& /*rows*/) {}
  /// The same for a Work of `budget`. A state is fetched without it for the earliest timers that
  /// have the same key as that state.
  virtual void FetchAheadOfWork(std::size_t /*budget*/) {}
};

}  // namespace weir
