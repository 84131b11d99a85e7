#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "api/time.h"
#include "common/config/configuration.h"

struct _zhandle;

namespace weir::ha {

struct ZooKeeperSettings {
  explicit ZooKeeperSettings(const config::Configuration& configuration);

  std::string quorum;
  Duration session_timeout;
  bool creator_only;
  std::string scheme;  ///< Empty without credentials.
  std::string credentials;
  /// The cluster's nodes (docs/formats.md).
  std::string leader_node;
  std::string epoch_node;
  std::string entries_node;
};

/// One ZooKeeper session. It is over once it has expired or ended, or has had no connection for its
/// timeout; from then on calls throw Deposed. Until then a call is repeated while its reply is
/// lost, so a change may meet its own first try.
///
/// Threading: thread-safe; calls block.
class ZooKeeperSession {
 public:
  struct Node {
    std::string value;
    int version = 0;
    /// It is an ephemeral node of this session.
    bool is_own = false;
  };
  struct Change {
    enum class Kind { kCheck, kSet, kCreate, kCreateEphemeral, kDelete };
    Kind kind;
    std::string path;
    std::string value;
    int version = -1;  ///< That the node must have, or any.
  };
  enum class Outcome { kDone, kMissing, kExists, kOtherVersion };

  /// Starts to connect. Throws Error if no server's name can be resolved.
  explicit ZooKeeperSession(ZooKeeperSettings settings);
  ZooKeeperSession(const ZooKeeperSession&) = delete;
  ZooKeeperSession& operator=(const ZooKeeperSession&) = delete;
  ~ZooKeeperSession() { Close(); }

  /// With `watch`, the node's next change is an event, even if it is missing now.
  std::optional<Node> Get(const std::string& path, bool watch = false);
  std::vector<std::string> Children(const std::string& path);
  /// All or none.
  Outcome Apply(const std::vector<Change>& changes);
  /// Makes the node and those above it, unless they exist.
  void MakePath(const std::string& path);

  /// Blocks until there has been an event since the last call, or the session is over.
  void AwaitEvent();
  /// Makes the session over, without waiting.
  void End(const std::string& reason);
  /// Also tells ZooKeeper, which removes the ephemeral nodes.
  void Close();

  const ZooKeeperSettings& settings() const { return settings_; }

 private:
  static void OnEvent(_zhandle* handle, int type, int state, const char* path, void* session);
  void RequireAlive();
  int Call(const std::function<int(_zhandle*)>& request);

  const ZooKeeperSettings settings_;

  std::mutex mutex_;  // Guards the next four.
  std::condition_variable changed_;
  bool has_event_ = false;
  std::optional<Instant> gives_up_at_;  // While there is no connection.
  std::string end_;                     // Why it is over.

  std::shared_mutex handle_mutex_;  // Guards handle_: shared during a request.
  _zhandle* handle_ = nullptr;
};

/// Opens one session after another, for one thread, until any thread stops it.
class ZooKeeperSessions {
 public:
  explicit ZooKeeperSessions(const config::Configuration& configuration)
      : settings_(configuration) {}

  /// Calls `use` with a new session, and again after each Error, until it returns. Returns false
  /// if it was stopped instead.
  bool Run(const std::function<void(const std::shared_ptr<ZooKeeperSession>&)>& use,
           const std::function<void(const std::string& error)>& on_error);
  /// Also ends the latest session.
  void Stop();

 private:
  const ZooKeeperSettings settings_;
  std::mutex mutex_;  // Guards the next three.
  std::condition_variable stopping_;
  bool stopped_ = false;
  std::weak_ptr<ZooKeeperSession> latest_;
};

}  // namespace weir::ha
