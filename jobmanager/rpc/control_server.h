#pragma once

#include <memory>

#include "common/config/configuration.h"
#include "jobmanager/environment.h"

namespace weir::jobmanager {

class JobManager;

/// Serves the TaskManagers' control streams over gRPC, on one thread. Thread-safe.
class ControlServer final : public Streams {
 public:
  /// Binds the port. Throws Error if it cannot, and UsageError if TLS is asked for and unusable.
  explicit ControlServer(const config::Configuration& configuration);
  /// Breaks every stream.
  ~ControlServer() override;

  /// From now on the streams' events are posted to `loop`, which outlives the server.
  void Start(Executor& loop, JobManager& manager);
  int port() const;

  void Send(StreamId stream, proto::ToTaskManager message) override;
  void Close(StreamId stream) override;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::jobmanager
