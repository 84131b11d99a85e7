#pragma once

#include <condition_variable>
#include <mutex>

#include "api/time.h"

namespace weir::ha {

/// Tells sleeping threads to stop. Thread-safe.
class Latch {
 public:
  void Open() {
    const std::lock_guard lock(mutex_);
    open_ = true;
    opened_.notify_all();
  }

  /// Returns whether it is open, as soon as it is or after `patience`.
  bool Await(Duration patience) {
    std::unique_lock lock(mutex_);
    return opened_.wait_for(lock, patience, [this] { return open_; });
  }

 private:
  std::mutex mutex_;  // Guards open_.
  std::condition_variable opened_;
  bool open_ = false;
};

}  // namespace weir::ha
