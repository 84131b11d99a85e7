#include "taskmanager/network/input_budget.h"

#include <catch2/catch.hpp>

namespace weir::taskmanager {
namespace {

using Settings = std::map<std::string, std::string>;

constexpr std::size_t kKib = 1 << 10;
constexpr std::size_t kMib = 1 << 20;
const Settings kDebloated = {{"taskmanager.network.memory.buffer-debloat.enabled", "true"},
                             {"taskmanager.network.memory.buffer-debloat.target", "100 ms"}};

NetworkSettings Read(const Settings& settings) {
  config::Configuration configuration;
  for (const auto& [key, value] : settings) configuration.Set(key, value);
  return NetworkSettings(configuration);
}

struct Rig {
  explicit Rig(const Settings& values, std::size_t channels = 2, std::size_t pool_bytes = 64 * kMib)
      : settings(Read(values)), pool(pool_bytes), budget(settings, channels, pool, now) {}

  /// Consumes from channel 0 at a steady pace, and returns the budget afterwards.
  std::size_t Consume(std::size_t bytes_per_ms, int seconds) {
    for (int ms = 0; ms < 1000 * seconds; ++ms) {
      budget.OnConsumed(0, bytes_per_ms, now += Millis(1));
      budget.TakeCredit(0);
    }
    return budget.budget_bytes();
  }

  Instant now;
  NetworkSettings settings;
  MemoryPool pool;
  InputBudget budget;
};

TEST_CASE("debloating starts small, follows the throughput down, and grows back") {
  Rig rig(kDebloated);
  CHECK(rig.budget.budget_bytes() == 2 * kKib);
  for (const std::size_t bytes_per_ms : {2000, 50, 2000}) {
    INFO(bytes_per_ms << " bytes a millisecond");
    CHECK(rig.Consume(bytes_per_ms, 30) == Approx(100 * bytes_per_ms).epsilon(0.35));
  }
}

TEST_CASE("debloating leaves every channel some credit, however slow the task") {
  Rig rig(kDebloated);
  CHECK(rig.Consume(1, 60) == Approx(2 * 256).epsilon(0.35));
  CHECK(rig.budget.TakeCredit(1) > 0);
}

TEST_CASE("debloating starts, ends and steps as it is told") {
  Settings settings = kDebloated;
  settings["taskmanager.memory.starting-segment-size"] = "8 kb";
  settings["taskmanager.memory.min-segment-size"] = "2 kb";
  Rig rig(settings);
  CHECK(rig.budget.budget_bytes() == 16 * kKib);
  CHECK(rig.Consume(1, 60) == Approx(4 * kKib).epsilon(0.35));
  settings["taskmanager.network.memory.buffer-debloat.threshold-percentages"] = "90";
  CHECK(Rig(settings).Consume(1, 60) == 16 * kKib);
}

TEST_CASE("a fast task gets more than the buffer keys give, unless they were set") {
  CHECK(Rig({}).Consume(10, 2) == 12 * 32 * kKib);
  CHECK(Rig({}).Consume(kMib, 2) == 4 * kMib);
  CHECK(Rig(Settings{{"taskmanager.memory.segment-size", "4 kb"}}).Consume(kMib, 2) ==
        12 * 4 * kKib);
}

TEST_CASE("credit is granted only for what was consumed") {
  Rig rig({}, 1);
  const std::uint64_t window = rig.budget.TakeCredit(0);
  CHECK(window == Approx(rig.budget.budget_bytes()).margin(1));
  CHECK(rig.budget.TakeCredit(0) == 0);
  rig.budget.OnConsumed(0, 100, rig.now);
  CHECK(rig.budget.TakeCredit(0) == 0);
  rig.budget.OnConsumed(0, window / 2, rig.now);
  CHECK(rig.budget.TakeCredit(0) == window / 2 + 100);
}

TEST_CASE("the budget goes to the busy channel, and a quiet one keeps a share") {
  Rig rig({});
  const auto budget = static_cast<double>(rig.Consume(10, 2));
  CHECK(rig.budget.TakeCredit(1) == Approx(budget / 8).margin(1));
}

TEST_CASE("the budget stops growing with the number of channels") {
  CHECK(Rig({}, 1000).budget.budget_bytes() == Rig({}, 32).budget.budget_bytes());
}

TEST_CASE("budgets are reserved in the pool, and returned") {
  Rig rig({}, 2, 2 * kMib);
  CHECK(rig.Consume(kMib, 2) <= kMib);
  const std::size_t available = rig.pool.available_bytes();
  CHECK(available + rig.budget.budget_bytes() == 2 * kMib);
  CHECK(InputBudget(rig.settings, 2, rig.pool, rig.now).budget_bytes() > 0);
  CHECK_THROWS_WITH(InputBudget(rig.settings, 32, rig.pool, rig.now),
                    Catch::Contains("taskmanager.memory.network.min"));
  CHECK(rig.pool.available_bytes() == available);
}

TEST_CASE("the buffer keys add up to a task's budget") {
  const Rig rig({{"taskmanager.network.memory.buffers-per-channel", "5"},
                 {"taskmanager.network.memory.floating-buffers-per-gate", "3"}});
  CHECK(rig.budget.budget_bytes() == (2 * 5 + 3) * 32 * kKib);
}

TEST_CASE("debloating reacts sooner with a shorter period, or with fewer samples") {
  const auto budget_after_a_drop = [](const std::string& period, const std::string& samples) {
    Settings settings = kDebloated;
    settings["taskmanager.network.memory.buffer-debloat.period"] = period;
    settings["taskmanager.network.memory.buffer-debloat.samples"] = samples;
    Rig rig(settings);
    rig.Consume(2000, 30);
    return rig.Consume(50, 1);
  };
  const std::size_t usual = budget_after_a_drop("200 ms", "20");
  CHECK(budget_after_a_drop("20 ms", "20") < usual / 4);
  CHECK(budget_after_a_drop("200 ms", "1") < usual / 4);
}

}  // namespace
}  // namespace weir::taskmanager
