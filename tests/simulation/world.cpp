#include "tests/simulation/world.h"

#include <algorithm>

#include "api/error.h"

namespace weir::simulation {

World::World(std::uint64_t seed, Coverage& coverage)
    : random(seed), coverage_(coverage), stall_odds_(random.Pick({0, 20, 100, 500})) {}

Timestamp World::WallTime() const {
  return std::chrono::duration_cast<Millis>(now_.time_since_epoch()).count();
}

void World::At(Instant when, std::function<void()> event) {
  if (!ended_) events_.emplace(std::max(when, now_), std::move(event));
}

void World::Step() {
  WEIR_CHECK(!events_.empty());
  const auto event = events_.extract(events_.begin());
  now_ = event.key();
  Digest(now_.time_since_epoch().count());
  event.mapped()();
}

void World::End() {
  ended_ = true;
  events_.clear();
}

Duration World::Latency(Duration usual) {
  return random.Between(usual / 8, Strikes(stall_odds_) ? Millis(20) : usual);
}

void World::Fail(std::string violation) {
  if (violation_.empty() && !ended_) violation_ = std::move(violation);
}

Strand::Strand(World& world, Duration usual_latency)
    : queue_(std::make_shared<Queue>(world, usual_latency)) {}

void Strand::Post(std::function<void()> work) { queue_->Push(std::move(work)); }

void Strand::PostAfter(Duration delay, std::function<void()> work) {
  queue_->world.After(delay, [queue = queue_, later = std::move(work)]() mutable {
    queue->Push(std::move(later));
  });
}

void Strand::Queue::Push(std::function<void()> work) {
  if (cut) return;
  waiting.emplace_back(world.Now() + world.Latency(usual_latency), std::move(work));
  if (waiting.size() == 1) Schedule();
}

void Strand::Queue::Schedule() {
  world.At(std::max({waiting.front().first, busy_until, paused_until}),
           [queue = shared_from_this()] { queue->RunFront(); });
}

void Strand::Queue::RunFront() {
  if (cut) return;
  if (world.Now() < paused_until) return Schedule();
  waiting.front().second();
  waiting.pop_front();
  busy_until = world.Now();
  if (!waiting.empty()) Schedule();
}

}  // namespace weir::simulation
