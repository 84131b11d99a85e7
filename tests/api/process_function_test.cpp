#include <catch2/catch.hpp>
#include <random>
#include <set>

#include "api/library.h"
#include "testing/operator_harness.h"

namespace weir::testing {
namespace {

using Catch::Contains;
using std::int64_t;
using namespace std::chrono_literals;

const Schema kInput = {{"k", Type::kString}, {"n", Type::kBigInt}};
const Schema kLine = {{"line", Type::kString}};

template <typename Function>
OperatorHarness Keyed(const std::string& options = "{}") {
  return {Function::template Define<Function>, MakeDefinition(kInput, {"k"}, options)};
}

Batch In(const Rows& rows) { return MakeBatch(kInput, rows, std::vector<Timestamp>(rows.size())); }

Rows Sorted(Rows rows) {
  std::ranges::sort(rows);
  return rows;
}

struct Base : ProcessFunction {
  using ProcessFunction::ProcessFunction;
  void Say(const std::string& text) { out.Emit(*key + " " + text); }

  Input<std::string> key{this, "k"};
  Input<int64_t> n{this, "n"};
  Output<std::string> out{this, kLine};
};

struct Summary {
  std::string digits;
  int64_t count = 0;
  bool odd = false;
  double half = 0;
  static constexpr std::tuple kMembers{
      Member{"digits", &Summary::digits}, Member{"count", &Summary::count},
      Member{"odd", &Summary::odd}, Member{"half", &Summary::half}};

  void Add(int64_t n) { *this = {digits + std::to_string(n), count + 1, n % 2 == 1, half + 0.5}; }
  std::string Show() const { return digits + (odd ? "o" : "e") + std::to_string(half / count); }
};

/// What Everything keeps for a key.
struct Kept {
  std::optional<int64_t> last;
  int64_t sum = 0;
  Summary summary;
  std::vector<int64_t> list;
  std::map<std::string, int64_t> map;

  std::string Show() const {
    std::string text = std::to_string(last.value_or(-1)) + " " + std::to_string(sum) + " ";
    text += summary.Show();
    for (const int64_t element : list) text += "," + std::to_string(element);
    for (const auto& [name, value] : map) text += ";" + name + "=" + std::to_string(value);
    return text;
  }
};

struct Everything : Base {
  using Base::Base;
  Value<int64_t> last{this, "last"};
  Reducing<int64_t> sum{this, "sum"};
  Aggregating<Summary> summary{this, "summary"};
  List<int64_t> list{this, "list"};
  Map<std::string, int64_t> map{this, "map"};

  void Process() override {
    const std::string name = std::to_string(*n % 3);
    if (*n == 0) last.Clear(), summary.Clear(), list.Clear(), map.Clear();
    if (*n == 1) map.Remove(name), list.DropFirst(1);
    if (*n > 4) last.Set(*n), list.Add(*n), map.Put(name, map.Get(name).value_or(0) + 1);
    sum.Add(*n);
    summary.Add(*n);
    if (*n % 2 == 1) return;
    const auto entries = map.GetAll();
    Say(Kept{last.Get(), *sum.Get(), *summary.Get(), list.Get(), {entries.begin(), entries.end()}}
            .Show());
  }
};

TEST_CASE("rows of a key see each other's writes, in any slices and across rescales") {
  const auto seed = GENERATE(range(0U, 8U));
  std::mt19937 random(seed);
  OperatorHarness harness = Keyed<Everything>();
  std::map<std::string, Kept> model;
  for (int round = 0; round < 12; ++round) {
    Rows rows;
    Rows expected;
    for (int i = 0; i < 40; ++i) {
      const std::string key = std::to_string(random() % (seed % 2 == 0 ? 3 : 60));
      const auto n = static_cast<int64_t>(random() % 10);
      rows.push_back(key + "|" + std::to_string(n));
      Kept& kept = model[key];
      const std::string name = std::to_string(n % 3);
      if (n == 0) kept = {.sum = kept.sum};
      if (n == 1) kept.map.erase(name);
      if (n == 1 && !kept.list.empty()) kept.list.erase(kept.list.begin());
      if (n > 4) kept.last = n, kept.list.push_back(n), ++kept.map[name];
      kept.sum += n;
      kept.summary.Add(n);
      if (n % 2 == 0) expected.push_back(key + " " + kept.Show());
    }
    harness.SetSliceSize(1 + random() % 50);
    harness.Push(In(rows));
    REQUIRE(Sorted(harness.TakeRows()) == Sorted(expected));
    if (round % 3 == 2) harness.Restore(harness.Save(), 1 + random() % 4);
  }
}

/// Timers of two names, whose callbacks set and delete their neighbours. Times never tie.
void React(Timestamp time, const std::function<void(Timestamp, bool)>& change) {
  if (time % 3 == 0) change(time + 2, false);
  if (time % 5 == 0) change(time + 1, true);
  if (time % 7 == 0) change(time + 4, true), change(time + 3, true), change(time + 4, false);
  if (time % 11 == 0) change(time, false);
}

struct Alarms : Base {
  using Base::Base;
  EventTimer even{this, "even", [this] { Ring(); }};
  EventTimer odd{this, "odd", [this] { Ring(); }};
  Value<int64_t> rung{this, "rung"};

  void Change(Timestamp at, bool set) {
    EventTimer& timer = at % 4 == 1 ? odd : even;
    set ? timer.Set(at) : timer.Delete(at);
  }
  void Ring() {
    Say(std::to_string(time()) + " #" + std::to_string(++rung.Modify()));
    React(time(), [this](Timestamp at, bool set) { Change(at, set); });
  }
  void Process() override { Change(std::abs(*n), *n > 0); }
};

TEST_CASE("timers fire as they would one at a time, whatever their callbacks set and delete") {
  const auto seed = GENERATE(range(0U, 20U));
  std::mt19937 random(seed);
  OperatorHarness harness = Keyed<Alarms>();
  std::map<std::string, std::set<Timestamp>> timers;
  std::map<std::string, int> rung;
  for (Timestamp watermark = 0; watermark < 200; watermark += 40) {
    Rows rows;
    for (int i = 0; i < 80; ++i) {
      const std::string key = std::to_string(random() % (1 + seed % 5));
      const Timestamp at = watermark + 1 + static_cast<Timestamp>(random() % 60);
      const bool set = random() % 4 != 0;
      rows.push_back(key + "|" + std::to_string(set ? at : -at));
      set ? void(timers[key].insert(at)) : void(timers[key].erase(at));
    }
    harness.SetSliceSize(1 + random() % 100);
    harness.Push(In(rows));
    if (random() % 2 == 0) harness.Restore(harness.Save(), 1 + random() % 3);
    harness.AdvanceWatermark(watermark + 40);

    Rows expected;
    for (auto& entry : timers) {
      std::set<Timestamp>& times = entry.second;
      while (!times.empty() && *times.begin() <= watermark + 40) {
        const Timestamp at = times.extract(times.begin()).value();
        expected.push_back(entry.first + " " + std::to_string(at) + " #" +
                           std::to_string(++rung[entry.first]));
        React(at,
              [&](Timestamp t, bool set) { set ? void(times.insert(t)) : void(times.erase(t)); });
      }
    }
    REQUIRE(Sorted(harness.TakeRows()) == Sorted(expected));
  }
}

TEST_CASE("the watermark waits for a timer, whose output has its time") {
  OperatorHarness harness = Keyed<Alarms>();
  harness.Push(In({"a|13"}));
  harness.Pause();
  harness.AdvanceWatermark(20);
  CHECK(harness.OutputWatermark() == 12);
  harness.Run();
  CHECK(harness.OutputWatermark() == 20);
  CHECK(harness.TakeBatches().at(0).times()[0] == 13);
}

struct Reminder : Base {
  using Base::Base;
  Value<Bytes> note{this, "note", Option<Millis>("ttl")};
  ProcessingTimer remind{this, "remind", [this] { Say(note.Get().value_or("forgotten")); }};

  void Process() override {
    note.Set("kept");
    remind.Set(now() + *n);
  }
};

TEST_CASE("processing-time timers follow the clock through a restore, and state expires") {
  OperatorHarness harness = Keyed<Reminder>("ttl: 150 ms");
  harness.Push(In({"a|100", "b|200", "c|900"}));
  harness.Restore(harness.Save(), 1);
  harness.AdvanceWatermark(7);
  harness.AdvanceClock(99ms);
  CHECK(harness.TakeRows().empty());
  CHECK(harness.subtask(0).WakeAt() == harness.clock().Now() + 1ms);
  harness.AdvanceClock(1ms);
  const Batch reminded = harness.TakeBatches().at(0);
  CHECK(ToRows(reminded) == Rows{"a kept"});
  CHECK(reminded.times()[0] == 8);
  harness.AdvanceClock(100ms);
  CHECK(harness.TakeRows() == Rows{"b forgotten"});
  harness.EndInput();
  harness.AdvanceClock(1s);
  CHECK(harness.TakeRows().empty());
}

struct Countdown : Base {
  using Base::Base;
  Value<int64_t> left{this, "left"};
  EventTimer rest{this, "rest", [this] {
                    for (int64_t& count = left.Modify(); count > 0; --count) {
                      if (ShouldYield()) return Yield();
                      Say("timer " + std::to_string(count));
                    }
                  }};

  void Process() override {
    for (int64_t i = resume(); i < *n; ++i) {
      if (ShouldYield()) return Yield(i);
      Say("row " + std::to_string(i));
    }
    left.Set(*n);
    rest.Set(1);
  }
};

TEST_CASE("a row or a timer that yields emits everything once, a little at a time") {
  OperatorHarness harness = Keyed<Countdown>();
  harness.Push(In({"a|9000", "b|2"}));
  harness.Pause();
  harness.AdvanceWatermark(1);
  harness.Run(2);
  CHECK(harness.OutputWatermark() == 0);
  harness.Restore(harness.Save(), 2);
  harness.Run();
  std::set<std::string> distinct;
  std::size_t count = 0;
  for (const Batch& batch : harness.TakeBatches()) {
    CHECK(batch.size_bytes() < 64 << 10);
    count += batch.size();
    for (const std::string& row : ToRows(batch)) distinct.insert(row);
  }
  CHECK(count == 2 * 9002);
  CHECK(distinct.size() == count);
}

struct Pair : Base {
  using Base::Base;
  Input<int64_t> m{this, "n", kSecond};
  Value<int64_t> right{this, "right"};
  Forward unmatched{this, "unmatched"};
  Output<std::optional<int64_t>> rights{this, "rights", {{"m", Type::kInt}}};
  Accumulator matches{this, "matches"};

  void Process() override {
    if (!right.Get()) return unmatched.Emit();
    matches.Add();
    Say(std::to_string(*n + *right.Get()));
  }
  void ProcessSecond() override {
    rights.Emit(m.Get());
    if (!m.IsNull()) right.Set(*m);
    if (*key == "wrong") Say(std::to_string(*n));
  }
};

TEST_CASE("two keyed inputs share state, and each side output gets its own rows") {
  Definition definition = MakeDefinition(kInput, {"k"});
  definition.inputs.push_back(definition.inputs[0]);
  definition.right_key_by = {0};
  OperatorHarness harness(Pair::Define<Pair>, definition, 3);
  harness.Push(In({"a|10", "b|NULL"}), 1);
  harness.Push(In({"a|1", "b|2"}));
  CHECK(harness.TakeRows() == Rows{"a 11"});
  CHECK(harness.TakeSideRows("unmatched") == Rows{"b|2"});
  CHECK(Sorted(harness.TakeSideRows("rights")) == Rows{"10", "NULL"});
  CHECK(harness.Count("matches") == 1);

  const auto saved = harness.Save();
  const auto fails = [&](const Rows& rows, std::size_t input, const char* why) {
    harness.Restore(saved, 1);
    CHECK_THROWS_WITH(harness.Push(In(rows), input), Contains(why));
  };
  fails({"a|NULL"}, 0, "the field 'n' is NULL");
  fails({"wrong|1"}, 1, "the field 'n' cannot be read here");
  fails({"a|4000000000"}, 1, "'m', which is an INT");
}

struct Shared : Base {
  using Base::Base;
  Input<std::string_view> name{this, "k", kSecond};
  BroadcastMap<std::string, bool> names{this, "names"};
  SplitList<int64_t> seen{this, "seen"};
  UnionList<int64_t> sizes{this, "sizes"};

  void Process() override {
    if (*n < 0) names.Modify().clear();
    if (names.Find(*key) != nullptr) seen->push_back(*n);
  }
  void ProcessSecond() override { names.Modify().emplace(*name, true); }
  void OnSnapshot(Epoch /*epoch*/) override { *sizes = {std::ssize(*seen)}; }
  void Open() override {
    context().Accumulator("sizes").Add(sizes->size());
    context().Accumulator("names").Add(names.entries().size());
    context().Accumulator("holders").Add(seen->empty() ? 0 : 1);
    for (const int64_t value : *seen) context().Accumulator("seen").Add(value);
  }
};

TEST_CASE("split state is shared out, union state is copied, and broadcast state is kept") {
  Definition definition = MakeDefinition(kInput, {"k"});
  definition.inputs.push_back({kInput});
  OperatorHarness harness(Shared::Define<Shared>, definition, 2);
  harness.Push(MakeBatch(kInput, {"a|0", "b|0"}), 1);
  harness.Push(In({"a|1", "a|2", "a|4", "a|8", "c|16"}));
  const auto saved = harness.Save();
  harness.Restore(saved, 2);
  CHECK(harness.Count("holders") == 1);
  harness.Restore(saved, 3);
  CHECK(harness.Count("holders") == 3);
  CHECK(harness.Count("seen") == 15);
  CHECK(harness.Count("sizes") == 6);
  CHECK(harness.Count("names") == 6);
  CHECK_THROWS_WITH(harness.Push(In({"a|-1"})), Contains("only a row of the table may change"));
}

TEST_CASE("a function that does not fit its definition is refused before it runs") {
  const auto define = Reminder::Define<Reminder>;
  const auto refused = [&](const Definition& definition, const char* why) {
    CHECK_THROWS_WITH(define(definition), Contains("job.yaml:1") && Contains(why));
  };
  refused(MakeDefinition(kInput, {"k"}), "'ttl' is missing");
  refused(MakeDefinition(kInput, {"k"}, "{ttl: 1 s, tll: 2 s}"), "Did you mean 'ttl'?");
  refused(MakeDefinition(kInput, {}, "ttl: 1 s"), "needs 'key-by'");
  refused(MakeDefinition({kInput[0]}, {"k"}), "reads 'n', but its input has (k STRING)");
  refused(MakeDefinition({kInput[0], {"n", Type::kDouble}}), "as std::int64_t, but it is DOUBLE");
  Definition untimed = MakeDefinition(kInput, {"k"});
  untimed.inputs[0].has_event_time = false;
  CHECK_THROWS_WITH(Alarms::Define<Alarms>(untimed), Contains("needs event time"));
}

struct Journal final : TransactionalSink {
  static inline Rows calls;
  explicit Journal(const Definition& /*definition*/) {}

  void Write(const Batch& rows) override { open += ToRows(rows).at(0); }
  Prepared Prepare() override {
    return {std::exchange(open, ""), [] { calls.emplace_back("durable"); }};
  }
  void Commit(std::string_view transaction) override { calls.emplace_back(transaction); }
  void AbortEarlierAttempts() override { calls.emplace_back("abort"); }

  std::string open;
};

TEST_CASE("a transaction is committed with its checkpoint or on restoring it, never before") {
  const auto take = [] { return std::exchange(Journal::calls, {}); };
  OperatorHarness harness(Journal::Define<Journal>, MakeDefinition(kLine));
  harness.Push(MakeBatch(kLine, {"one"}));
  const auto first = harness.Save();
  harness.Push(MakeBatch(kLine, {"two"}));
  harness.Save();
  const auto third = harness.Save();
  harness.Push(MakeBatch(kLine, {"lost"}));
  CHECK(take() == Rows{"abort", "durable", "durable"});
  harness.Commit(*first);
  CHECK(take() == Rows{"one"});
  harness.Restore(third, 2);
  harness.Run();
  CHECK(take() == Rows{"one", "two", "abort"});
}

}  // namespace
}  // namespace weir::testing
