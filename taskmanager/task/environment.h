#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "api/registry.h"
#include "common/config/configuration.h"
#include "common/executor.h"
#include "proto/control.pb.h"
#include "state/keyed/backend_provider.h"
#include "taskmanager/network/envelope.h"
#include "taskmanager/network/memory_pool.h"
#include "taskmanager/network/settings.h"
#include "taskmanager/network/topology.h"

namespace weir::taskmanager {

/// The stream to the JobManager. Thread-safe, and never blocks.
class ControlLink {
 public:
  virtual ~ControlLink() = default;
  /// Dropped while there is no stream.
  virtual void Send(proto::FromTaskManager message) = 0;
  /// Breaks the stream; a new one follows.
  virtual void Reconnect() = 0;
};

/// What a TaskManager's tasks use of their process. It outlives them.
struct Services {
  Clock& clock;
  FileSystem& files;
  IdGenerator& ids;
  ControlLink& control;
  /// Makes the operators: the built-in catalog, except in tests.
  std::function<Blueprint(std::string_view type, const Definition&, const Registry&)> define;
  /// Null in a simulation, where every job keeps its state in memory.
  state::BackendProvider* rocksdb = nullptr;
  /// What a job's libraries offer. Blocks while it fetches them. Empty in a simulation.
  std::function<Registry(const proto::JobGraph&)> load_libraries;
};

/// One attempt of a region, as its tasks on one TaskManager share it. Immutable but for the flag.
struct Deployment {
  Deployment(AttemptId id, proto::Deploy deploy, config::Configuration job_configuration)
      : attempt(id),
        message(std::move(deploy)),
        configuration(std::move(job_configuration)),
        network(configuration),
        edges(EdgesOf(message.graph())) {}

  AttemptId attempt;
  proto::Deploy message;
  /// The job's settings over the TaskManager's.
  config::Configuration configuration;
  NetworkSettings network;
  std::vector<Edge> edges;
  std::vector<std::unique_ptr<Link>> owned_links;
  std::vector<Link*> links;  ///< By slot. Null for one that the attempt does not use.
  /// One of these tasks has logged its failure, from which the others' follow.
  mutable std::atomic<bool> has_logged_failure = false;
};

/// Who one task is, and what it may use. Immutable.
struct TaskEnvironment {
  const Services& services;
  MemoryPool& network_memory;
  std::shared_ptr<const Deployment> deployment;
  TaskAddress address;

  const proto::JobGraph& graph() const { return deployment->message.graph(); }
  const proto::Vertex& vertex() const { return graph().vertices(static_cast<int>(address.vertex)); }
  Subtask subtask() const {
    return {address.subtask, vertex().parallelism(), graph().max_parallelism()};
  }
  Registry LoadLibraries() const {
    return graph().libraries().empty() ? Registry() : services.load_libraries(graph());
  }
  /// Files in `directory` that the JobManager keeps for as long as this task holds them.
  std::shared_ptr<state::WorkingFiles> MakeWorkingFiles(const std::string& directory) const;
  proto::TaskId id() const {
    proto::TaskId task;
    task.set_attempt_id(Number(address.attempt));
    task.set_vertex(address.vertex);
    task.set_subtask(address.subtask);
    return task;
  }
};

}  // namespace weir::taskmanager
