#include "jobmanager/deferred.h"

#include <algorithm>
#include <deque>
#include <mutex>

namespace weir::jobmanager {

Instant After(Instant start, Duration delay) {
  return delay.count() >= kNever.time_since_epoch().count() - start.time_since_epoch().count()
             ? kNever
             : start + delay;
}

std::string Describe(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    return exception.what();
  }
}

/// Gives the worker one piece at a time. Thread-safe.
class Offloader::Lane : public std::enable_shared_from_this<Lane> {
 public:
  explicit Lane(Executor& worker) : worker_(worker) {}

  void Post(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(work));
    if (waiting_.size() == 1) PostFront();
  }

 private:
  // With mutex_ held.
  void PostFront() {
    worker_.Post([self = shared_from_this(), work = std::move(waiting_.front())] {
      work();
      const std::lock_guard lock(self->mutex_);
      self->waiting_.pop_front();
      if (!self->waiting_.empty()) self->PostFront();
    });
  }

  Executor& worker_;
  std::mutex mutex_;                           // Guards waiting_.
  std::deque<std::function<void()>> waiting_;  // Its front stands for what the worker has.
};

Offloader::Offloader(Executor& loop, Executor& worker, Order order)
    : loop_(loop),
      worker_(worker),
      lane_(order == Order::kAsGiven ? std::make_shared<Lane>(worker) : nullptr) {}

void Offloader::Run(std::function<void()> work, std::function<void(std::exception_ptr)> done) {
  auto piece = [&loop = loop_, alive = std::weak_ptr(alive_), work = std::move(work),
                done = std::move(done)]() mutable {
    std::exception_ptr error;
    try {
      work();
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    loop.Post([alive, error = std::move(error), done = std::move(done)] {
      if (!alive.expired()) done(error);
    });
  };
  lane_ ? lane_->Post(std::move(piece)) : worker_.Post(std::move(piece));
}

void Alarm::Set(Instant when) {
  if (when == kNever || (!armed_->empty() && *armed_->begin() <= when)) return;
  armed_->insert(when);
  const Duration delay = std::max(when - clock_.Now(), Duration::zero());
  loop_.PostAfter(delay, [this, when, alive = std::weak_ptr(armed_)] {
    if (alive.expired()) return;
    armed_->erase(when);
    ring_();
  });
}

}  // namespace weir::jobmanager
