#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <set>

#include "operators/connectors/connectors.h"
#include "operators/connectors/source/position.h"
#include "operators/connectors/source/source_operator.h"

namespace weir::operators {
namespace {

constexpr std::int64_t kEndless = std::numeric_limits<std::int64_t>::max();
constexpr std::uint64_t kDefaultSplits = 16;

struct Sequence {
  std::uint64_t count = kEndless;
  std::uint64_t splits = kDefaultSplits;
};

class SequenceSplit final : public Split {
 public:
  SequenceSplit(Sequence sequence, std::uint64_t next)
      : sequence_(sequence), first_read_(next), next_(next) {}

  Lane lane() const override { return SplitLane(next_ % sequence_.splits); }

  SplitRows Read(std::size_t max_rows) override {
    const std::uint64_t step = sequence_.splits;
    const std::uint64_t left = (sequence_.count - next_ + step - 1) / step;
    const std::size_t size = std::min<std::uint64_t>(left, max_rows);
    BufferBuilder buffer;
    auto* ids = buffer.Extend<std::uint64_t>(size);
    std::uint64_t id = first_read_ = next_;
    for (std::size_t row = 0; row < size; ++row, id += step) ids[row] = id;
    next_ = id;
    return {.size = size,
            .columns = {Column::Fixed(Type::kBigInt, buffer.Finish())},
            .next = size == left ? SplitRows::Next::kEnd : SplitRows::Next::kMore};
  }

  BadRow Describe(std::size_t row) const override {
    const auto id = static_cast<std::int64_t>(first_read_ + row * sequence_.splits);
    return {.origin = "sequence", .position = id, .raw = std::to_string(id)};
  }

  std::string Position() const override { return EncodePosition(next_); }

 private:
  Sequence sequence_;
  std::uint64_t first_read_;
  std::uint64_t next_;
};

class SequenceSource final : public Source {
 public:
  SequenceSource(Sequence sequence, Subtask subtask) : sequence_(sequence) {
    const std::uint64_t existing = std::min(sequence.splits, sequence.count);
    for (std::uint64_t split = 0; split < existing; ++split) {
      if (subtask.Owns(SplitLane(split))) unstarted_.insert(split);
    }
    if (existing > 0)
      share_ = static_cast<double>(unstarted_.size()) / static_cast<double>(existing);
  }

  std::unique_ptr<Split> Resume(std::string_view position) override {
    std::uint64_t next = 0;
    DecodePosition(position, next);
    unstarted_.erase(next % sequence_.splits);
    return next < sequence_.count ? std::make_unique<SequenceSplit>(sequence_, next) : nullptr;
  }

  std::vector<std::unique_ptr<Split>> Discover() override {
    std::vector<std::unique_ptr<Split>> splits;
    for (const std::uint64_t split : std::exchange(unstarted_, {})) {
      splits.push_back(std::make_unique<SequenceSplit>(sequence_, split));
    }
    return splits;
  }

  double Share() const override { return share_; }

 private:
  Sequence sequence_;
  std::set<std::uint64_t> unstarted_;
  double share_ = 0;
};

}  // namespace

Blueprint DefineSequenceSource(const Definition& definition) {
  const Setting& options = definition.options;
  AllowSourceOptions(options, {"count", "splits"});
  Sequence sequence;
  const Setting* count = options.Find("count");
  if (count != nullptr) sequence.count = static_cast<std::uint64_t>(count->AsInt(0, kEndless));
  if (const Setting* splits = options.Find("splits")) {
    sequence.splits = static_cast<std::uint64_t>(splits->AsInt(1, kMaxKeyGroups));
  }
  const auto create = [sequence](Context& context) {
    return std::make_unique<SequenceSource>(sequence, context.subtask());
  };
  return DefineSource(definition, {.schema = {{"id", Type::kBigInt}},
                                   .bounded = count != nullptr,
                                   .interleaved = true,
                                   .position_name = "id",
                                   .signature = fmt::format("{} splits", sequence.splits),
                                   .create = create});
}

}  // namespace weir::operators
