#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "common/executor.h"

namespace weir::jobmanager {

/// Runs pieces of blocking work side by side, so that one which hangs holds up no other. It starts
/// a thread when all that it has are busy, and keeps only one for long without work. Thread-safe.
class WorkerPool final : public Executor {
 public:
  explicit WorkerPool(std::string thread_name) : thread_name_(std::move(thread_name)) {}
  /// Finishes the work that is due, and what that posts.
  ~WorkerPool() override;

  void Post(std::function<void()> work) override { PostAfter({}, std::move(work)); }
  void PostAfter(Duration delay, std::function<void()> work) override;

 private:
  static constexpr std::size_t kMaxThreads = 64;
  static constexpr std::chrono::seconds kIdleLife{2};

  void Run(std::list<std::thread>::iterator self);

  const std::string thread_name_;
  std::mutex mutex_;  // Guards what follows.
  std::condition_variable changed_;
  std::multimap<Instant, std::function<void()>> queue_;
  std::list<std::thread> threads_;
  std::thread retired_;  // The last that ended. The next to end joins it.
  std::size_t busy_ = 0;
  bool stopping_ = false;
};

}  // namespace weir::jobmanager
