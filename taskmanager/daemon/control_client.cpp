#include "taskmanager/daemon/control_client.h"

#include <grpcpp/create_channel.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "common/address.h"
#include "common/config/options/daemon_options.h"
#include "common/ha/leader_finder.h"
#include "common/log.h"
#include "common/security/rpc/credentials.h"
#include "common/thread_executor.h"
#include "proto/control_service.grpc.pb.h"

namespace weir::taskmanager {
namespace {

// Quick at first, because daemons start together, and gentle on a JobManager that stays away.
constexpr Duration kFirstRetry = Millis(2);
constexpr Duration kSlowestRetry = Millis(500);
constexpr Duration kDialTimeout = std::chrono::seconds(5);

grpc::ChannelArguments ChannelArgumentsFor(const config::Configuration& configuration) {
  const auto millis = [](Duration time) {
    return static_cast<int>(std::min<Duration>(time, std::chrono::days(7)) / Millis(1));
  };
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Otherwise a new channel would inherit the back-off of the one before.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, millis(kDialTimeout));
  // Not for the pings, but since gRPC then sets TCP_USER_TIMEOUT. Without that, a cancelled call
  // could wait for ever for a write that a hanging peer does not take.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, millis(std::chrono::days(7)));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS,
                   millis(configuration.Get(config::kHeartbeatTimeout)));
  return arguments;
}

}  // namespace

/// One thread drives the stream through a completion queue. Senders start a write themselves if
/// none is under way, which saves a hand-over on the path of every acknowledgement.
class ControlClient::Worker {
 public:
  explicit Worker(const config::Configuration& configuration)
      : configured_(JoinHostAndPort(configuration.Get(config::kJobManagerAddress),
                                    static_cast<int>(configuration.Get(config::kJobManagerPort)))),
        tls_(security::TlsContext::Internal(configuration)),
        credentials_(security::ControlClientCredentials(tls_.get())),
        arguments_(ChannelArgumentsFor(configuration)),
        finder_(ha::MakeLeaderFinder(configuration, [this] { OnLeaderChanged(); })) {}

  void Start(Handlers handlers) {
    handlers_ = std::move(handlers);
    thread_ = std::thread([this] {
      NameThisThread("control");
      Run();
    });
  }

  void Stop() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    woken_.notify_one();
    Cancel();
    if (thread_.joinable()) thread_.join();
  }

  void Cancel() {
    const std::lock_guard lock(mutex_);
    if (call_) call_->context.TryCancel();
  }

  void Send(proto::FromTaskManager message) {
    const std::lock_guard lock(mutex_);
    if (!call_ || !call_->open) return;
    call_->registered = call_->registered || message.has_registration();
    if (!call_->registered) return;
    call_->outbox.push_back(std::move(message));
    if (call_->outbox.size() == 1) WriteNext();
  }

 private:
  struct Call {
    grpc::CompletionQueue events;
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientAsyncReaderWriter<proto::FromTaskManager, proto::ToTaskManager>>
        stream;
    std::deque<proto::FromTaskManager> outbox;  // Its front is being written.
    bool open = false;
    bool registered = false;
  };

  struct Outcome {
    /// Whether the JobManager ever answered.
    bool answered = false;
    std::string cause;
  };

  void OnLeaderChanged() {
    const std::lock_guard lock(mutex_);
    leader_changed_ = true;
    if (call_) call_->context.TryCancel();
    woken_.notify_one();
  }

  /// Empty while ZooKeeper names none.
  std::string FindLeader() {
    if (!finder_) return configured_;
    const auto leader = finder_->Find(Duration::zero());
    return leader ? JoinHostAndPort(leader->control_host, leader->control_port) : "";
  }

  void Run() {
    Duration delay = kFirstRetry;
    bool complained = false;
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      // Before the leader is looked up, so that any later change cancels this call.
      call_ = std::make_unique<Call>();
      if (std::exchange(leader_changed_, false)) delay = kFirstRetry;
      lock.unlock();
      const std::string address = FindLeader();
      const auto [answered, cause] =
          address.empty() ? Outcome{.cause = "it names none"} : Converse(address);
      lock.lock();
      call_.reset();
      delay = answered ? kFirstRetry : std::min(delay + delay / 4, kSlowestRetry);
      if (!stopping_ && (answered || (!complained && delay == kSlowestRetry))) {
        log::Warn("no JobManager at {} ({}); still trying", address.empty() ? "ZooKeeper" : address,
                  leader_changed_ ? "another one leads" : cause);
        complained = !answered;
      }
      woken_.wait_for(lock, delay, [this] { return stopping_ || leader_changed_; });
    }
  }

  Outcome Converse(const std::string& address) {
    Call& call = *call_;
    const auto stub =
        proto::Control::NewStub(grpc::CreateCustomChannel(address, credentials_, arguments_));
    call.stream = stub->PrepareAsyncAttach(&call.context, &call.events);
    call.stream->StartCall(&call);
    bool answered = false;
    if (Await(&call)) {
      SetOpen(true);
      handlers_.on_connected();
      proto::ToTaskManager message;
      for (call.stream->Read(&message, &call); Await(&call); call.stream->Read(&message, &call)) {
        answered = true;
        handlers_.on_message(std::move(message));
        message = {};
      }
      SetOpen(false);
      handlers_.on_disconnected();
    }
    grpc::Status status;
    call.stream->Finish(&status, &call);
    Await(&call);
    call.events.Shutdown();
    Await(nullptr);
    return {answered, status.error_message()};
  }

  /// Serves writes until the operation `tag` ends, or the queue does. Returns its success.
  bool Await(void* tag) {
    void* ended = nullptr;
    bool ok = false;
    while (call_->events.Next(&ended, &ok)) {
      if (ended == tag) return ok;
      const std::lock_guard lock(mutex_);
      call_->outbox.pop_front();
      if (!ok) call_->open = false;  // The read fails too.
      if (call_->open && !call_->outbox.empty()) WriteNext();
    }
    return false;
  }

  void SetOpen(bool open) {
    const std::lock_guard lock(mutex_);
    call_->open = open;
  }

  // With mutex_ held.
  void WriteNext() { call_->stream->Write(call_->outbox.front(), &call_->outbox); }

  const std::string configured_;
  const std::unique_ptr<security::TlsContext> tls_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  const grpc::ChannelArguments arguments_;
  Handlers handlers_;
  std::thread thread_;
  std::mutex mutex_;  // Guards stopping_, and call_ against all but thread_.
  std::condition_variable woken_;
  bool stopping_ = false;
  bool leader_changed_ = false;
  std::unique_ptr<Call> call_;
  std::unique_ptr<ha::LeaderFinder> finder_;  // Last, since its thread uses the rest.
};

ControlClient::ControlClient(const config::Configuration& configuration)
    : worker_(std::make_unique<Worker>(configuration)) {}

ControlClient::~ControlClient() { Stop(); }

void ControlClient::Start(Handlers handlers) { worker_->Start(std::move(handlers)); }
void ControlClient::Stop() { worker_->Stop(); }
void ControlClient::Send(proto::FromTaskManager message) { worker_->Send(std::move(message)); }
void ControlClient::Reconnect() { worker_->Cancel(); }

}  // namespace weir::taskmanager
