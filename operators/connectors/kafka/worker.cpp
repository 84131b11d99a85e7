#include "operators/connectors/kafka/worker.h"

#include <absl/strings/numbers.h>

#include <thread>
#include <utility>

#include "api/units.h"
#include "common/thread_executor.h"

namespace weir::operators::kafka {
namespace {

constexpr Duration kStopPatience = Millis(2000);
/// A refusal this soon after the submission is blamed on the descriptor.
constexpr Duration kProbation = Millis(60'000);
constexpr Duration kRetryPause = Millis(200);
constexpr Duration kComplaintInterval = Millis(10'000);

Millis FirstContactTimeout(const ClientSettings& settings) {
  std::int64_t millis = 30'000;
  const std::string given(settings.Get("socket.connection.setup.timeout.ms", ""));
  if (std::int64_t parsed = 0; absl::SimpleAtoi(given, &parsed)) millis = parsed;
  return Millis(millis);
}

}  // namespace

Worker::Worker(ClientSettings settings, const Context& context)
    : settings_(std::move(settings)),
      about_{context.job_id(),
             fmt::format("{} ({}/{})", context.operator_id(), context.subtask().index + 1,
                         context.subtask().parallelism)},
      is_first_attempt_(context.attempt() == 0) {}

void Worker::Start(std::string thread_name) {
  const std::lock_guard lock(mutex_);
  std::thread([self = shared_from_this(), name = std::move(thread_name)] {
    NameThisThread(name);
    self->Run();
  }).detach();
  is_running_ = true;
}

void Worker::Stop() {
  std::unique_lock lock(mutex_);
  must_stop_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, kStopPatience, [this] { return !is_running_; });
}

void Worker::Wake() {
  const std::lock_guard lock(mutex_);
  must_wake_ = true;
  changed_.notify_all();
}

void Worker::Pause(Duration duration) {
  std::unique_lock lock(mutex_);
  if (duration > Duration::zero()) {
    changed_.wait_for(lock, duration, [this] { return must_stop_ || must_wake_; });
    must_wake_ = false;
  }
  if (must_stop_) throw Stopped();
}

void Worker::Run() {
  try {
    for (;;) {
      try {
        Step();
      } catch (const Outage& outage) {
        Endure(outage);
      }
    }
  } catch (...) {
    failure_ = std::current_exception();
  }
  std::unique_lock lock(mutex_);
  failed_.store(!must_stop_, std::memory_order_release);
  changed_.wait(lock, [this] { return must_stop_; });
  lock.unlock();
  Close();
  lock.lock();
  is_running_ = false;
  changed_.notify_all();
}

void Worker::Endure(const Outage& outage) {
  Pause({});
  if (const Millis timeout = FirstContactTimeout(settings_);
      is_first_attempt_ && !has_had_contact_ && Now() - created_ > timeout) {
    const std::lock_guard lock(mutex_);
    Refuse(fmt::format("no broker at {} answered within {}: {}", settings_.servers,
                       FormatDuration(timeout),
                       connection_error_.empty() ? outage.what() : connection_error_));
  }
  Complain(fmt::format("{}; trying again", outage.what()));
  const Duration pause = kRetryPause + Recover();
  std::unique_lock lock(mutex_);
  if (changed_.wait_for(lock, pause, [this] { return must_stop_; })) throw Stopped();
}

void Worker::Refuse(const std::string& problem) const {
  if (is_first_attempt_ && (!has_had_contact_ || Now() - created_ < kProbation)) {
    throw PermanentError(settings_.Redact(problem));
  }
  throw Error(settings_.Redact(problem));
}

void Worker::Log(log::Level level, std::string text) const {
  about_.Write(level, settings_.Redact(std::move(text)));
}

void Worker::Complain(std::string text) {
  bool is_due = false;
  {
    const std::lock_guard lock(mutex_);
    is_due = Now() >= next_complaint_;
    if (is_due) next_complaint_ = Now() + kComplaintInterval;
  }
  Log(is_due ? log::Level::kWarn : log::Level::kDebug, std::move(text));
}

void Worker::NoteConnectionError(std::string text) {
  const std::lock_guard lock(mutex_);
  connection_error_ = std::move(text);
}

}  // namespace weir::operators::kafka
