#include "taskmanager/task_manager.h"

#include <fmt/core.h>

#include <set>

#include "api/units.h"
#include "common/config/keys.h"
#include "common/config/options/daemon_options.h"
#include "common/log.h"
#include "taskmanager/task/task.h"

namespace weir::taskmanager {
namespace {

constexpr Duration kReportInterval = Millis(250);

}  // namespace

TaskManager::TaskManager(config::Configuration configuration, proto::Register registration,
                         Dependencies dependencies)
    : configuration_(std::move(configuration)),
      registration_(std::move(registration)),
      dependencies_(std::move(dependencies)),
      services_(dependencies_.services),
      network_memory_(registration_.network_memory_bytes()) {}

TaskManager::~TaskManager() = default;

void TaskManager::OnConnected() {
  proto::FromTaskManager message;
  *message.mutable_registration() = registration_;
  services_.control.Send(std::move(message));
  unanswered_since_ = services_.clock.Now();
  ScheduleHeartbeat();
}

void TaskManager::OnMessage(proto::ToTaskManager message) {
  unanswered_since_.reset();
  const AttemptId attempt{message.attempt_id()};
  if (message.has_registered()) {
    const std::string& refusal = message.registered().refusal();
    if (!refusal.empty()) return dependencies_.runner.Die("the JobManager refused: " + refusal);
    is_registered_ = true;
    log::Info("registered as {} with {} slots", registration_.taskmanager_id(),
              registration_.slots());
  } else if (message.has_deploy()) {
    Deploy(attempt, std::move(*message.mutable_deploy()));
  } else if (message.has_cancel()) {
    Cancel(attempt);
  } else if (!message.has_heartbeat_reply()) {
    dependencies_.router.PostToAll(
        attempt, std::make_shared<const proto::ToTaskManager>(std::move(message)));
  }
}

void TaskManager::OnDisconnected() {
  is_registered_ = false;
  ++heartbeat_schedule_;
  std::set<AttemptId> attempts;
  for (const auto& [address, task] : tasks_) attempts.insert(address.attempt);
  for (const AttemptId attempt : attempts) Cancel(attempt);
}

void TaskManager::WhenIdle(std::function<void()> callback) {
  if (tasks_.empty()) return callback();
  when_idle_ = std::move(callback);
}

std::shared_ptr<Deployment> TaskManager::Prepare(AttemptId attempt, proto::Deploy deploy) {
  config::Configuration configuration = configuration_;
  for (const auto& [key, value] : deploy.graph().config()) {
    // A job inherits the JobManager's own, such as directories that only its machine has.
    if (config::Classify(key) != config::KeyKind::kDaemon) configuration.Set(key, value);
  }
  auto deployment = std::make_shared<Deployment>(attempt, std::move(deploy), configuration);

  Router& router = dependencies_.router;
  std::map<std::string, Link*> links = {{registration_.taskmanager_id(), &router}};
  for (const proto::Slot& slot : deployment->message.slots()) {
    Link*& link = links[slot.taskmanager_id()];
    if (link == nullptr && !slot.taskmanager_id().empty()) {
      const auto on_broken = [&router, attempt, peer = slot.taskmanager_id()](const auto& cause) {
        router.PostToAll(attempt,
                         Failure{fmt::format("lost the connection to {}: {}", peer, cause)});
      };
      const Endpoint endpoint{slot.data_host(), static_cast<std::uint16_t>(slot.data_port())};
      deployment->owned_links.push_back(dependencies_.transport.Connect(endpoint, on_broken));
      link = deployment->owned_links.back().get();
    }
    deployment->links.push_back(link);
  }
  return deployment;
}

void TaskManager::Deploy(AttemptId attempt, proto::Deploy deploy) {
  // The mailboxes come first, so that they hear of a link that breaks at once.
  std::map<TaskAddress, std::shared_ptr<Mailbox>> mailboxes;
  for (const std::uint32_t vertex : deploy.vertices()) {
    for (std::uint32_t i = 0; i < deploy.graph().vertices()[vertex].parallelism(); ++i) {
      if (deploy.slots(static_cast<int>(i)).taskmanager_id() != registration_.taskmanager_id()) {
        continue;
      }
      const TaskAddress address{attempt, vertex, i};
      dependencies_.router.Add(address, mailboxes[address] = std::make_shared<Mailbox>());
    }
  }
  log::About{deploy.job_id()}.Info("starting {} tasks of attempt {}", mailboxes.size(),
                                   deploy.attempt());
  const std::shared_ptr<const Deployment> deployment = Prepare(attempt, std::move(deploy));
  for (const auto& [address, mailbox] : mailboxes) {
    auto& task = tasks_[address] =
        std::make_unique<Task>(TaskEnvironment{services_, network_memory_, deployment, address},
                               mailbox, [this] { return dependencies_.runner.MakeIoExecutor(); });
    dependencies_.runner.Run(
        *task, [this, done = address] { dependencies_.loop.Post([this, done] { Forget(done); }); });
  }
  Heartbeat();
}

void TaskManager::Cancel(AttemptId attempt) {
  auto cancel = std::make_shared<proto::ToTaskManager>();
  cancel->mutable_cancel();
  dependencies_.router.PostToAll(attempt, Command(std::move(cancel)));

  const Duration timeout = configuration_.Get(config::kTaskCancellationTimeout);
  if (timeout == Duration::zero()) return;
  dependencies_.loop.PostAfter(timeout, [this, attempt, timeout] {
    const auto stuck = tasks_.lower_bound({attempt});
    if (stuck == tasks_.end() || stuck->first.attempt != attempt) return;
    dependencies_.runner.Die(fmt::format("task {} has not stopped {} after its cancellation",
                                         stuck->second->Name(), FormatDuration(timeout)));
  });
}

void TaskManager::Forget(TaskAddress address) {
  dependencies_.router.Remove(address);
  tasks_.erase(address);
  if (tasks_.empty() && when_idle_) std::exchange(when_idle_, nullptr)();
}

void TaskManager::ScheduleHeartbeat() {
  Duration interval = configuration_.Get(config::kHeartbeatInterval);
  if (!tasks_.empty()) interval = std::min(interval, kReportInterval);
  dependencies_.loop.PostAfter(interval, [this, schedule = ++heartbeat_schedule_] {
    if (schedule == heartbeat_schedule_) Heartbeat();
  });
}

void TaskManager::Heartbeat() {
  const Instant now = services_.clock.Now();
  const Duration timeout = configuration_.Get(config::kHeartbeatTimeout);
  unanswered_since_ = unanswered_since_.value_or(now);
  if (now - *unanswered_since_ >= timeout) {
    log::Warn("the JobManager has not answered for {}", FormatDuration(timeout));
    return services_.control.Reconnect();
  }
  proto::FromTaskManager message;
  proto::Heartbeat& heartbeat = *message.mutable_heartbeat();
  for (const auto& [address, task] : tasks_) *heartbeat.add_tasks() = task->Report();
  services_.control.Send(std::move(message));
  ScheduleHeartbeat();
}

}  // namespace weir::taskmanager
