#include "taskmanager/task/checkpoint/barrier_tracker.h"

#include <catch2/catch.hpp>
#include <sstream>

#include "proto/control.pb.h"

namespace weir::taskmanager {
namespace {

/// Drives a tracker by commands, and says what the task would do about each.
///
/// Snapshots are named by a letter and their id: `a` aligned, `u` unaligned, `t` unaligned after
/// 10 ms, `l` at least once, `s` a savepoint.
class Script {
 public:
  explicit Script(std::size_t channels) : tracker_(channels) {}

  std::string Do(const std::string& command) {
    std::istringstream words(command);
    std::string verb;
    words >> verb;
    if (verb == "wait") {
      int millis = 0;
      words >> millis;
      now_ += Millis(millis);
    } else if (verb == "busy" || verb == "drained") {
      drained_ = verb == "drained";
    } else if (verb == "rows") {
      std::size_t channel = 0;
      words >> channel;
      for (const CheckpointId id : tracker_.Collecting(channel)) Say("store in", id);
    } else {
      OnSnapshot(verb, words);
    }
    while (const auto due = tracker_.TakeDue(now_, drained_)) {
      Say(due->unaligned ? "unaligned" : "aligned", CheckpointId{due->trigger->checkpoint_id()});
    }
    while (const auto sealed = tracker_.TakeSealed()) Say("seal", sealed->first);
    return std::exchange(effects_, {});
  }

 private:
  void OnSnapshot(const std::string& verb, std::istream& words) {
    char kind = 0;
    std::uint64_t number = 0;
    std::size_t channel = 0;
    words >> kind >> number >> channel;
    const CheckpointId id{number};
    const auto trigger = std::make_shared<proto::Trigger>();
    trigger->set_checkpoint_id(number);
    if (kind == 's') trigger->set_kind(proto::CANONICAL_SAVEPOINT);
    if (kind == 'l') trigger->set_alignment(proto::Trigger::AT_LEAST_ONCE);
    if (kind == 'u' || kind == 't') trigger->set_alignment(proto::Trigger::UNALIGNED);
    if (kind == 't') trigger->set_aligned_timeout_ns(Duration(Millis(10)).count());

    if (verb == "trigger") return tracker_.OnTrigger(trigger, now_);
    if (verb == "abort") return tracker_.OnAborted(id, kind == 's');
    if (verb == "complete") return tracker_.OnCompleted(id);
    // A barrier that is reached has arrived; one that overtakes was sent unaligned.
    tracker_.OnArrival(channel, {trigger, verb == "overtake"}, now_);
    if (verb == "reach" && tracker_.OnReached(channel, id, now_)) Say("block for", id);
  }

  void Say(const std::string& what, CheckpointId id) {
    effects_ += (effects_.empty() ? "" : ", ") + what + " " + std::to_string(Number(id));
  }

  BarrierTracker tracker_;
  Instant now_;
  bool drained_ = true;
  std::string effects_;
};

struct Scenario {
  std::string name;
  std::size_t channels;
  std::vector<std::pair<std::string, std::string>> steps;
};

void Play(const std::vector<Scenario>& scenarios) {
  for (const Scenario& scenario : scenarios) {
    Script script(scenario.channels);
    for (const auto& [command, effects] : scenario.steps) {
      INFO(scenario.name << ": " << command);
      CHECK(script.Do(command) == effects);
    }
  }
}

TEST_CASE("an aligned snapshot waits for every barrier and for the chain") {
  Play({
      {"arrival is not enough",
       2,
       {{"reach a1 0", "block for 1"},
        {"arrive a1 1", ""},
        {"wait 1000", ""},
        {"reach a1 1", "block for 1, aligned 1, seal 1"}}},
      {"a barrier counts once", 2, {{"reach a1 0", "block for 1"}, {"reach a1 0", "block for 1"}}},
      {"a source drains first",
       0,
       {{"busy", ""}, {"trigger a1", ""}, {"drained", "aligned 1, seal 1"}}},
      {"at least once blocks nothing",
       2,
       {{"reach l1 0", ""}, {"reach l1 1", "aligned 1, seal 1"}}},
  });
}

TEST_CASE("an unaligned snapshot is taken at once, and collects rows up to each barrier") {
  Play({
      {"on the first arrival",
       2,
       {{"busy", ""},
        {"arrive u1 0", "unaligned 1"},
        {"rows 0", ""},
        {"rows 1", "store in 1"},
        {"reach u1 0", ""},
        {"arrive u1 1", "seal 1"},
        {"rows 1", ""}}},
      {"on the trigger", 1, {{"trigger u1", "unaligned 1"}, {"rows 0", "store in 1"}}},
      {"after the timeout",
       2,
       {{"reach t1 0", "block for 1"}, {"wait 9", ""}, {"wait 1", "unaligned 1"}}},
      {"not if it aligns in time", 1, {{"reach t1 0", "block for 1, aligned 1, seal 1"}}},
      {"when a sender has timed out", 2, {{"overtake t1 0", "unaligned 1"}}},
      {"for two checkpoints at a time",
       1,
       {{"trigger u1", "unaligned 1"},
        {"trigger u2", "unaligned 2"},
        {"rows 0", "store in 1, store in 2"},
        {"arrive u1 0", "seal 1"},
        {"rows 0", "store in 2"}}},
  });
}

TEST_CASE("checkpoints are taken in id order, and only savepoints are overtaken") {
  Play({
      {"a source takes what has piled up in order",
       0,
       {{"busy", ""},
        {"trigger a1", ""},
        {"trigger s2", ""},
        {"trigger a3", ""},
        {"drained", "aligned 1, aligned 2, aligned 3, seal 1, seal 2, seal 3"}}},
      {"a later checkpoint forces the lower ones unaligned",
       2,
       {{"trigger t1", ""},
        {"trigger t2", ""},
        {"overtake t3 0", "unaligned 1, unaligned 2, unaligned 3"}}},
      {"a savepoint stays aligned",
       2,
       {{"reach s1 0", "block for 1"},
        {"arrive u2 0", "unaligned 2"},
        {"arrive u2 1", "seal 2"},
        {"complete u2", ""},
        {"reach s1 1", "block for 1, aligned 1, seal 1"}}},
      {"a savepoint is first heard of after a later checkpoint completed",
       1,
       {{"complete u2", ""}, {"reach s1 0", "block for 1, aligned 1, seal 1"}}},
  });
}

TEST_CASE("a snapshot that has ended is not revived") {
  Play({
      {"by a barrier after an abort",
       2,
       {{"reach a1 0", "block for 1"}, {"abort a1", ""}, {"reach a1 0", ""}, {"reach a1 1", ""}}},
      {"by rows after an abort",
       1,
       {{"trigger u1", "unaligned 1"}, {"abort u1", ""}, {"rows 0", ""}}},
      {"by a late trigger", 1, {{"arrive u1 0", "unaligned 1, seal 1"}, {"trigger u1", ""}}},
      {"by a barrier after a later completion",
       1,
       {{"abort u1", ""},
        {"abort s2", ""},
        {"complete u3", ""},
        {"reach u1 0", ""},
        {"reach s2 0", ""}}},
  });
}

}  // namespace
}  // namespace weir::taskmanager
