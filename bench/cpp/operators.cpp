#include <chrono>
#include <string>

#include "api/library.h"

namespace {

struct RunningSum : weir::ProcessFunction {
  using ProcessFunction::ProcessFunction;

  Input<std::int64_t> key{this, "k"};
  Input<std::int64_t> amount{this, "amount"};
  Value<std::int64_t> total{this, "total"};
  Output<std::int64_t, std::int64_t, std::int64_t> out{this};

  void Process() override {
    const std::int64_t sum = total.Get().value_or(0) + *amount;
    total.Set(sum);
    out.Emit(*key, *amount, sum);
  }
};

/// On a clock that the machine's processes share.
std::int64_t Micros() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

struct Stamp : weir::ProcessFunction {
  using ProcessFunction::ProcessFunction;

  Input<std::int64_t> id{this, "id"};
  Output<std::int64_t, std::int64_t> out{this};

  void Process() override { out.Emit(*id, Micros()); }
};

/// Counts each row in an accumulator that is named for its age, rounded up to 20 microseconds.
struct Stopwatch : weir::ProcessFunction {
  using ProcessFunction::ProcessFunction;

  Input<std::int64_t> stamp{this, "micros"};
  Output<std::int64_t> out{this};

  void Process() override {
    const std::int64_t age = Micros() - *stamp;
    context().Accumulator(std::to_string((age / 20 + 1) * 20)).Add(1);
    out.Emit(age);
  }
};

}  // namespace

WEIR_LIBRARY(library) {
  library.Add<RunningSum>("running-sum");
  library.Add<Stamp>("stamp");
  library.Add<Stopwatch>("stopwatch");
}
