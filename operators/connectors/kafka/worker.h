#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>

#include "api/error.h"
#include "api/operator.h"
#include "common/log.h"
#include "operators/connectors/kafka/client_settings.h"

namespace weir::operators::kafka {

/// Trouble that passes by itself, such as a broker that is away. The work is tried again.
class Outage : public Error {
 public:
  using Error::Error;
};

/// Unwinds a Worker's thread once its operator is gone.
struct Stopped {};

/// Workers wait for real brokers, so they keep real time whatever the task's Clock does.
inline Instant Now() { return std::chrono::steady_clock::now(); }

/// The thread that makes one subtask's blocking calls to Kafka, so that its task never does.
///
/// Ownership: shared by the operator and the thread, which may be inside a call that cannot be
/// interrupted and so outlive it. Threading: thread-safe, except as noted.
class Worker : public std::enable_shared_from_this<Worker> {
 public:
  Worker(ClientSettings settings, const Context& context);
  virtual ~Worker() = default;

  // For the operator.

  void Start(std::string thread_name);
  /// Waits a moment for the thread to close its connections.
  void Stop();
  /// Throws what ended the work, if anything has.
  void RethrowFailure() const {
    if (failed_.load(std::memory_order_acquire)) std::rethrow_exception(failure_);
  }
  /// Ends the current or next Pause.
  void Wake();

  // For the thread and its clients.

  const ClientSettings& settings() const { return settings_; }
  /// Throws Stopped after Stop.
  void Pause(Duration duration);
  /// A broker has answered.
  void NoteContact() { has_had_contact_ = true; }
  /// Ends the job if it has only just been submitted, since its descriptor is then at fault.
  /// Otherwise the restart strategy decides.
  [[noreturn]] void Refuse(const std::string& problem) const;
  bool is_first_attempt() const { return is_first_attempt_; }
  void Log(log::Level level, std::string text) const;
  /// Warns, but not more often than every few seconds.
  void Complain(std::string text);
  /// Remembers why a connection failed.
  void NoteConnectionError(std::string text);

 protected:
  /// Does some work, or pauses. Called again and again, after an Outage too.
  virtual void Step() = 0;
  /// Called after an Outage. Returns how much longer than usual to pause before the next Step.
  virtual Duration Recover() = 0;
  /// Called last, and only after Stop. It does not throw.
  virtual void Close() = 0;

 private:
  void Run();
  void Endure(const Outage& outage);

  const ClientSettings settings_;
  const log::About about_;
  const bool is_first_attempt_;
  const Instant created_ = Now();
  bool has_had_contact_ = false;  // The thread's own.

  std::exception_ptr failure_;  // Written once, before `failed_`.
  std::atomic<bool> failed_ = false;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable changed_;
  bool is_running_ = false;
  bool must_stop_ = false;
  bool must_wake_ = false;
  Instant next_complaint_ = Instant::min();
  std::string connection_error_;
};

}  // namespace weir::operators::kafka
