#include <absl/strings/escaping.h>

#include <catch2/catch.hpp>

#include "common/batch_codec.h"
#include "common/fs/local_file_system.h"
#include "state/keyed/entry_stream.h"
#include "state/storage/records.h"
#include "testing/operator_harness.h"

// These values follow from docs/formats.md. If one changes, stored snapshots no longer restore.
namespace weir::testing {
namespace {

using enum Type;

std::string Hex(std::string_view bytes) {
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

std::string Unspaced(std::string text) {
  std::erase(text, ' ');
  return text;
}

struct KeyVector {
  std::vector<Type> types;
  Rows equal_rows;
  std::string bytes;
  std::uint64_t hash;
  std::uint32_t group_of_720;
  std::uint32_t group_of_128;
};

TEST_CASE("keys have their pinned encoding, hash and key group") {
  const Rows nans = {"nan", "-nan", "nan(0x123)"};
  const std::vector<KeyVector> vectors = {
      {{kBigInt}, {"NULL"}, "00", 0xa68fac29a569eb0c, 468, 83},
      {{kString}, {"NULL"}, "00", 0xa68fac29a569eb0c, 468, 83},
      {{kBigInt}, {"0"}, "018000000000000000", 0xd8249115f7ec4372, 607, 108},
      {{kDouble}, {"0.0", "-0.0"}, "018000000000000000", 0xd8249115f7ec4372, 607, 108},
      {{kBoolean}, {"true"}, "018000000000000001", 0xa3266168bfd81851, 458, 81},
      {{kInt}, {"-1"}, "017fffffffffffffff", 0x865912a7ecf4fbd4, 377, 67},
      {{kBigInt}, {"-1"}, "017fffffffffffffff", 0x865912a7ecf4fbd4, 377, 67},
      {{kBigInt}, {"9223372036854775807"}, "01ffffffffffffffff", 0xa016aee122500299, 450, 80},
      {{kDouble}, {"1.5"}, "01bff8000000000000", 0x0716ca1cc9f9fd0d, 19, 3},
      {{kDouble}, {"-1.5"}, "013ff8000000000000", 0x946bdc308b556597, 417, 74},
      {{kDouble}, nans, "01fff8000000000000", 0xf897c6391e38a2a5, 699, 124},
      {{kString}, {""}, "02000000", 0x7c602488b82ec161, 349, 62},
      {{kBytes}, {"JFK"}, "020300004a464b", 0xbfc1132914df783c, 539, 95},
      {{kString}, {"é"}, "02020000c3a9", 0x6d3c32985e4185a1, 307, 54},
      {{kString, kInt, kTimestamp},
       {"JFK|NULL|1357016400000"},
       "020300004a464b00018000013bf47b0080",
       0x9e64cf44c2c152ac,
       445,
       79},
  };
  for (const KeyVector& expected : vectors) {
    Schema schema;
    for (const Type type : expected.types) schema.push_back({"field", type});
    const Batch rows = MakeBatch(schema, expected.equal_rows);
    Keys keys;
    keys.Assign(rows.columns(), rows.lanes());
    for (std::size_t i = 0; i < keys.size(); ++i) {
      INFO(Describe(schema) << " " << expected.equal_rows[i]);
      CHECK(Hex(keys[i].bytes) == expected.bytes);
      CHECK(keys[i].hash == expected.hash);
      CHECK(Key::FromBytes(keys[i].bytes, Lane{}).hash == expected.hash);
      CHECK(LaneNumber(KeyGroupOf(keys[i].hash, 720)) == expected.group_of_720);
      CHECK(LaneNumber(KeyGroupOf(keys[i].hash, 128)) == expected.group_of_128);
    }
  }
}

TEST_CASE("lanes have their pinned numbers and owners") {
  CHECK(static_cast<int>(KeyGroupLane(719)) == 719);
  CHECK(static_cast<int>(SplitLane(5)) == 0x8005);
  CHECK(static_cast<int>(SplitLane(32768 + 5)) == 0x8005);
  struct Owner {
    Lane lane;
    std::uint32_t parallelism, key_groups, owner;
  };
  for (const auto& [lane, parallelism, key_groups, owner] : std::vector<Owner>{
           {KeyGroupLane(359), 2, 720, 0},
           {KeyGroupLane(360), 2, 720, 1},
           {KeyGroupLane(102), 7, 720, 0},
           {KeyGroupLane(103), 7, 720, 1},
           {KeyGroupLane(127), 5, 128, 4},
           {KeyGroupLane(32767), 32768, 32768, 32767},
           {SplitLane(0), 3, 720, 0},
           {SplitLane(5), 3, 720, 2},
           {SplitLane(32768 + 5), 3, 128, 2},
       }) {
    CHECK(LaneOwner(lane, parallelism, key_groups) == owner);
  }
}

TEST_CASE("a block has its pinned header, and a later version is refused") {
  const state::BlockHeader header = state::MakeBlockHeader("weir", {3, 9});
  CHECK(Hex({header.data(), header.size()}) ==
        Unspaced("5742 0100 0300 0900 0400000000000000 18718141c71d8309 eee74f589d0c34fc"));

  proto::Extent later;
  later.set_inline_blocks(absl::HexStringToBytes(
      Unspaced("5742 0200 0300 0900 0400000000000000 18718141c71d8309 c32e071651055e4c 77656972")));
  CHECK_NOTHROW(state::ReadBlocks(fs::LocalFileSystem(), later, {}, [](const Buffer&) {}));
  const state::BlockHeader third = state::MakeBlockHeader("weir", {}, state::FormatVersion{3});
  later.mutable_inline_blocks()->replace(0, third.size(), third.data(), third.size());
  CHECK_THROWS_WITH(state::ReadBlocks(fs::LocalFileSystem(), later, {}, [](const Buffer&) {}),
                    Catch::Contains("version 3, is from a later Weir"));
}

TEST_CASE("entries have their pinned bytes") {
  BufferBuilder out;
  state::AppendEntry(out, {KeyGroupLane(719), "ab", "xyz"});
  state::AppendEntry(out, {KeyGroupLane(1), "c"});
  CHECK(Hex(out.view()) == Unspaced("02009e05 03000000 6162 78797a  01000200 ffffffff 63"));
}

TEST_CASE("a frame of rows has its pinned bytes") {
  BufferBuilder out;
  EncodeBatch(MakeBatch({{"b", kBoolean}, {"n", kInt}, {"s", kString}},
                        {"true|-2|ab", "false|3|NULL"}, {16, 17}, SplitLane(1)),
              out);
  CHECK(Hex(out.view()) ==
        Unspaced("02000000 0300 0100  0180 0180 00000000  1000000000000000 1100000000000000"
                 "0000 0000 00000000  0100 000000000000"
                 "0100 0000 00000000  feffffffffffffff 0300000000000000"
                 "0400 0100 02000000  0100 000000000000  00000000 02000000 02000000 00000000"
                 "6162 000000000000"));
}

TEST_CASE("operator state has its pinned bytes") {
  IdGenerator ids(0);
  const std::atomic<bool> aborted = false;
  state::SnapshotWriter writer(fs::LocalFileSystem(), ids, {}, aborted);
  const proto::Extent extent = state::WriteRecords(
      writer, {.items = {{SplitLane(2), Buffer::Copy("abc")}},
               .rows = {{MakeBatch({{"n", kBigInt}}, {"9"}, {}, KeyGroupLane(4)), 7}}});
  CHECK(Hex(extent.inline_blocks().substr(sizeof(state::BlockHeader))) ==
        Unspaced("00000000 02800000 0000000000000000 0300000000000000  616263 0000000000"
                 "01000000 00000000 0700000000000000 2000000000000000"
                 "01000000 0100 0000  0400 000000000000  0200 0000 00000000 0900000000000000"));
}

}  // namespace
}  // namespace weir::testing
