#include "jobmanager/rpc/control_server.h"

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "api/error.h"
#include "common/security/rpc/credentials.h"
#include "common/thread_executor.h"
#include "jobmanager/job_manager.h"
#include "jobmanager/rpc/control_port.h"
#include "proto/control_service.grpc.pb.h"

namespace weir::jobmanager {
namespace {

/// A connection without a stream is closed after this long.
constexpr int kIdleTimeoutMs = 10'000;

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
  explicit Impl(const config::Configuration& configuration)
      : tls_(security::TlsContext::Internal(configuration)), port_(configuration) {
    grpc::ServerBuilder builder;
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        security::ControlServerCredentials(tls_.get()));
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kIdleTimeoutMs);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 1);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, kIdleTimeoutMs);
    builder.SetMaxReceiveMessageSize(std::numeric_limits<int>::max());
    // Weir compresses no message, and a small one must not grow into a large one.
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
    builder.RegisterService(&service_);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) throw Error("start the server for TaskManagers");
    thread_ = std::thread([this] { Run(); });
    port_.Open([this](int socket) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
      connection.fd = socket;
      acceptor_->HandleNewConnection(&connection);
    });
  }

  ~Impl() {
    port_.StopAdmitting();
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

  int port() const { return port_.number(); }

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

  std::unique_ptr<security::TlsContext> tls_;
  ControlPort port_;
  proto::Control::AsyncService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;

  std::mutex mutex_;  // Guards what follows, and the calls. Nothing that blocks is done under it.
  Executor* loop_ = nullptr;
  JobManager* manager_ = nullptr;
  std::map<StreamId, Call> calls_;
  std::uint64_t last_id_ = 0;
  bool stopping_ = false;  // The queue takes no more operations.

  std::thread thread_;
};

ControlServer::ControlServer(const config::Configuration& configuration)
    : impl_(std::make_unique<Impl>(configuration)) {}
ControlServer::~ControlServer() = default;

void ControlServer::Start(Executor& loop, JobManager& manager) { impl_->Start(loop, manager); }
int ControlServer::port() const { return impl_->port(); }
void ControlServer::Send(StreamId stream, proto::ToTaskManager message) {
  impl_->Send(stream, std::move(message));
}
void ControlServer::Close(StreamId stream) { impl_->Close(stream); }

}  // namespace weir::jobmanager
