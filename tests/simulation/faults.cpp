// The bad luck that strikes a cluster.
#include "common/log.h"
#include "tests/simulation/cluster.h"
#include "tests/simulation/process.h"
#include "tests/simulation/workload.h"

namespace weir::simulation {
namespace {

constexpr Duration kSessionTimeout = Millis(60);

/// One of the latest, since those before have mostly ended.
template <typename Items>
auto& AnyRecent(Random& random, Items& items) {
  return items[items.size() - 1 -
               random.Below(std::min<std::size_t>(items.size(), kMaxParallelism))];
}

}  // namespace

void Cluster::InjectFault() {
  if (surroundings_.highly_available && world_.random.OneIn(2)) return StrikeLeader();
  switch (world_.random.Between(0, 11)) {
    case 0:
      return PauseTaskManager();
    case 1:
      return Partition();
    case 2:
      return StrikeStorage();
    case 3:
    case 4:
      return BreakStream();
    case 5:
    case 6:
      return BreakLink();
    default:
      return Crash(*AnyRecent(world_.random, processes_));
  }
}

// Within the heartbeat timeout, or past it.
Instant Cluster::EndOfFault() { return world_.Now() + Millis(world_.random.Pick({20, 100, 300})); }

void Cluster::StrikeLeader() {
  Leader* victim = leader();
  if (victim == nullptr || victim->is_paused()) return;
  if (world_.random.OneIn(3)) return Crash(*victim);

  Instant notices_at = world_.Now();
  Duration expiry{};
  if (world_.random.OneIn(2)) {
    notices_at = EndOfFault();
    expiry = kSessionTimeout;
    log::Info("simulator: leader {} is paused", victim->epoch());
    victim->PauseUntil(notices_at);
    for (Stream& stream : streams_) {
      if (&stream.leader == victim) stream.up.PauseUntil(notices_at);
    }
    if (notices_at < world_.Now() + expiry) return;
    world_.Note(Path::kLeaderPause);
  } else {
    log::Info("simulator: leader {} loses its session", victim->epoch());
    world_.Note(Path::kSessionLoss);
  }
  world_.After(expiry, [this, victim] { Succeed(*victim); });
  world_.At(notices_at + world_.random.Between(Millis(1), Millis(60)),
            [this, victim] { Retire(*victim); });
}

void Cluster::Crash(Leader& victim) {
  if (!victim.alive()) return;
  log::Info("simulator: leader {} crashes", victim.epoch());
  world_.Note(Path::kLeaderCrash);
  Retire(victim);
  world_.After(world_.random.Between(Millis(1), Millis(15)), [&] { Succeed(victim); });
}

void Cluster::Crash(Process& process) {
  if (!process.alive()) return;
  log::Info("simulator: {} crashes", process.id());
  world_.Note(Path::kCrash);
  process.Kill();
  for (Stream& stream : streams_) {
    if (&stream.process == &process) Break(stream, /*told=*/!world_.random.OneIn(4));
  }
  for (Wire& wire : wires_) {
    if (&wire.from == &process || &wire.to == &process) Break(wire);
  }
  world_.After(world_.random.Between(Millis(1), Millis(15)), [&] { Start(process.id()); });
}

void Cluster::PauseTaskManager() {
  Process& process = *AnyRecent(world_.random, processes_);
  if (!process.alive()) return;
  log::Info("simulator: {} is paused", process.id());
  world_.Note(Path::kPause);
  const Instant end = EndOfFault();
  process.PauseUntil(end);
  process.deaf_until = std::max(process.deaf_until, end);
  HoldTraffic();
}

void Cluster::Partition() {
  Process& process = *AnyRecent(world_.random, processes_);
  if (!process.alive()) return;
  const int kind = world_.random.Between(0, 2);
  log::Info("simulator: {} is cut off{}", process.id(), kind == 0 ? "" : " one way");
  world_.Note(kind == 0 ? Path::kPartition : Path::kOneWayPartition);
  const Instant end = EndOfFault();
  if (kind != 1) process.deaf_until = std::max(process.deaf_until, end);
  if (kind != 2) process.mute_until = std::max(process.mute_until, end);
  HoldTraffic();
}

// As TCP does, it delivers all in the end, unless a timeout has broken the connection.
void Cluster::HoldTraffic() {
  for (Stream& stream : streams_) {
    stream.up.PauseUntil(stream.process.mute_until);
    stream.down.PauseUntil(stream.process.deaf_until);
  }
  for (Wire& wire : wires_)
    wire.strand.PauseUntil(std::max(wire.from.mute_until, wire.to.deaf_until));
}

void Cluster::StrikeStorage() {
  Disk& disk = surroundings_.disk;
  const bool outage = world_.random.OneIn(2);
  log::Info("simulator: storage is {}", outage ? "away" : "full");
  (outage ? disk.away_until : disk.full_until) =
      world_.Now() + Millis(world_.random.Pick({10, 60}));
}

void Cluster::BreakStream() {
  if (streams_.empty()) return;
  Stream& stream = AnyRecent(world_.random, streams_);
  if (stream.up.is_cut()) return;
  log::Info("simulator: the stream of {} breaks", stream.process.id());
  world_.Note(Path::kBrokenStream);
  Break(stream, /*told=*/!world_.random.OneIn(4));
}

void Cluster::BreakLink() {
  if (wires_.empty()) return;
  Wire& wire = AnyRecent(world_.random, wires_);
  if (wire.strand.is_cut() || !wire.on_broken) return;
  log::Info("simulator: the link from {} to {} breaks", wire.from.id(), wire.to.id());
  world_.Note(Path::kBrokenLink);
  Break(wire);
}

}  // namespace weir::simulation
