#include "common/ha/zookeeper_session.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <thread>
#include <utility>

// Declares the synchronous calls.
#define THREADED
#include <zookeeper/zookeeper.h>

#include "common/config/options/ha_options.h"
#include "common/ha/term.h"
#include "common/log.h"

namespace weir::ha {
namespace {

constexpr Duration kRequestRetry = Millis(20);
constexpr Duration kSessionRetry = Millis(200);
/// Entries and announcements are far smaller.
constexpr int kMaxNodeBytes = 4096;

/// Flink reads the option as a map, whose value may be quoted.
std::string Unquoted(const std::string& text) {
  std::string plain(absl::StripAsciiWhitespace(text));
  const bool quoted = plain.size() >= 2 && plain.front() == plain.back() &&
                      (plain.front() == '\'' || plain.front() == '"');
  return quoted ? plain.substr(1, plain.size() - 2) : plain;
}

[[noreturn]] void FailRequest(std::string_view action, std::string_view path, int code) {
  throw Error(fmt::format("{} {} in ZooKeeper: {}", action, path, zerror(code)));
}

}  // namespace

ZooKeeperSettings::ZooKeeperSettings(const config::Configuration& configuration)
    : quorum(configuration.Find(config::kZooKeeperQuorum).value_or("")),
      session_timeout(configuration.Get(config::kZooKeeperSessionTimeout)),
      creator_only(configuration.Get(config::kZooKeeperAcl) == "creator") {
  if (quorum.empty()) throw UsageError("high-availability.zookeeper.quorum must be set");
  std::erase(quorum, ' ');
  if (const auto authorization = configuration.Find(config::kZooKeeperAuthorization)) {
    const std::size_t colon = authorization->find(':');
    scheme = Unquoted(authorization->substr(0, colon));
    credentials = Unquoted(authorization->substr(colon + 1));
  }
  // One level below the nodes of a Flink cluster with the same settings.
  const std::string cluster = config::ReadNodePath(configuration, config::kZooKeeperRoot) +
                              config::ReadNodePath(configuration, config::kHaClusterId) + "/weir";
  leader_node = cluster + "/leader";
  epoch_node = cluster + "/epoch";
  entries_node = cluster + "/entries";
}

ZooKeeperSession::ZooKeeperSession(ZooKeeperSettings settings)
    : settings_(std::move(settings)),
      gives_up_at_(Instant::clock::now() + settings_.session_timeout) {
  static std::once_flag quiet;
  std::call_once(quiet, [] { zoo_set_debug_level(ZOO_LOG_LEVEL_ERROR); });
  const auto timeout_ms = static_cast<int>(settings_.session_timeout / Millis(1));
  handle_ = zookeeper_init2(settings_.quorum.c_str(), OnEvent, timeout_ms, nullptr, this, 0,
                            [](const char* line) { log::Debug("ZooKeeper's client: {}", line); });
  if (handle_ == nullptr) {
    throw Error(fmt::format("no ZooKeeper at {}: expected host:port, with a host that resolves",
                            settings_.quorum));
  }
  if (settings_.scheme.empty()) return;
  // The client sends this ahead of all requests, on every connection. A refusal is an event.
  zoo_add_auth(handle_, settings_.scheme.c_str(), settings_.credentials.data(),
               static_cast<int>(settings_.credentials.size()), nullptr, nullptr);
}

void ZooKeeperSession::OnEvent(zhandle_t* handle, int type, int state, const char* /*path*/,
                               void* session) {
  auto& self = *static_cast<ZooKeeperSession*>(session);
  const bool about_session = type == ZOO_SESSION_EVENT;
  if (about_session && state == ZOO_EXPIRED_SESSION_STATE) {
    return self.End("the ZooKeeper session has expired");
  }
  if (about_session && state == ZOO_AUTH_FAILED_STATE) {
    return self.End("ZooKeeper refuses high-availability.zookeeper.client.authorization");
  }
  const std::lock_guard lock(self.mutex_);
  if (about_session && state == ZOO_CONNECTED_STATE) {
    self.gives_up_at_.reset();
  } else if (about_session && !self.gives_up_at_) {
    // Expiry is heard only on reconnecting, which may never happen.
    self.gives_up_at_ = Instant::clock::now() + Millis(zoo_recv_timeout(handle));
  }
  self.has_event_ = true;
  self.changed_.notify_all();
}

void ZooKeeperSession::AwaitEvent() {
  std::unique_lock lock(mutex_);
  const auto is_news = [this] { return has_event_ || !end_.empty(); };
  if (gives_up_at_) {
    changed_.wait_until(lock, Instant(*gives_up_at_), is_news);
  } else {
    changed_.wait(lock, is_news);
  }
  has_event_ = false;
}

void ZooKeeperSession::End(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (end_.empty()) end_ = reason;
  changed_.notify_all();
}

void ZooKeeperSession::Close() {
  End("the ZooKeeper session is closed");
  const std::unique_lock lock(handle_mutex_);
  if (handle_ != nullptr) zookeeper_close(std::exchange(handle_, nullptr));
}

void ZooKeeperSession::RequireAlive() {
  const std::lock_guard lock(mutex_);
  if (end_.empty() && gives_up_at_ && *gives_up_at_ <= Instant::clock::now()) {
    end_ =
        fmt::format("ZooKeeper at {} has not answered for a session's timeout", settings_.quorum);
    changed_.notify_all();
  }
  if (!end_.empty()) throw Deposed(end_);
}

int ZooKeeperSession::Call(const std::function<int(zhandle_t*)>& request) {
  for (;; std::this_thread::sleep_for(kRequestRetry)) {
    RequireAlive();
    {
      // The client would hold a request until a connection attempt fails, which can take long.
      const std::lock_guard lock(mutex_);
      if (gives_up_at_) continue;
    }
    const std::shared_lock lock(handle_mutex_);
    const int code = handle_ == nullptr ? ZCLOSING : request(handle_);
    if (code == ZSESSIONEXPIRED || code == ZINVALIDSTATE || code == ZAUTHFAILED) {
      End(fmt::format("the ZooKeeper session is over: {}", zerror(code)));
    } else if (code != ZCONNECTIONLOSS && code != ZOPERATIONTIMEOUT && code != ZSESSIONMOVED &&
               code != ZCLOSING) {
      return code;
    }
  }
}

std::optional<ZooKeeperSession::Node> ZooKeeperSession::Get(const std::string& path, bool watch) {
  Node node;
  const int code = Call([&](zhandle_t* handle) {
    Stat stat{};
    // Only this request can watch a missing node.
    const int found = watch ? zoo_exists(handle, path.c_str(), 1, &stat) : ZOK;
    if (found != ZOK) return found;
    node.value.resize(kMaxNodeBytes);
    int size = kMaxNodeBytes;
    const int read = zoo_get(handle, path.c_str(), 0, node.value.data(), &size, &stat);
    node.value.resize(std::max(size, 0));
    node.version = stat.version;
    node.is_own = stat.ephemeralOwner == zoo_client_id(handle)->client_id;
    return read;
  });
  if (code == ZNONODE) return std::nullopt;
  if (code != ZOK) FailRequest("read", path, code);
  return node;
}

std::vector<std::string> ZooKeeperSession::Children(const std::string& path) {
  String_vector found{};
  const int code =
      Call([&](zhandle_t* handle) { return zoo_get_children(handle, path.c_str(), 0, &found); });
  if (code != ZOK) FailRequest("list", path, code);
  std::vector<std::string> names(found.data, found.data + found.count);
  deallocate_String_vector(&found);
  return names;
}

ZooKeeperSession::Outcome ZooKeeperSession::Apply(const std::vector<Change>& changes) {
  const ACL_vector* acl = settings_.creator_only ? &ZOO_CREATOR_ALL_ACL : &ZOO_OPEN_ACL_UNSAFE;
  std::vector<zoo_op_t> operations;
  for (const Change& change : changes) {
    zoo_op_t* operation = &operations.emplace_back();
    const char* path = change.path.c_str();
    const auto size = static_cast<int>(change.value.size());
    if (change.kind == Change::Kind::kCheck) {
      zoo_check_op_init(operation, path, change.version);
    } else if (change.kind == Change::Kind::kSet) {
      zoo_set_op_init(operation, path, change.value.data(), size, change.version, nullptr);
    } else if (change.kind == Change::Kind::kDelete) {
      zoo_delete_op_init(operation, path, change.version);
    } else {
      const int mode = change.kind == Change::Kind::kCreate ? ZOO_PERSISTENT : ZOO_EPHEMERAL;
      zoo_create_op_init(operation, path, change.value.data(), size, acl, mode, nullptr, 0);
    }
  }
  std::vector<zoo_op_result_t> results(operations.size());
  const int code = Call([&](zhandle_t* handle) {
    return zoo_multi(handle, static_cast<int>(operations.size()), operations.data(),
                     results.data());
  });
  if (code == ZNONODE) return Outcome::kMissing;
  if (code == ZNODEEXISTS) return Outcome::kExists;
  if (code == ZBADVERSION) return Outcome::kOtherVersion;
  if (code != ZOK) FailRequest("change", changes.back().path, code);
  return Outcome::kDone;
}

void ZooKeeperSession::MakePath(const std::string& path) {
  const std::vector<Change> create = {{Change::Kind::kCreate, path}};
  if (Get(path) || Apply(create) != Outcome::kMissing) return;
  if (const std::size_t slash = path.rfind('/'); slash > 0) MakePath(path.substr(0, slash));
  if (Apply(create) == Outcome::kMissing) FailRequest("create", path, ZNONODE);
}

bool ZooKeeperSessions::Run(
    const std::function<void(const std::shared_ptr<ZooKeeperSession>&)>& use,
    const std::function<void(const std::string&)>& on_error) {
  for (std::string last_error;;) {
    std::string error;
    try {
      const auto session = std::make_shared<ZooKeeperSession>(settings_);
      {
        const std::lock_guard lock(mutex_);
        if (stopped_) return false;
        latest_ = session;
      }
      use(session);
      return true;
    } catch (const Error& failure) {
      error = failure.what();
    }
    {
      std::unique_lock lock(mutex_);
      if (stopping_.wait_for(lock, kSessionRetry, [this] { return stopped_; })) return false;
    }
    if (std::exchange(last_error, error) != error) on_error(error);
  }
}

void ZooKeeperSessions::Stop() {
  std::shared_ptr<ZooKeeperSession> session;
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    session = latest_.lock();
  }
  stopping_.notify_all();
  if (session) session->End("this process is stopping");
}

}  // namespace weir::ha
