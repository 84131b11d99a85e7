#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "jobmanager/job_manager.h"
#include "taskmanager/task_manager.h"
#include "tests/simulation/disk.h"
#include "tests/simulation/leader.h"
#include "tests/simulation/protocol_audit.h"

namespace weir::simulation {

class Process;

/// Real JobManagers and real TaskManagers, joined by streams and links that are slow and break.
class Cluster final : private jobmanager::Streams {
 public:
  /// What every process is given.
  struct Surroundings {
    World& world;
    Disk& disk;
    Ballot& ballot;
    Probes& probes;
    ProtocolAudit& audit;
    config::Configuration configuration;
    Mount::Odds odds;
    bool highly_available;
  };

  explicit Cluster(Surroundings surroundings);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  /// Ends the world.
  ~Cluster() override;

  /// The latest that was elected, or null if it has died.
  Leader* leader() { return leaders_.back().alive() ? &leaders_.back() : nullptr; }
  bool has_changed_leader() const { return leaders_.size() > 1; }
  /// Called after every event, since a mailbox tells nobody of its mail.
  void WakeTasks();
  bool HasTasks() const;

  /// Strikes at random, and may miss.
  void InjectFault();

 private:
  friend class Process;

  struct Stream {
    jobmanager::StreamId id;
    Process& process;
    Leader& leader;
    Strand up;
    Strand down;
  };

  /// One direction between two TaskManagers, for one attempt.
  struct Wire {
    Process& from;
    Process& to;
    Strand strand;
    /// Empty once it was called, or the link was destroyed.
    taskmanager::Transport::BrokenHandler on_broken;
  };

  void Start(const std::string& taskmanager_id);
  void Elect();
  /// Elects the next, unless that has happened. The TaskManagers hear of it in their own time.
  void Succeed(Leader& leader);
  void Retire(Leader& leader);
  void Attach(Process& process);
  /// Each end learns of it in its own time; a JobManager that is not `told`, by the heartbeat.
  void Break(Stream& stream, bool told);
  std::unique_ptr<taskmanager::Link> Connect(Process& from, std::uint16_t port,
                                             taskmanager::Transport::BrokenHandler on_broken);
  void Break(Wire& wire);

  Instant EndOfFault();
  void StrikeLeader();
  void Crash(Leader& victim);
  void Crash(Process& process);
  void PauseTaskManager();
  void Partition();
  void HoldTraffic();
  void StrikeStorage();
  void BreakStream();
  void BreakLink();

  void Send(jobmanager::StreamId id, proto::ToTaskManager message) override;
  void Close(jobmanager::StreamId id) override;

  Surroundings surroundings_;
  World& world_;
  Duration network_latency_;
  std::uint32_t slots_each_ = 0;
  std::deque<Leader> leaders_;  // Dead ones stay, doing nothing.
  std::deque<Stream> streams_;  // By id.
  std::deque<Wire> wires_;
  std::vector<std::unique_ptr<Process>> processes_;  // By data port. Dead ones stay, doing nothing.
};

}  // namespace weir::simulation
