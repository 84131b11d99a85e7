#pragma once

#include <algorithm>
#include <exception>
#include <functional>
#include <memory>
#include <set>
#include <string>

#include "api/error.h"
#include "jobmanager/environment.h"

namespace weir::jobmanager {

/// `delay` after `start`, or kNever if that is beyond the clock's range.
Instant After(Instant start, Duration delay);

/// The message of a std::exception.
std::string Describe(const std::exception_ptr& error);

/// A request cannot be answered now, and may have taken effect. It is safe to repeat.
class Unavailable : public Error {
 public:
  using Error::Error;
};

/// The pauses between tries of something that cannot be given up.
class Backoff {
 public:
  Duration Next() { return pause_ = std::clamp<Duration>(2 * pause_, Millis(10), Millis(1000)); }

 private:
  Duration pause_{};
};

/// Runs blocking work off the event loop and reports back on it, unless this is gone by then.
class Offloader {
 public:
  enum class Order { kAsGiven, kAny };

  Offloader(Executor& loop, Executor& worker, Order order = Order::kAsGiven);
  Offloader(const Offloader&) = delete;
  Offloader& operator=(const Offloader&) = delete;

  /// `work` may outlive the caller, so it owns what it uses. `done` gets what it threw, if it did.
  void Run(std::function<void()> work, std::function<void(std::exception_ptr)> done);

 private:
  class Lane;

  Executor& loop_;
  Executor& worker_;
  std::shared_ptr<Lane> lane_;  // Null for kAny. Shared with its work.
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

/// Calls its owner back on the event loop, unless this is gone by then.
class Alarm {
 public:
  Alarm(const Environment& environment, std::function<void()> ring)
      : clock_(environment.clock), loop_(environment.loop), ring_(std::move(ring)) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  /// Rings at `when` or earlier, so the owner checks the time and sets it again. That keeps the
  /// number of timers small, although an Executor cannot cancel one.
  void Set(Instant when);

 private:
  Clock& clock_;
  Executor& loop_;
  std::function<void()> ring_;
  /// Shared with the timers, which learn from it that the alarm is gone.
  std::shared_ptr<std::set<Instant>> armed_ = std::make_shared<std::set<Instant>>();
};

}  // namespace weir::jobmanager
