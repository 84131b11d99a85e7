#pragma once

#include <algorithm>
#include <thread>

#include "api/time.h"

namespace weir::client {

/// Paces a polling loop: short waits end promptly, and long ones cost little.
class Poller {
 public:
  Duration Elapsed() const { return std::chrono::steady_clock::now() - start_; }

  void Pause() const {
    std::this_thread::sleep_for(std::clamp<Duration>(Elapsed() / 10, Millis(2), Millis(100)));
  }

 private:
  Instant start_ = std::chrono::steady_clock::now();
};

}  // namespace weir::client
