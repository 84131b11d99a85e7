#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "api/registry.h"
#include "api/source.h"

// Runs an operator without a cluster (docs/cpp-api.md).
namespace weir::testing {

/// Rows as text: cells joined by `|`, `NULL` for NULL, timestamps in ms, doubles in shortest form.
using Rows = std::vector<std::string>;

Batch MakeBatch(const Schema& schema, const Rows& rows, const std::vector<Timestamp>& times = {},
                Lane lane = SplitLane(0));
Rows ToRows(const Batch& batch);
/// A YAML map as an operator's options, in a file called `job.yaml`.
Setting ParseSetting(const std::string& yaml);

/// An operator of one bounded input with event time, keyed by the named fields if there are any.
Definition MakeDefinition(const Schema& input, const std::vector<std::string>& key_by = {},
                          const std::string& options = "{}");

Blueprint SourceAsOperator(DefineSourceType define, const Definition& definition);
/// The DefineOperator of a source. Here the definition's options are the descriptor's whole entry,
/// such as `{event-time: {field: at}, options: {count: 3}}`.
template <DefineSourceType kDefine>
Blueprint AsOperator(const Definition& definition) {
  return SourceAsOperator(kDefine, definition);
}

/// A clock that moves only by Sleep.
class ManualClock final : public Clock {
 public:
  Instant Now() const override { return Instant(elapsed_); }
  Timestamp WallTime() const override { return 1'700'000'000'000 + elapsed_ / Millis(1); }
  void Sleep(Duration duration) override { elapsed_ += duration; }

 private:
  Duration elapsed_{};
};

/// Runs all subtasks of one operator on this thread, over the real state backend and local files.
class OperatorHarness {
 public:
  struct Saved;

  OperatorHarness(DefineOperator define, Definition definition, std::uint32_t parallelism = 1);
  ~OperatorHarness();

  const Blueprint& blueprint() const;
  ManualClock& clock();
  Operator& subtask(std::uint32_t index);
  /// The most rows in a slice and in a call of Work, and the slice's output budget.
  void SetSliceSize(std::size_t rows, std::size_t output_budget_bytes = 32 << 10);

  /// A keyed input goes to its key's owner. Else input 0 goes to its lane's, and 1 is broadcast.
  /// These four then run the operators until they have no work, unless Pause is in force.
  void Push(const Batch& rows, std::size_t input = 0);
  void AdvanceWatermark(Timestamp watermark);
  void AdvanceClock(Duration duration);
  /// Once all inputs have ended the watermark is kMaxTimestamp.
  void EndInput(std::size_t input = 0);

  /// From now on Work is called only by Run, and by Push before its rows.
  void Pause();
  /// Calls Work until no subtask has any, or `slices` times on each. This drives a source.
  void Run(std::size_t slices = SIZE_MAX);

  /// What was emitted since the last call, in order.
  std::vector<Batch> TakeBatches();
  Rows TakeRows();
  /// Of the named side output, or else the first.
  Rows TakeSideRows(std::string_view name = {});
  std::string TakePrinted();
  /// The least of the subtasks' output watermarks.
  Timestamp OutputWatermark();
  /// Accumulators and metrics by name, summed over the subtasks.
  std::uint64_t Count(const std::string& name) const;

  /// Snapshots every subtask, and runs the deferred work.
  std::shared_ptr<Saved> Save();
  /// Also waits for what the operator publishes in the background.
  void Commit(const Saved& saved);
  /// Drops the operators, as a crash would, and opens new ones from `saved` (null: from nothing).
  /// With `changed`, they have that definition. Throws if the snapshot does not fit it.
  void Restore(const std::shared_ptr<Saved>& saved, std::uint32_t parallelism,
               const Definition* changed = nullptr);

 private:
  struct Rig;
  std::unique_ptr<Rig> rig_;
};

}  // namespace weir::testing
