#pragma once

#include <cstddef>
#include <string_view>

#include "api/error.h"

// What keeps a short descriptor from making something huge (docs/limits.md).
namespace weir::expression {

inline constexpr std::size_t kMaxExpressionBytes = std::size_t{256} << 10;
inline constexpr std::size_t kMaxRegexBytes = std::size_t{32} << 10;
/// The longest text that a function or an aggregate makes.
inline constexpr std::size_t kMaxTextBytes = std::size_t{64} << 20;
/// The most that is computed at once, and so for one row.
inline constexpr std::size_t kMaxComputedBytes = std::size_t{256} << 20;

/// Throws PermanentError for a text of over kMaxTextBytes, after `context`.
[[noreturn]] void ThrowTextTooLong(std::string_view context = "");

/// Some rows need over kMaxComputedBytes. Fewer at a time may not.
class TooMuchAtOnce : public PermanentError {
 public:
  explicit TooMuchAtOnce(std::string_view context = "");
};

/// While it lives, the expressions that its thread compiles share one allowance of memory for
/// their regular expressions and computed constants, which can be far larger than their text.
class CompileBudget {
 public:
  CompileBudget();
  CompileBudget(const CompileBudget&) = delete;
  CompileBudget& operator=(const CompileBudget&) = delete;
  ~CompileBudget();

  /// Throws UsageError if this thread has a budget, and it is spent.
  static void Charge(std::size_t bytes);

 private:
  CompileBudget* outer_;
  std::size_t used_bytes_ = 0;
};

}  // namespace weir::expression
