#pragma once

#include <mutex>
#include <set>

#include "api/error.h"
#include "common/system_clock.h"
#include "common/thread_executor.h"
#include "state/changelog/changelog_backend.h"
#include "tests/support/watched_files.h"

namespace weir::testing {

/// What a task and its JobManager offer a changelog. It outlives the backends and their snapshots.
class ChangelogHost {
 public:
  /// `backend` under a changelog, if `configuration` asks for one.
  std::unique_ptr<state::KeyedBackend> Wrap(std::unique_ptr<state::KeyedBackend> backend,
                                            const std::vector<StateSpec>& specs, Subtask subtask,
                                            const config::Configuration& configuration,
                                            const std::string& job_directory) {
    const auto& entries = configuration.entries();
    if (!entries.contains("state.changelog.enabled")) return backend;
    const bool in_memory = entries.contains("state.changelog.storage") &&
                           entries.at("state.changelog.storage") == "memory";
    const auto tell = [this](const std::string& path, bool release) {
      const std::lock_guard lock(mutex_);
      release ? void(held_.extract(path)) : void(held_.insert(path));
    };
    return std::make_unique<state::ChangelogBackend>(
        std::move(backend),
        state::ChangelogSetup{
            specs, subtask, state::ChangelogTuning(configuration), job_directory + "/taskowned",
            in_memory ? "" : job_directory + "/dstl", attempts_++, files_, SystemClock(), ids_,
            workers_, std::make_shared<state::WorkingFiles>(files_, ids_, "", 0, tell), uploads,
            [this](std::string_view name) -> Counter& { return Metric(name); }});
  }

  /// From now on, work for the background waits for RunBackground.
  void HoldBackground() { is_holding_ = true; }
  void RunBackground() {
    for (const auto& work : std::exchange(waiting_, {})) work();
  }
  /// Waits for the work that is not held back.
  void Settle() {
    for (Worker* worker : threads_) worker->Settle();
  }
  /// No file can be made whose path has `part` in it. Empty for none.
  void Refuse(std::string part) { files_.refused_part = std::move(part); }
  int writes() const { return files_.writes; }

  /// The files that the JobManager was asked to keep.
  std::set<std::string> held() {
    const std::lock_guard lock(mutex_);
    return {held_.begin(), held_.end()};
  }
  /// By the part of its name after the dot.
  Counter& Metric(std::string_view name) {
    return metrics_[std::string(name.substr(name.find('.') + 1))];
  }

  std::shared_ptr<state::UploadStatistics> uploads = std::make_shared<state::UploadStatistics>();

 private:
  struct Worker final : Executor {
    explicit Worker(ChangelogHost& of) : host(of) { host.threads_.push_back(this); }
    void Post(std::function<void()> work) override {
      host.is_holding_ ? host.waiting_.push_back(std::move(work)) : thread->Post(std::move(work));
    }
    void PostAfter(Duration, std::function<void()>) override { WEIR_CHECK(false); }
    void Settle() { thread = std::make_unique<ThreadExecutor>("changelog"); }

    ChangelogHost& host;
    std::unique_ptr<ThreadExecutor> thread = std::make_unique<ThreadExecutor>("changelog");
  };

  WatchedFiles files_;
  IdGenerator ids_{2};
  std::uint32_t attempts_ = 0;
  std::map<std::string, Counter> metrics_;
  std::mutex mutex_;  // Guards held_.
  std::multiset<std::string> held_;
  bool is_holding_ = false;
  std::vector<std::function<void()>> waiting_;
  std::vector<Worker*> threads_;
  state::ChangelogWorkers workers_{2, [this] { return std::make_unique<Worker>(*this); }};
};

}  // namespace weir::testing
