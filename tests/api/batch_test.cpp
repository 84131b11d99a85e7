#include "api/batch.h"

#include <catch2/catch.hpp>

#include "api/error.h"
#include "api/keys.h"
#include "common/batch_codec.h"
#include "testing/operator_harness.h"

namespace weir::testing {
namespace {

const Schema kSchema = {{"flag", Type::kBoolean},
                        {"count", Type::kBigInt},
                        {"ratio", Type::kDouble},
                        {"name", Type::kString}};
const Rows kRows = {"true|1|0.5|one", "NULL|NULL|NULL|NULL", "false|-3|2|", "true|4|-1|four"};

Batch Sample() { return MakeBatch(kSchema, kRows, {10, 20, 30, 40}, KeyGroupLane(7)); }

Buffer Encode(const Batch& batch) {
  BufferBuilder frame;
  EncodeBatch(batch, frame);
  return frame.Finish();
}

TEST_CASE("slices, takes and concatenations keep values, NULLs and times") {
  const std::vector<std::uint32_t> order = {2, 0, 0};
  const Batch taken = Sample().Slice(1, 3).Take(order);
  CHECK(ToRows(taken) == Rows{kRows[3], kRows[1], kRows[1]});

  const std::vector parts = {Sample().Slice(2, 2), MakeBatch(kSchema, {kRows[0]}, {50}), taken};
  const Batch joined = Batch::Concat(parts);
  CHECK(ToRows(joined) == Rows{kRows[2], kRows[3], kRows[0], kRows[3], kRows[1], kRows[1]});
  CHECK(std::vector(joined.times().begin(), joined.times().end()) ==
        std::vector<Timestamp>{30, 40, 50, 40, 20, 20});
}

TEST_CASE("a frame gives back the slice that went in") {
  const Batch decoded = DecodeBatch(Encode(Sample().Slice(1, 3)));
  CHECK(ToRows(decoded) == Rows(kRows.begin() + 1, kRows.end()));
  CHECK(decoded.times()[2] == 40);
  CHECK(decoded.lanes()[2] == KeyGroupLane(7));
}

TEST_CASE("a frame that is cut short is refused") {
  const Buffer frame = Encode(Sample());
  for (std::size_t size = 0; size < frame.size(); ++size) {
    CHECK_THROWS_AS(DecodeBatch(frame.Slice(0, size)), Error);
  }
}

TEST_CASE("a truncated column builder forgets its NULLs too") {
  ColumnBuilder builder(Type::kString);
  builder.AppendString("kept");
  builder.AppendNull();
  builder.Truncate(1);
  builder.AppendString("next");
  CHECK(ToRows(Batch({builder.Finish()}, RepeatLane({}, 2))) == Rows{"kept", "next"});
}

TEST_CASE("a key is the same whether built by column, by field or from its bytes") {
  const Batch batch = Sample();
  Keys whole;
  whole.Assign(batch.columns(), batch.lanes());
  Keys prefixes;
  prefixes.Assign(std::span(batch.columns()).first(3), batch.lanes());
  Keys extended;
  for (std::size_t row = 0; row < batch.size(); ++row) {
    extended.Append(prefixes[row], batch.column(3), row);
    CHECK(extended[row].bytes == whole[row].bytes);
    CHECK(extended[row].hash == whole[row].hash);
    CHECK(Key::FromBytes(whole[row].bytes, {}).hash == whole[row].hash);
    CHECK(whole[row].Prefix(3).hash == prefixes[row].hash);
  }
  const std::vector types = {Type::kBoolean, Type::kBigInt, Type::kDouble, Type::kString};
  CHECK(ToRows(batch.WithColumns(whole.Decode(types))) == kRows);
}

TEST_CASE("a key past the limit is refused") {
  const Batch batch = MakeBatch({{"name", Type::kString}}, {std::string(kMaxKeyBytes, 'x')});
  CHECK_THROWS_AS(Keys().Assign(batch.columns(), batch.lanes()), PermanentError);
}

TEST_CASE("a subtask's range holds exactly the key groups that it owns") {
  for (const std::uint32_t parallelism : {1, 2, 7, 128, 719, 720}) {
    std::uint32_t owned = 0;
    for (std::uint32_t index = 0; index < parallelism; ++index) {
      const Subtask subtask{index, parallelism, 720};
      for (auto group = subtask.first_key_group(); group < subtask.end_key_group(); ++group) {
        owned += subtask.Owns(KeyGroupLane(group)) ? 1 : 0;
      }
    }
    CHECK(owned == 720);
  }
}

}  // namespace
}  // namespace weir::testing
