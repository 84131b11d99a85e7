#include "jobmanager/job/restart_strategy.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "common/config/options/checkpoint_options.h"
#include "common/config/options/job_options.h"

namespace weir::jobmanager {
namespace {

using config::Configuration;

class FixedDelay final : public RestartStrategy {
 public:
  FixedDelay(std::int64_t attempts, Duration delay) : attempts_left_(attempts), delay_(delay) {}

  std::optional<Duration> OnFailure(Instant /*now*/) override {
    if (attempts_left_ <= 0) return std::nullopt;
    --attempts_left_;
    return delay_;
  }

 private:
  std::int64_t attempts_left_;
  Duration delay_;
};

class FailureRate final : public RestartStrategy {
 public:
  explicit FailureRate(const Configuration& from)
      : max_failures_(from.Get(config::kFailureRateMaxFailures)),
        interval_(from.Get(config::kFailureRateInterval)),
        delay_(from.Get(config::kFailureRateDelay)) {}

  std::optional<Duration> OnFailure(Instant now) override {
    while (!recent_.empty() && now - recent_.front() > interval_) recent_.pop_front();
    recent_.push_back(now);
    if (std::ssize(recent_) > max_failures_) return std::nullopt;
    return delay_;
  }

 private:
  std::int64_t max_failures_;
  Duration interval_;
  Duration delay_;
  std::deque<Instant> recent_;
};

class ExponentialDelay final : public RestartStrategy {
 public:
  ExponentialDelay(const Configuration& from, IdGenerator& random)
      : initial_(from.Get(config::kExponentialInitialBackoff)),
        max_(from.Get(config::kExponentialMaxBackoff)),
        reset_threshold_(from.Get(config::kExponentialResetThreshold)),
        multiplier_(from.Get(config::kExponentialMultiplier)),
        jitter_(from.Get(config::kExponentialJitter)),
        max_attempts_(from.Get(config::kExponentialAttempts)),
        random_(random) {}

  std::optional<Duration> OnFailure(Instant now) override {
    if (now - failed_at_ - delay_ >= reset_threshold_) attempts_ = 0;
    if (attempts_ >= max_attempts_) return std::nullopt;
    failed_at_ = now;
    delay_ = Backoff(attempts_++);
    return delay_;
  }

 private:
  Duration Backoff(std::int64_t earlier_attempts) {
    const auto longest = static_cast<double>(max_.count());
    const double growth = std::min(std::pow(multiplier_, earlier_attempts), longest);
    const double plain = std::min(static_cast<double>(initial_.count()) * growth, longest);
    const double draw = std::ldexp(static_cast<double>(random_.Next()), -63) - 1;  // -1 to 1.
    const double jittered = plain * (1 + jitter_ * draw);
    return jittered >= longest ? max_ : std::max(initial_, Duration(std::llround(jittered)));
  }

  Duration initial_;
  Duration max_;
  Duration reset_threshold_;
  double multiplier_;
  double jitter_;
  std::int64_t max_attempts_;
  IdGenerator& random_;

  std::int64_t attempts_ = 0;
  Instant failed_at_;
  Duration delay_{};
};

}  // namespace

std::unique_ptr<RestartStrategy> MakeRestartStrategy(const Configuration& configuration,
                                                     IdGenerator& random) {
  const bool checkpointed = configuration.Find(config::kCheckpointInterval).has_value();
  const std::string type = configuration.Find(config::kRestartStrategy)
                               .value_or(checkpointed ? "exponential-delay" : "none");
  if (type == "exponential-delay") return std::make_unique<ExponentialDelay>(configuration, random);
  if (type == "failure-rate") return std::make_unique<FailureRate>(configuration);
  const std::int64_t attempts = type == "none" ? 0 : configuration.Get(config::kFixedDelayAttempts);
  return std::make_unique<FixedDelay>(attempts, configuration.Get(config::kFixedDelayDelay));
}

}  // namespace weir::jobmanager
