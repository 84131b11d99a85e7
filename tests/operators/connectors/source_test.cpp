#include <deque>

#include "operators/connectors/source/source_operator.h"
#include "tests/operators/connectors/fixtures.h"

namespace weir::testing {
namespace {

using Catch::Contains;
using operators::DefineSequenceSource;
using namespace std::chrono_literals;

const std::string kTimed = "fields: {ts: 'TO_TIMESTAMP_LTZ(id, 3)'}, event-time: {field: ts";

TEST_CASE("a sequence gives each id once, in its split's order, across crashes and rescales") {
  OperatorHarness source(DefineSequenceSource, Options("count: 1000, splits: 7"), 2);
  source.SetSliceSize(GENERATE(1, 5, 40), 0);
  std::vector<Batch> batches;
  for (const std::uint32_t parallelism : {5, 1, 9, 3}) {
    source.Run(2);
    for (Batch& batch : source.TakeBatches()) batches.push_back(std::move(batch));
    const auto saved = source.Save();
    source.Run(1);
    source.TakeBatches();
    source.Restore(saved, parallelism);
  }
  source.Run();
  for (Batch& batch : source.TakeBatches()) batches.push_back(std::move(batch));

  const Batch all = Batch::Concat(batches);
  std::vector<std::int64_t> next = {0, 1, 2, 3, 4, 5, 6};
  for (std::size_t row = 0; row < all.size(); ++row) {
    std::int64_t& expected = next.at(LaneNumber(all.lanes()[row]));
    REQUIRE(all.column(0).ints()[row] == expected);
    expected += 7;
  }
  CHECK(all.size() == 1000);
  CHECK(source.subtask(2).IsExhausted());
}

TEST_CASE("a slice is one batch in which the splits advance together") {
  OperatorHarness source(DefineSequenceSource, Options("splits: 4"));
  source.SetSliceSize(100);
  source.Run(1);
  const auto batches = source.TakeBatches();
  REQUIRE(batches.size() == 1);
  CHECK(Sorted(ToRows(batches[0])) == Sorted(Numbers(0, 100)));
}

TEST_CASE("a restore may raise a sequence's count but not change its splits") {
  OperatorHarness source(DefineSequenceSource, Options("count: 3"), 2);
  CHECK(Sorted(Drain(source)) == Numbers(0, 3));
  const auto saved = source.Save();
  const Definition longer = Options("count: 40");
  source.Restore(saved, 3, &longer);
  CHECK(Sorted(Drain(source)) == Sorted(Numbers(3, 40)));
  const Definition resplit = Options("count: 40, splits: 4");
  CHECK_THROWS_WITH(source.Restore(saved, 3, &resplit), Contains("splits"));
}

TEST_CASE("the rate holds for the whole source at any parallelism") {
  const int rate = GENERATE(20, 1000, 100000);
  OperatorHarness source(DefineSequenceSource, Options("splits: 3, rate: " + std::to_string(rate)),
                         GENERATE(1, 2, 5));
  std::size_t rows = 0;
  for (int tick = 0; tick < 1000; ++tick) {
    source.AdvanceClock(2ms);
    for (const Batch& batch : source.TakeBatches()) rows += batch.size();
  }
  CHECK(static_cast<double>(rows) == Approx(2 * rate).margin(3).epsilon(0.005));
}

TEST_CASE("a slow source says when to wake it, and does not catch up after a stall") {
  OperatorHarness source(DefineSequenceSource, Options("rate: 10"));
  CHECK(Drain(source).size() == 1);
  CHECK(source.subtask(0).WakeAt() == source.clock().Now() + 100ms);
  source.AdvanceClock(1h);
  CHECK(source.TakeRows().size() == 1);
}

TEST_CASE("the watermark trails the slowest split, and is back before the first restored row") {
  OperatorHarness source(DefineSequenceSource, Options("count: 100, splits: 2, " + kTimed +
                                                       ", max-out-of-orderness: 5 ms}"));
  source.SetSliceSize(1);
  source.Run(1);
  CHECK(source.OutputWatermark() == kMinTimestamp);
  source.Run(21);
  CHECK(source.TakeBatches().back().times()[0] == 21);
  CHECK(source.OutputWatermark() == 20 - 5 - 1);
  source.Restore(source.Save(), 2);
  CHECK(source.OutputWatermark() == 20 - 5 - 1);
  source.Run();
  CHECK(source.OutputWatermark() == kMaxTimestamp);
}

TEST_CASE("max-drift pauses a split that is ahead of another subtask's") {
  OperatorHarness source(
      DefineSequenceSource,
      Options("count: 400, splits: 2, fields: {ts: 'TO_TIMESTAMP_LTZ(id + id % 2 "
              "* 200, 3)'}, event-time: {field: ts, max-drift: 10 ms}"),
      2);
  source.SetSliceSize(1);
  source.Run(50);
  CHECK(source.TakeRows().size() == 50 + 1);
  CHECK(Drain(source).size() == 400 - 51);
}

TEST_CASE("a failing computed field or a NULL event time costs only its own row") {
  const std::string options =
      "count: 8, splits: 1, fields: {q: 6 / (id - 2), ts: 'CASE WHEN id <> 5 THEN "
      "TO_TIMESTAMP_LTZ(id, 3) END'}, event-time: {field: ts}";
  OperatorHarness skipping(DefineSequenceSource, Options(options + ", on-error: skip"));
  CHECK(Drain(skipping) == Rows{"0|-3|0", "1|-6|1", "3|6|3", "4|3|4", "6|1|6", "7|1|7"});
  const Rows errors = skipping.TakeSideRows();
  REQUIRE(errors.size() == 2);
  CHECK_THAT(errors[0], Contains("sequence|2|2|field 'q'"));
  CHECK(errors[1] == "sequence|5|5|field 'ts': the event time is NULL");
  CHECK(skipping.Count("numRecordsInErrors") == 2);

  OperatorHarness failing(DefineSequenceSource, Options(options));
  CHECK_THROWS_WITH(failing.Run(), Contains("sequence, id 2: field 'q'"));
}

TEST_CASE("bad source options are refused") {
  const auto [options, complaint] = GENERATE(table<std::string, std::string>({
      {"cuont: 1", "count"},
      {"rate: 0", "positive"},
      {"fields: {id: id + 1}", "already has"},
      {"event-time: {field: id}", "not TIMESTAMP"},
      {"event-time: {field: when}", "no field 'when'"},
  }));
  CHECK_THROWS_WITH(DefineSequenceSource(Options(options)), Contains(complaint));
}

/// Two partitions of timestamps, which the test fills.
std::deque<Timestamp> partitions[2];

class QueueSplit final : public Split {
 public:
  explicit QueueSplit(std::size_t number) : number_(number) {}
  Lane lane() const override { return SplitLane(number_); }
  SplitRows Read(std::size_t) override {
    auto& queue = partitions[number_];
    if (queue.empty()) return {.next = SplitRows::Next::kWait};
    const Batch row = MakeBatch({{"ts", Type::kTimestamp}}, {std::to_string(queue.front())});
    queue.pop_front();
    return {.size = 1, .columns = row.columns()};
  }
  BadRow Describe(std::size_t) const override { return {}; }
  std::string Position() const override { return {}; }

 private:
  std::size_t number_;
};

class QueueSource final : public Source {
 public:
  std::unique_ptr<Split> Resume(std::string_view) override { return nullptr; }
  std::vector<std::unique_ptr<Split>> Discover() override {
    std::vector<std::unique_ptr<Split>> splits;
    for (const std::size_t number : {0, 1}) splits.push_back(std::make_unique<QueueSplit>(number));
    return splits;
  }
  double Share() const override { return 1; }
};

Blueprint DefineQueueSource(const Definition& definition) {
  return operators::DefineSource(
      definition, {.schema = {{"ts", Type::kTimestamp}},
                   .interleaved = true,
                   .create = [](Context&) { return std::make_unique<QueueSource>(); }});
}

TEST_CASE("only time spent asking a split for rows makes it idle") {
  partitions[0] = {100};
  partitions[1] = {10};
  OperatorHarness source(DefineQueueSource, Options("event-time: {field: ts, idle-timeout: 1 s}"));
  source.Run();
  source.AdvanceClock(1h);
  CHECK_FALSE(source.subtask(0).IsIdle());
  CHECK(source.OutputWatermark() == 9);

  for (int tick = 0; tick < 100; ++tick) {
    partitions[0] = {200};
    source.AdvanceClock(10ms);
  }
  CHECK(source.OutputWatermark() == 199);
  CHECK_FALSE(source.subtask(0).IsIdle());

  for (int tick = 0; tick < 100; ++tick) source.AdvanceClock(10ms);
  CHECK(source.subtask(0).IsIdle());
  partitions[1] = {20};
  source.AdvanceClock(10ms);
  CHECK_FALSE(source.subtask(0).IsIdle());
  CHECK(source.OutputWatermark() == 199);
}

}  // namespace
}  // namespace weir::testing
