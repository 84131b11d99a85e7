#include "jobmanager/rpc/control_server.h"

#include <fmt/core.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "api/error.h"
#include "common/config/options.h"
#include "common/thread_executor.h"
#include "jobmanager/job_manager.h"
#include "proto/control_service.grpc.pb.h"

namespace weir::jobmanager {
namespace {

/// One stream. It lives until it has been closed and gRPC has returned all its tags.
struct Call {
  enum class Step { kAccept, kRead, kWrite, kFinish };
  struct Tag {
    Call& call;
    Step step;
  };

  StreamId id{};
  grpc::ServerContext context;
  grpc::ServerAsyncReaderWriter<proto::ToTaskManager, proto::FromTaskManager> stream{&context};
  Tag accepted{*this, Step::kAccept};
  Tag read{*this, Step::kRead};
  Tag written{*this, Step::kWrite};
  Tag finished{*this, Step::kFinish};
  int tags_out = 0;

  proto::FromTaskManager incoming;
  /// gRPC takes one write at a time. The jobs' protocol bounds what can wait here, and the
  /// heartbeat timeout how long.
  std::deque<proto::ToTaskManager> outgoing;
  bool writing = false;
  bool closed = false;
};

}  // namespace

class ControlServer::Impl {
 public:
  Impl(const std::string& host, int port) {
    const bool bare_ipv6 = host.find(':') != std::string::npos && !host.starts_with('[');
    const std::string address = fmt::format("{}:{}", bare_ipv6 ? "[" + host + "]" : host, port);
    grpc::ServerBuilder builder;
    builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port_);
    // Otherwise a second JobManager would share the port in silence.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.SetMaxReceiveMessageSize(std::numeric_limits<int>::max());
    builder.RegisterService(&service_);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) {
      throw Error(fmt::format(
          "listen for TaskManagers on {}: the port is in use, or the address is not this "
          "machine's (see jobmanager.rpc.port and jobmanager.bind-host)",
          address));
    }
    thread_ = std::thread([this] { Run(); });
  }

  ~Impl() {
    server_->Shutdown(gpr_inf_past(GPR_CLOCK_MONOTONIC));
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    queue_->Shutdown();
    thread_.join();
  }

  void Start(Executor& loop, JobManager& manager) {
    const std::lock_guard lock(mutex_);
    loop_ = &loop;
    manager_ = &manager;
    Accept();
  }

  void Send(StreamId id, proto::ToTaskManager message) {
    const std::lock_guard lock(mutex_);
    const auto found = calls_.find(id);
    if (found == calls_.end() || found->second.closed || stopping_) return;
    found->second.outgoing.push_back(std::move(message));
    Flush(found->second);
  }

  void Close(StreamId id) {
    const std::lock_guard lock(mutex_);
    if (const auto found = calls_.find(id); found != calls_.end() && !stopping_) {
      Close(found->second);
    }
  }

  int port() const { return port_; }

 private:
  void Run() {
    NameThisThread("control");
    void* tag = nullptr;
    bool ok = false;
    while (queue_->Next(&tag, &ok)) {
      const std::lock_guard lock(mutex_);
      Call& call = static_cast<Call::Tag*>(tag)->call;
      --call.tags_out;
      if (!stopping_) Proceed(call, static_cast<Call::Tag*>(tag)->step, ok);
      if (call.tags_out == 0) calls_.erase(StreamId{call.id});
    }
  }

  void Proceed(Call& call, Call::Step step, bool ok) {
    switch (step) {
      case Call::Step::kAccept:
        if (!ok) return;
        loop_->Post([manager = manager_, id = call.id] { manager->OnStreamOpened(id); });
        Accept();
        return Read(call);
      case Call::Step::kRead:
        if (!ok) {
          loop_->Post([manager = manager_, id = call.id] { manager->OnStreamClosed(id); });
          return Close(call);
        }
        loop_->Post([manager = manager_, id = call.id, message = std::move(call.incoming)] {
          manager->OnMessage(id, message);
        });
        if (!call.closed) Read(call);
        return;
      case Call::Step::kWrite:
        call.writing = false;
        // A stream that has lost a message must not carry later ones.
        if (!ok) call.context.TryCancel();
        return Flush(call);
      case Call::Step::kFinish:
        return;
    }
  }

  void Accept() {
    const StreamId id{++last_id_};
    Call& call = calls_[id];
    call.id = id;
    ++call.tags_out;
    service_.RequestAttach(&call.context, &call.stream, queue_.get(), queue_.get(), &call.accepted);
  }

  static void Read(Call& call) {
    ++call.tags_out;
    call.incoming.Clear();
    call.stream.Read(&call.incoming, &call.read);
  }

  static void Close(Call& call) {
    if (std::exchange(call.closed, true)) return;
    call.outgoing.clear();
    Flush(call);
  }

  static void Flush(Call& call) {
    if (call.writing || (call.outgoing.empty() && !call.closed)) return;
    call.writing = true;
    ++call.tags_out;
    if (call.closed) return call.stream.Finish(grpc::Status::OK, &call.finished);
    call.stream.Write(call.outgoing.front(), &call.written);  // Serialises it before returning.
    call.outgoing.pop_front();
  }

  proto::Control::AsyncService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  int port_ = 0;

  std::mutex mutex_;  // Guards what follows, and the calls. Nothing that blocks is done under it.
  Executor* loop_ = nullptr;
  JobManager* manager_ = nullptr;
  std::map<StreamId, Call> calls_;
  std::uint64_t last_id_ = 0;
  bool stopping_ = false;  // The queue takes no more operations.

  std::thread thread_;
};

ControlServer::ControlServer(const config::Configuration& configuration)
    : impl_(std::make_unique<Impl>(
          configuration.Get(config::kJobManagerBindHost),
          static_cast<int>(configuration.Get(config::kJobManagerBindPort)))) {}
ControlServer::~ControlServer() = default;

void ControlServer::Start(Executor& loop, JobManager& manager) { impl_->Start(loop, manager); }
int ControlServer::port() const { return impl_->port(); }
void ControlServer::Send(StreamId stream, proto::ToTaskManager message) {
  impl_->Send(stream, std::move(message));
}
void ControlServer::Close(StreamId stream) { impl_->Close(stream); }

}  // namespace weir::jobmanager
