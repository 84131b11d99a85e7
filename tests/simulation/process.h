#pragma once

#include <list>

#include "taskmanager/task/task.h"
#include "tests/simulation/cluster.h"
#include "tests/simulation/remote_state.h"

namespace weir::simulation {

/// One life of one TaskManager. Once it is dead nothing in it runs, and whatever its destructors
/// do reaches neither the disk nor the network.
class Process final : private taskmanager::ControlLink,
                      private taskmanager::Transport,
                      private taskmanager::TaskRunner {
 public:
  Process(Cluster& cluster, const proto::Register& registration);

  const std::string& id() const { return id_; }
  bool alive() const { return !loop_.is_cut(); }
  void Kill();
  void PauseUntil(Instant end);

  void OnConnected(Cluster::Stream& stream);
  void OnDisconnected();
  /// The JobManager no longer waits for the tasks that are here.
  void OnGivenUp();
  taskmanager::TaskManager& manager() { return manager_; }
  taskmanager::Router& router() { return router_; }
  Executor& loop() { return loop_; }

  void WakeTasks();
  bool HasTasks() const { return alive() && !threads_.empty(); }

  /// Until then nothing reaches it, and nothing leaves it.
  Instant deaf_until{};
  Instant mute_until{};

 private:
  struct Thread {
    taskmanager::Task& task;
    std::function<void()> on_done;
    Instant busy_until;
    std::uint64_t turn = 0;  // Outdates the steps scheduled before.
    bool woken = false;
    bool given_up = false;
  };

  void Send(proto::FromTaskManager message) override;
  void Reconnect() override;
  std::unique_ptr<taskmanager::Link> Connect(const taskmanager::Endpoint& peer,
                                             BrokenHandler on_broken) override;
  std::unique_ptr<Executor> MakeIoExecutor() override;
  void Run(taskmanager::Task& task, std::function<void()> on_done) override;
  void Die(const std::string& reason) override;

  void Schedule(Thread& thread, Instant when);
  void Step(std::uint64_t turn);
  void UpdateZombie();

  Cluster& cluster_;
  World& world_;
  std::string id_;
  Mount files_;
  RemoteStateProvider remote_state_;
  IdGenerator ids_;
  Strand loop_;
  std::vector<Strand> io_strands_;
  Cluster::Stream* stream_ = nullptr;
  std::list<Thread> threads_;
  std::uint64_t turns_ = 0;
  Instant paused_until_{};
  taskmanager::Router router_;
  taskmanager::TaskManager manager_;
};

}  // namespace weir::simulation
