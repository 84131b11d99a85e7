#include "taskmanager/task/checkpoint/changelog.h"

#include <algorithm>

#include "common/config/options/changelog_options.h"
#include "common/job_graph.h"
#include "state/changelog/changelog_backend.h"

namespace weir::taskmanager {

TaskChangelog::TaskChangelog(const TaskEnvironment& environment, const MakeExecutor& make_executor)
    : environment_(environment) {
  const auto is_logged = [&](std::uint32_t index) {
    return !KeyedStatesOf(environment.graph().operators(static_cast<int>(index))).empty();
  };
  if (!environment.deployment->message.has_changelog() ||
      std::ranges::none_of(environment.vertex().operators(), is_logged)) {
    return;
  }
  uploads_ = std::make_shared<state::UploadStatistics>();
  workers_.emplace(environment.deployment->configuration.Get(config::kChangelogUploadThreads),
                   make_executor);
}

std::unique_ptr<state::KeyedBackend> TaskChangelog::Wrap(
    std::unique_ptr<state::KeyedBackend> backend, const proto::OperatorNode& node,
    OperatorMetrics& metrics) {
  std::vector<StateSpec> specs = KeyedStatesOf(node);
  if (!workers_ || specs.empty()) return backend;
  const Services& services = environment_.services;
  const proto::Deploy& deploy = environment_.deployment->message;
  auto logged = std::make_unique<state::ChangelogBackend>(
      std::move(backend),
      state::ChangelogSetup{
          .specs = std::move(specs),
          .subtask = environment_.subtask(),
          .tuning = state::ChangelogTuning(environment_.deployment->configuration),
          .materialization_directory = deploy.changelog().materializations(),
          .log_directory = deploy.changelog().log(),
          .attempt = deploy.attempt(),
          .files = services.files,
          .clock = services.clock,
          .ids = services.ids,
          .workers = *workers_,
          .working_files = environment_.MakeWorkingFiles(deploy.changelog().log()),
          .uploads = uploads_,
          .metric = [&](std::string_view name) -> Counter& { return metrics.metrics.Get(name); }});
  backends_.push_back(logged.get());
  return logged;
}

bool TaskChangelog::IsFull() const {
  return std::ranges::any_of(backends_, &state::ChangelogBackend::is_log_full);
}

void TaskChangelog::Stop() {
  if (workers_) workers_->Stop();
}

void TaskChangelog::Drain(std::function<void()> done) {
  workers_ ? workers_->Drain(std::move(done)) : done();
}

}  // namespace weir::taskmanager
