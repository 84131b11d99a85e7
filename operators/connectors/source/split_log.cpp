#include "operators/connectors/source/split_log.h"

namespace weir::operators {
namespace {

constexpr std::size_t kFullBatchRows = 4096;

}  // namespace

StateSpec SplitLog::Spec(std::string signature) {
  return {.name = std::string(kStateName),
          .kind = StateKind::kSplit,
          .fields = {{"watermark", Type::kBigInt, ""}, {"position", Type::kBytes, ""}},
          .signature = std::move(signature)};
}

void SplitLog::ForEach(const OperatorState& state, const std::function<void(const Entry&)>& visit) {
  for (const Batch& batch : state.rows) {
    for (std::size_t row = 0; row < batch.size(); ++row) {
      visit({batch.lanes()[row], batch.column(0).ints()[row], batch.column(1).StringAt(row)});
    }
  }
}

void SplitLog::Append(const Entry& entry) {
  ColumnBuilder watermark(Type::kBigInt);
  ColumnBuilder position(Type::kBytes);
  watermark.AppendInt(entry.watermark);
  position.AppendString(entry.position);
  Batch added({watermark.Finish(), position.Finish()}, RepeatLane(entry.lane, 1));
  // Equal sizes merge as in a binary counter, which copies each row only a few times.
  while (!batches_.empty() && batches_.back().size() == added.size() &&
         added.size() < kFullBatchRows) {
    const Batch pair[] = {std::move(batches_.back()), std::move(added)};
    batches_.pop_back();
    added = Batch::Concat(pair);
  }
  batches_.push_back(std::move(added));
}

}  // namespace weir::operators
