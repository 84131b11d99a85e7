#pragma once

#include <map>
#include <set>
#include <tuple>

#include "jobmanager/job/job.h"
#include "taskmanager/network/envelope.h"
#include "taskmanager/network/settings.h"
#include "taskmanager/network/topology.h"
#include "tests/simulation/leader.h"
#include "tests/simulation/probes.h"

namespace weir::simulation {

/// Checks what passes between processes: control messages, and the channels of remote links.
class ProtocolAudit {
 public:
  ProtocolAudit(World& world, Probes& probes, const Disk& disk, const Ballot& ballot)
      : world_(world), probes_(probes), disk_(disk), ballot_(ballot) {}

  /// Called as the leader of `epoch` sends `message` about `job`.
  void OnSent(const proto::ToTaskManager& message, const jobmanager::Job& job, std::uint64_t epoch);
  void OnSent(const proto::FromTaskManager& message);
  void OnSent(const taskmanager::Envelope& envelope);

 private:
  struct Channel {
    /// Granted less spent. Credit that is still on its way counts, so an overdraft is no less.
    std::int64_t credit_bytes = 0;
    taskmanager::StreamStatus status;
    std::uint64_t last_checkpoint = 0;
    std::uint64_t suspended_by = 0;
  };

  struct Attempt {
    proto::Deploy deploy;
    taskmanager::NetworkSettings network;
    std::vector<taskmanager::Edge> edges;
    std::map<std::uint64_t, proto::Trigger> triggers;
    std::set<std::uint64_t> aborted;
    /// By edge, sender and receiver.
    std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, Channel> channels;
  };

  /// Of one job, the epoch that has used each number.
  struct Numbers {
    std::map<std::uint64_t, std::uint64_t> attempts;
    std::map<std::uint64_t, std::uint64_t> checkpoints;
  };

  void CheckAgainstRecord(const proto::ToTaskManager& message, const jobmanager::Job& job,
                          std::uint64_t epoch);
  void OnTrigger(Attempt& attempt, const proto::Trigger& trigger, const jobmanager::Job& job);
  void OnCredit(Attempt& attempt, const taskmanager::Envelope& envelope);
  void OnRows(const Attempt& attempt, Channel& channel, std::uint64_t charge_bytes);
  void OnBarrier(Channel& channel, const proto::Trigger& trigger);

  World& world_;
  Probes& probes_;
  const Disk& disk_;
  const Ballot& ballot_;
  std::map<AttemptId, Attempt> attempts_;
  std::map<std::string, Numbers> numbers_;  // By job.
};

}  // namespace weir::simulation
