#include "tests/simulation/process.h"

namespace weir::simulation {
namespace {

constexpr Duration kStepCost = Micros(60);

}  // namespace

Process::Process(Cluster& cluster, const proto::Register& registration)
    : cluster_(cluster),
      world_(cluster.world_),
      id_(registration.taskmanager_id()),
      files_(world_, cluster.surroundings_.disk, cluster.surroundings_.odds,
             [this] { cluster_.Crash(*this); }),
      remote_state_(world_, cluster.surroundings_.disk, files_),
      ids_(world_.random.Next()),
      loop_(world_, kStepCost),
      manager_(cluster.surroundings_.configuration, registration,
               {.services = {world_, files_, ids_, *this,
                             [&probes = cluster.surroundings_.probes](auto type, const auto& from,
                                                                      const Registry&) {
                               return probes.Define(type, from);
                             },
                             &remote_state_},
                .loop = loop_,
                .transport = *this,
                .router = router_,
                .runner = *this}) {}

void Process::Kill() {
  loop_.Cut();
  stream_ = nullptr;
  for (Strand& strand : io_strands_) strand.Cut();
  files_.Unplug();
}

void Process::PauseUntil(Instant end) {
  paused_until_ = std::max(paused_until_, end);
  loop_.PauseUntil(end);
  for (Strand& strand : io_strands_) strand.PauseUntil(end);
}

void Process::OnConnected(Cluster::Stream& stream) {
  stream_ = &stream;
  manager_.OnConnected();
}

void Process::OnDisconnected() {
  stream_ = nullptr;
  manager_.OnDisconnected();
}

void Process::OnGivenUp() {
  for (Thread& thread : threads_) thread.given_up = true;
  UpdateZombie();
}

void Process::UpdateZombie() { files_.zombie = std::ranges::any_of(threads_, &Thread::given_up); }

void Process::Send(proto::FromTaskManager message) {
  if (stream_ == nullptr || stream_->up.is_cut()) return;
  cluster_.surroundings_.audit.OnSent(message);
  stream_->up.Post([&manager = stream_->leader.manager(), id = stream_->id,
                    sent = std::move(message)] { manager.OnMessage(id, sent); });
}

void Process::Reconnect() {
  if (stream_ != nullptr) cluster_.Break(*stream_, /*told=*/true);
}

std::unique_ptr<taskmanager::Link> Process::Connect(const taskmanager::Endpoint& peer,
                                                    BrokenHandler on_broken) {
  return cluster_.Connect(*this, peer.port, std::move(on_broken));
}

std::unique_ptr<Executor> Process::MakeIoExecutor() {
  return std::make_unique<Strand>(io_strands_.emplace_back(world_, kStepCost));
}

void Process::Run(taskmanager::Task& task, std::function<void()> on_done) {
  Schedule(threads_.emplace_back(Thread{task, std::move(on_done)}), world_.Now());
  if (stream_->leader.deposed()) OnGivenUp();
}

void Process::Die(const std::string& reason) { world_.Fail(id_ + " exits: " + reason); }

void Process::WakeTasks() {
  if (!alive()) return;
  for (Thread& thread : threads_) {
    if (!thread.woken && thread.task.mailbox().HasMail()) Schedule(thread, world_.Now());
  }
}

void Process::Schedule(Thread& thread, Instant when) {
  thread.woken = when <= world_.Now();
  thread.turn = ++turns_;
  if (when == kNever) return;
  world_.At(std::max({when, thread.busy_until, paused_until_}) + world_.Latency(kStepCost),
            [this, turn = thread.turn] { Step(turn); });
}

void Process::Step(std::uint64_t turn) {
  const auto thread = std::ranges::find(threads_, turn, &Thread::turn);
  if (!alive() || thread == threads_.end()) return;
  if (world_.Now() < paused_until_) return Schedule(*thread, world_.Now());
  const std::optional<Instant> next = thread->task.Step();
  thread->busy_until = world_.Now();
  if (next) return Schedule(*thread, *next);
  thread->on_done();
  threads_.erase(thread);
  UpdateZombie();
}

}  // namespace weir::simulation
