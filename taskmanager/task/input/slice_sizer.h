#pragma once

#include <algorithm>
#include <cstddef>

#include "api/time.h"

namespace weir::taskmanager {

/// Learns how many rows an operator gets through in about a millisecond, and how much it emits for
/// them. It starts from one row, because the first may already be slow.
class SliceSizer {
 public:
  /// The rows for a slice that may emit `room_bytes`.
  std::size_t Limit(std::size_t room_bytes) const {
    const auto room = static_cast<double>(room_bytes);
    const double rows = rows_ * emitted_per_row_ <= room ? rows_ : room / emitted_per_row_;
    return static_cast<std::size_t>(std::max(rows, 1.0));
  }

  void Record(std::size_t rows, Duration elapsed, std::size_t emitted_bytes) {
    const auto count = static_cast<double>(std::max<std::size_t>(rows, 1));
    const double in_time = count * (kTarget / std::max<Micros>(elapsed, Duration(1)));
    // A slice that was short of rows says nothing about a longer one, nor, if quick, against it.
    const double grown = std::max(rows_, std::min(in_time, kGrowth * count));
    rows_ = std::clamp(elapsed > kTarget ? in_time : grown, 1.0, kMaxRows);
    const double emitted = static_cast<double>(emitted_bytes) / count;
    emitted_per_row_ = std::max(emitted, (emitted + emitted_per_row_) / 2);
  }

 private:
  using Micros = std::chrono::duration<double, std::micro>;
  static constexpr Micros kTarget{1000};
  static constexpr double kGrowth = 4;
  static constexpr double kMaxRows = 8192;

  double rows_ = 1;
  double emitted_per_row_ = 0;
};

}  // namespace weir::taskmanager
