#pragma once

#include <functional>
#include <map>
#include <memory>

#include "taskmanager/network/transport.h"
#include "taskmanager/router.h"
#include "taskmanager/task/environment.h"

namespace weir::taskmanager {

class Task;

/// Gives tasks their threads, or in a simulation their turns.
class TaskRunner {
 public:
  virtual ~TaskRunner() = default;
  /// An executor for one task's blocking work.
  virtual std::unique_ptr<Executor> MakeIoExecutor() = 0;
  /// Steps `task` until it is done, then calls `on_done`, on any thread, and leaves it alone.
  virtual void Run(Task& task, std::function<void()> on_done) = 0;
  /// Ends the process, because a task cannot be stopped in any other way.
  virtual void Die(const std::string& reason) = 0;
};

/// Registers with the JobManager, keeps the heartbeat, and runs the tasks that it is given.
///
/// Ownership: outlives its tasks, and all work posted to `loop`.
/// Threading: `loop` only. It has no threads or sockets of its own.
class TaskManager {
 public:
  struct Dependencies {
    Services services;
    Executor& loop;
    Transport& transport;
    Router& router;
    TaskRunner& runner;
  };

  TaskManager(config::Configuration configuration, proto::Register registration,
              Dependencies dependencies);
  TaskManager(const TaskManager&) = delete;
  TaskManager& operator=(const TaskManager&) = delete;
  ~TaskManager();

  void OnConnected();
  void OnMessage(proto::ToTaskManager message);
  /// The JobManager now counts all tasks here as failed, so they are cancelled.
  void OnDisconnected();
  /// Calls `callback` once there are no tasks.
  void WhenIdle(std::function<void()> callback);

  const config::Configuration& configuration() const { return configuration_; }
  const proto::Register& registration() const { return registration_; }
  bool is_registered() const { return is_registered_; }
  const MemoryPool& network_memory() const { return network_memory_; }
  const std::map<TaskAddress, std::unique_ptr<Task>>& tasks() const { return tasks_; }

 private:
  std::shared_ptr<Deployment> Prepare(AttemptId attempt, proto::Deploy deploy);
  void Deploy(AttemptId attempt, proto::Deploy deploy);
  void Cancel(AttemptId attempt);
  void Forget(TaskAddress address);
  void ScheduleHeartbeat();
  void Heartbeat();

  config::Configuration configuration_;
  proto::Register registration_;
  Dependencies dependencies_;
  const Services& services_;
  MemoryPool network_memory_;
  std::map<TaskAddress, std::unique_ptr<Task>> tasks_;
  std::function<void()> when_idle_;
  bool is_registered_ = false;

  std::uint64_t heartbeat_schedule_ = 0;  // Outdates the heartbeats scheduled before.
  std::optional<Instant> unanswered_since_;
};

}  // namespace weir::taskmanager
