#include "operators/stateless/stateless.h"

#include <catch2/catch.hpp>

#include "testing/operator_harness.h"

namespace weir::operators {
namespace {

using Catch::Contains;
using testing::MakeBatch;
using testing::OperatorHarness;
using testing::Rows;

const Schema kSchema = {{"n", Type::kBigInt}, {"s", Type::kString}};

Definition With(const std::string& options) {
  return {"op", testing::ParseSetting(options), {{kSchema, /*has_event_time=*/true}}};
}

Batch Input(const Rows& rows, Lane lane = SplitLane(0)) {
  std::vector<Timestamp> times;
  for (std::size_t i = 0; i < rows.size(); ++i) times.push_back(100 + Timestamp(i));
  return MakeBatch(kSchema, rows, times, lane);
}

struct Collector final : Output {
  void Emit(Batch rows) override { batches.push_back(std::move(rows)); }
  void EmitAside(Batch) override { FAIL("there is no side output"); }
  std::vector<Batch> batches;
};

TEST_CASE("select computes fields only for rows that match, which keep their lane and time") {
  OperatorHarness harness(DefineSelect, With("{where: s <> 'skip', fields: {q: 12 / n, one: 1}}"));
  CHECK(harness.blueprint().output->schema == Schema{{"q", Type::kBigInt}, {"one", Type::kInt}});
  harness.Push(Input({"0|skip", "0|NULL", "4|keep"}, SplitLane(3)));
  const Batch result = Batch::Concat(harness.TakeBatches());
  REQUIRE(testing::ToRows(result) == Rows{"3|1"});
  CHECK(result.times()[0] == 102);
  CHECK(result.lanes()[0] == SplitLane(3));
}

TEST_CASE("select shares its input's buffers when every row matches") {
  const Batch rows = Input({"1|a", "2|b"});
  Collector output;
  DefineSelect(With("{where: n > 0, fields: {t: s}}")).create()->Process({0, rows}, output);
  CHECK(output.batches.at(0).column(0).values_buffer().data() ==
        rows.column(1).values_buffer().data());
}

TEST_CASE("explode gives the same rows under any budget") {
  const std::size_t budget_bytes = GENERATE(1, 70, 1 << 20);
  OperatorHarness series(DefineExplode, With("{series: n, as: i}"));
  OperatorHarness split(DefineExplode, With("{split: s, separator: '--', as: piece}"));
  for (OperatorHarness* harness : {&series, &split}) {
    harness->SetSliceSize(3, budget_bytes);
    harness->Push(Input({"3|a----b--", "NULL|NULL", "-1|", "1|c"}));
  }
  CHECK(series.TakeRows() == Rows{"3|a----b--|0", "3|a----b--|1", "3|a----b--|2", "1|c|0"});
  CHECK(split.TakeRows() ==
        Rows{"3|a----b--|a", "3|a----b--|", "3|a----b--|b", "3|a----b--|", "-1||", "1|c|c"});
}

TEST_CASE("a row that explodes into trillions yields, and another instance can resume it") {
  const Blueprint blueprint = DefineExplode(With("{series: n, as: i}"));
  const Batch rows = Input({"5000000000000|x"});
  Collector output;
  const Progress first = blueprint.create()->Process({0, rows, 0, 4096}, output);
  CHECK(first.rows == 0);
  CHECK(first.resume == output.batches.at(0).size());
  CHECK(output.batches[0].size_bytes() < 4200);

  const Progress last = blueprint.create()->Process({0, rows, 4'999'999'999'999, 4096}, output);
  CHECK(last.rows == 1);
  CHECK(last.resume == 0);
  CHECK(testing::ToRows(output.batches.at(1)) == Rows{"5000000000000|x|4999999999999"});
}

TEST_CASE("throttle sleeps for each row") {
  const int millis = GENERATE(0, 2);
  OperatorHarness harness(DefineThrottle, With("{per-row: " + std::to_string(millis) + " ms}"));
  const Instant start = harness.clock().Now();
  harness.Push(Input({"1|a", "2|b", "3|c"}));
  CHECK(harness.clock().Now() - start == Millis(3 * millis));
  CHECK(harness.TakeRows() == Rows{"1|a", "2|b", "3|c"});
}

TEST_CASE("discard-sink's totals wrap, and stay exact across restores and rescales") {
  OperatorHarness harness(DefineDiscardSink, With("{checksum: n}"), 2);
  std::uint64_t rows = 0;
  std::uint64_t checksum = 0;
  for (const std::uint32_t parallelism : {5, 1, 3}) {
    for (int split = 0; split < 5; ++split) {
      harness.Push(Input({"9223372036854775807|a", "NULL|b", "-3|c"}, SplitLane(split)));
      rows += 3;
      checksum += INT64_MAX - 3;
    }
    const auto saved = harness.Save();
    harness.Push(Input({"1|lost in the crash"}));
    harness.Restore(saved, parallelism);
    CHECK(harness.Count("rows") == rows);
    CHECK(harness.Count("checksum") == checksum);
  }
}

TEST_CASE("bad options of stateless operators are refused") {
  CHECK_THROWS_WITH(DefineSelect(With("{where: n + 1}")), Contains("where: expected BOOLEAN"));
  CHECK_THROWS_WITH(DefineSelect(With("{fields: {}}")), Contains("at least one"));
  CHECK_THROWS_WITH(DefineExplode(With("{as: i}")), Contains("'series' and 'split'"));
  CHECK_THROWS_WITH(DefineExplode(With("{series: 2, as: n}")), Contains("already has"));
  CHECK_THROWS_WITH(DefineExplode(With("{split: s, as: p}")), Contains("separator"));
  CHECK_THROWS_WITH(DefineThrottle(With("{per-row: -1 ms}")), Contains("at least"));
  CHECK_THROWS_WITH(DefineDiscardSink(With("{checksum: s}")), Contains("expected BIGINT"));
}

}  // namespace
}  // namespace weir::operators
