#include "operators/expression/limits.h"

#include <fmt/core.h>

#include <utility>

namespace weir::expression {
namespace {

constexpr std::size_t kMaxCompiledBytes = std::size_t{32} << 20;

thread_local CompileBudget* current_budget = nullptr;

}  // namespace

void ThrowTextTooLong(std::string_view context) {
  throw PermanentError(
      fmt::format("{}a text would exceed the limit of {} MiB", context, kMaxTextBytes >> 20));
}

TooMuchAtOnce::TooMuchAtOnce(std::string_view context)
    : PermanentError(fmt::format("{}what is computed for one row exceeds the limit of {} MiB",
                                 context, kMaxComputedBytes >> 20)) {}

CompileBudget::CompileBudget() : outer_(std::exchange(current_budget, this)) {}

CompileBudget::~CompileBudget() { current_budget = outer_; }

void CompileBudget::Charge(std::size_t bytes) {
  if (current_budget == nullptr) return;
  current_budget->used_bytes_ += bytes;
  if (current_budget->used_bytes_ <= kMaxCompiledBytes) return;
  throw UsageError(fmt::format("a job's regular expressions and constants take at most {} MiB",
                               kMaxCompiledBytes >> 20));
}

}  // namespace weir::expression
