#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <random>
#include <string>

#include "api/time.h"
#include "common/executor.h"
#include "tests/simulation/coverage.h"

namespace weir::simulation {

using Micros = std::chrono::microseconds;

/// Draws without the standard distributions, whose results differ between libraries.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t Next() { return engine_(); }
  /// Inclusive, here and below.
  int Between(int low, int high) { return low + static_cast<int>(Next() % (high - low + 1)); }
  Duration Between(Duration low, Duration high) {
    return low + Duration(Next() % ((high - low).count() + 1));
  }
  /// Never if `n` is 0.
  bool OneIn(int n) { return n > 0 && Next() % n == 0; }
  std::size_t Below(std::size_t size) { return Next() % size; }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

/// Time, chance and the verdict of one run.
///
/// An event stands for a stretch of one thread's work. Sleeping moves only that thread's time, so
/// the next event may begin before this one has ended.
class World final : public Clock {
 public:
  World(std::uint64_t seed, Coverage& coverage);

  Instant Now() const override { return now_; }
  Timestamp WallTime() const override;
  void Sleep(Duration duration) override { now_ += duration; }

  void At(Instant when, std::function<void()> event);
  void After(Duration delay, std::function<void()> event) { At(now_ + delay, std::move(event)); }
  /// Runs the next event. There is one.
  void Step();
  /// Destroys the waiting events, and ignores later ones.
  void End();

  /// Up to `usual`, and while faults last now and then far longer.
  Duration Latency(Duration usual);
  /// True one time in `n` while faults last.
  bool Strikes(int n) { return !calm && random.OneIn(n); }

  /// Records a broken invariant. It does not throw, because the product would catch that.
  void Fail(std::string violation);
  const std::string& violation() const { return violation_; }
  void Note(Path path) { coverage_.Note(path); }

  /// Equal digests mean equal runs.
  void Digest(std::uint64_t value) { digest_ = (digest_ ^ value) * 0x100000001b3; }
  std::uint64_t digest() const { return digest_; }

  Random random;
  /// No more faults are injected.
  bool calm = false;

 private:
  Coverage& coverage_;
  int stall_odds_;
  Instant now_{std::chrono::hours(1)};
  std::multimap<Instant, std::function<void()>> events_;
  bool ended_ = false;
  std::string violation_;
  std::uint64_t digest_ = 0;
};

/// A thread or one direction of a connection: work runs in order, each piece after a random delay.
/// Copies share one queue, and posted work still runs after they are destroyed.
class Strand final : public Executor {
 public:
  Strand(World& world, Duration usual_latency);

  void Post(std::function<void()> work) override;
  void PostAfter(Duration delay, std::function<void()> work) override;
  /// What waits is lost, and so is all that is posted later.
  void Cut() { queue_->cut = true; }
  /// Nothing runs before `end`.
  void PauseUntil(Instant end) { queue_->paused_until = std::max(queue_->paused_until, end); }
  bool is_cut() const { return queue_->cut; }

 private:
  struct Queue : std::enable_shared_from_this<Queue> {
    Queue(World& in, Duration latency) : world(in), usual_latency(latency) {}
    void Push(std::function<void()> work);
    void Schedule();
    void RunFront();

    World& world;
    Duration usual_latency;
    std::deque<std::pair<Instant, std::function<void()>>> waiting;
    Instant busy_until;
    Instant paused_until;
    bool cut = false;
  };

  std::shared_ptr<Queue> queue_;  // Shared with its events.
};

}  // namespace weir::simulation
