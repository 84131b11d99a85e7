#include "taskmanager/task/input/status_valve.h"

#include <catch2/catch.hpp>

namespace weir::taskmanager {
namespace {

constexpr StreamStatus kEnded{.watermark = kMaxTimestamp, .ended = true};
constexpr StreamStatus At(Timestamp watermark) { return {watermark}; }
constexpr StreamStatus IdleAt(Timestamp watermark) { return {watermark, true}; }

TEST_CASE("the watermark is the least of the active channels") {
  struct Case {
    std::string name;
    std::vector<StreamStatus> channels;
    StreamStatus combined;
  };
  const std::vector<Case> cases = {
      {"the slowest decides", {At(30), At(10), At(20)}, At(10)},
      {"a silent channel holds it", {At(30), {}}, {}},
      {"an idle channel does not", {At(30), IdleAt(10)}, At(30)},
      {"nor does an ended one", {At(30), kEnded}, At(30)},
      {"all idle: the latest", {IdleAt(30), IdleAt(10)}, IdleAt(30)},
      {"idle and ended is not the end of time", {IdleAt(10), kEnded}, IdleAt(10)},
      {"all ended", {kEnded, kEnded}, kEnded},
  };
  for (const auto& [name, channels, combined] : cases) {
    StatusValve valve;
    for (std::size_t i = 0; i < channels.size(); ++i) valve.AddChannel(0, true);
    for (std::size_t i = 0; i < channels.size(); ++i) valve.Update(i, channels[i]);
    INFO(name);
    CHECK(valve.combined() == combined);
  }
}

TEST_CASE("an input without event time holds back the end, and not the watermark") {
  StatusValve valve;
  valve.AddChannel(0, true);
  valve.AddChannel(1, false);
  valve.Update(0, At(10));
  CHECK(valve.combined() == At(10));
  valve.Update(0, kEnded);
  CHECK(valve.combined() == At(kMaxTimestamp));
  valve.Update(1, kEnded);
  CHECK(valve.combined() == kEnded);
}

TEST_CASE("an input ends once, with its last channel") {
  StatusValve valve;
  for (const std::size_t input : {0, 1, 1}) valve.AddChannel(input, true);
  CHECK_FALSE(valve.Update(1, kEnded));
  CHECK(valve.Update(2, kEnded) == std::size_t{1});
  CHECK_FALSE(valve.Update(2, kEnded));
  CHECK(valve.Update(0, kEnded) == std::size_t{0});
}

}  // namespace
}  // namespace weir::taskmanager
