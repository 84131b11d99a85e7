#pragma once

#include <functional>
#include <memory>

#include "common/config/configuration.h"
#include "taskmanager/task/environment.h"

namespace weir::taskmanager {

/// Keeps a gRPC stream to the JobManager open, dialling again for as long as it takes. When
/// ZooKeeper names another leader, it leaves the old one at once.
class ControlClient final : public ControlLink {
 public:
  /// Called in order, on the client's thread.
  struct Handlers {
    std::function<void()> on_connected;
    std::function<void(proto::ToTaskManager)> on_message;
    std::function<void()> on_disconnected;
  };

  /// Throws UsageError if TLS is asked for and unusable.
  explicit ControlClient(const config::Configuration& configuration);
  ~ControlClient() override;

  void Start(Handlers handlers);
  /// Ends the stream for good. No handler is called after it returns.
  void Stop();

  /// A new stream drops all that is sent before its registration.
  void Send(proto::FromTaskManager message) override;
  void Reconnect() override;

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace weir::taskmanager
