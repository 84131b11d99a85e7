#include "tests/simulation/cluster.h"

#include "common/log.h"
#include "taskmanager/network/wire.h"
#include "tests/simulation/process.h"
#include "tests/simulation/workload.h"

namespace weir::simulation {
namespace {

using taskmanager::Envelope;

Envelope Decode(const Buffer& bytes) {
  taskmanager::WireHeader header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  return taskmanager::DecodeEnvelope(header, bytes.Slice(sizeof header, header.BodySize()));
}

class CallbackLink final : public taskmanager::Link {
 public:
  CallbackLink(std::function<void(Envelope)> send, std::function<void()> on_destroyed)
      : send_(std::move(send)), on_destroyed_(std::move(on_destroyed)) {}
  ~CallbackLink() override { on_destroyed_(); }

  void Send(Envelope envelope) override { send_(std::move(envelope)); }

 private:
  std::function<void(Envelope)> send_;
  std::function<void()> on_destroyed_;
};

}  // namespace

Cluster::Cluster(Surroundings surroundings)
    : surroundings_(std::move(surroundings)),
      world_(surroundings_.world),
      network_latency_(Micros(world_.random.Pick({100, 500, 2000}))) {
  Elect();
  const int taskmanagers = world_.random.Pick({1, 2, 2, 3, 4});
  slots_each_ = (kMaxParallelism + taskmanagers - 1) / taskmanagers;
  for (int i = 0; i < taskmanagers; ++i) Start(fmt::format("tm-{}", i));
}

Cluster::~Cluster() {
  world_.calm = true;
  for (const auto& process : processes_) process->Kill();
  world_.End();
}

void Cluster::WakeTasks() {
  for (const auto& process : processes_) process->WakeTasks();
}

bool Cluster::HasTasks() const { return std::ranges::any_of(processes_, &Process::HasTasks); }

void Cluster::Start(const std::string& taskmanager_id) {
  proto::Register registration;
  registration.set_protocol_version(kProtocolVersion);
  registration.set_taskmanager_id(taskmanager_id);
  registration.set_slots(slots_each_);
  registration.set_data_host("simulated");
  registration.set_data_port(static_cast<std::uint32_t>(processes_.size()));
  registration.set_network_memory_bytes(64 << 20);
  Attach(*processes_.emplace_back(std::make_unique<Process>(*this, registration)));
}

void Cluster::Elect() {
  const bool highly_available = surroundings_.highly_available;
  Mount::Odds odds = surroundings_.odds;
  if (!highly_available) odds.crash = 0;
  leaders_.emplace_back(Leader::Setup{world_, surroundings_.disk,
                                      highly_available ? &surroundings_.ballot : nullptr, *this,
                                      surroundings_.configuration, odds,
                                      [this, index = leaders_.size()] { Crash(leaders_[index]); }});
}

void Cluster::Succeed(Leader& leader) {
  if (leader.deposed()) return;
  Elect();
  log::Info("simulator: leader {} is elected", leaders_.back().epoch());
  leader.OnDeposed();
  for (Stream& stream : streams_) {
    if (&stream.leader != &leader || stream.up.is_cut()) continue;
    stream.process.OnGivenUp();
    world_.After(world_.random.Between(Duration(), Millis(30)),
                 [this, &stream] { Break(stream, /*told=*/true); });
  }
}

void Cluster::Retire(Leader& leader) {
  leader.Kill();
  for (Stream& stream : streams_) {
    if (&stream.leader == &leader) Break(stream, /*told=*/false);
  }
}

void Cluster::Attach(Process& process) {
  Leader* current = leader();
  if (current == nullptr || current->is_paused() ||
      world_.Now() < std::max(process.deaf_until, process.mute_until)) {
    return process.loop().PostAfter(Millis(2), [this, &process] { Attach(process); });
  }
  const jobmanager::StreamId id{streams_.size()};
  Stream& stream = streams_.emplace_back(
      Stream{id, process, *current, {world_, network_latency_}, {world_, network_latency_}});
  stream.up.Post([current, id] { current->manager().OnStreamOpened(id); });
  process.OnConnected(stream);
}

void Cluster::Break(Stream& stream, bool told) {
  if (stream.up.is_cut()) return;
  stream.up.Cut();
  stream.down.Cut();
  Process& process = stream.process;
  process.OnGivenUp();
  if (told) {
    stream.leader.loop().PostAfter(world_.Latency(Millis(5)), [&stream] {
      stream.leader.manager().OnStreamClosed(stream.id);
    });
  }
  process.loop().PostAfter(world_.Latency(Millis(20)), [this, &process] {
    process.OnDisconnected();
    process.loop().PostAfter(Millis(1), [this, &process] { Attach(process); });
  });
}

void Cluster::Send(jobmanager::StreamId id, proto::ToTaskManager message) {
  Stream& stream = streams_.at(static_cast<std::size_t>(id));
  for (const auto& job : stream.leader.manager().jobs()) {
    if (!job->attempt().Has(AttemptId{message.attempt_id()})) continue;
    surroundings_.audit.OnSent(message, *job, stream.leader.epoch());
  }
  stream.down.Post([&stream, sent = std::move(message)]() mutable {
    stream.process.manager().OnMessage(std::move(sent));
  });
}

void Cluster::Close(jobmanager::StreamId id) {
  Break(streams_.at(static_cast<std::size_t>(id)), /*told=*/false);
}

std::unique_ptr<taskmanager::Link> Cluster::Connect(
    Process& from, std::uint16_t port, taskmanager::Transport::BrokenHandler on_broken) {
  Wire& wire = wires_.emplace_back(
      Wire{from, *processes_.at(port), {world_, network_latency_}, std::move(on_broken)});
  wire.strand.PauseUntil(std::max(from.mute_until, wire.to.deaf_until));
  if (!wire.to.alive()) Break(wire);
  const auto send = [this, &wire](const Envelope& envelope) {
    if (wire.strand.is_cut()) return;
    surroundings_.audit.OnSent(envelope);
    wire.strand.Post([&wire, bytes = taskmanager::EncodeEnvelope(envelope)] {
      wire.to.router().Send(Decode(bytes));
    });
  };
  return std::make_unique<CallbackLink>(send, [&wire] { wire.on_broken = nullptr; });
}

void Cluster::Break(Wire& wire) {
  wire.strand.Cut();
  wire.from.loop().PostAfter(world_.Latency(Millis(10)), [&wire] {
    if (wire.on_broken) std::exchange(wire.on_broken, nullptr)("the link broke");
  });
}

}  // namespace weir::simulation
