#pragma once

#include <map>

#include "state/changelog/logged_state.h"
#include "state/changelog/materializer.h"

namespace weir::state {

/// Any backend, with its changes logged (docs/changelog.md). A checkpoint names the backend's last
/// materialisation and the log since, so it has only the log's tail to write.
class ChangelogBackend final : public KeyedBackend {
 public:
  ChangelogBackend(std::unique_ptr<KeyedBackend> inner, ChangelogSetup setup);

  KeyedState& GetKeyedState(std::string_view name) override;
  Timers& GetTimers(std::string_view name) override;
  void Restore(const RestoreSource& source) override;
  std::unique_ptr<FrozenKeyedState> Freeze(const FreezeRequest& request) override;
  bool MakeRoom() override;
  void AwaitRoom() override;
  RemoteReads* remote_reads() override { return inner_->remote_reads(); }

  /// Whether the log was a reason for the last MakeRoom to return false.
  bool is_log_full() const { return is_log_full_; }

 private:
  std::size_t PositionOf(std::string_view name) const;
  void LogModified();

  std::shared_ptr<const ChangelogSetup> setup_;  // Shared with the work in the background.
  std::unique_ptr<KeyedBackend> inner_;
  Log log_;
  Materializer materializer_;
  CheckpointSizeMetrics sizes_;
  std::map<std::string, LoggedState, std::less<>> states_;
  std::map<std::string, LoggedTimers, std::less<>> timers_;
  bool is_log_full_ = false;
};

}  // namespace weir::state
