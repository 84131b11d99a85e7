#pragma once

#include <algorithm>
#include <cstddef>

#include "api/time.h"

namespace weir::operators {

/// A token bucket so shallow that time lost to backpressure is not made up for.
class RateLimiter {
 public:
  explicit RateLimiter(Instant now) : refilled_(now) {}

  void SetRate(double rows_per_second) { rate_ = rows_per_second; }

  /// When a batch is due: one row at low rates, a few milliseconds' rows at high ones.
  Instant ReadyAt() const {
    if (credit_ >= batch_rows()) return refilled_;
    const Seconds wait(std::min((batch_rows() - credit_) / rate_, kLongestWaitSeconds));
    return refilled_ + std::chrono::ceil<Duration>(wait);
  }

  /// How many of `wanted` rows may go now.
  std::size_t Allow(std::size_t wanted, Instant now) {
    const double earned = Seconds(now - refilled_).count() * rate_;
    credit_ = std::min(credit_ + earned, batch_rows() + rate_ * kSlackSeconds);
    refilled_ = now;
    const double rows = std::max(credit_ + kRoundingError, 0.0);
    return rows < static_cast<double>(wanted) ? static_cast<std::size_t>(rows) : wanted;
  }

  void Spend(std::size_t rows) { credit_ -= static_cast<double>(rows); }

 private:
  using Seconds = std::chrono::duration<double>;
  static constexpr double kBatchSeconds = 0.002;
  /// How late a wake-up may be without lowering the rate.
  static constexpr double kSlackSeconds = 0.02;
  static constexpr double kLongestWaitSeconds = 3600;
  static constexpr double kRoundingError = 1e-6;

  double batch_rows() const { return std::max(1.0, rate_ * kBatchSeconds); }

  double rate_ = 1;
  double credit_ = 1;
  Instant refilled_;
};

}  // namespace weir::operators
