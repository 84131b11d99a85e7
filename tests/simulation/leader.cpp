#include "tests/simulation/leader.h"

#include "common/fs/path.h"
#include "state/storage/blocks.h"

namespace weir::simulation {

std::optional<proto::JobRecord> Ballot::RecordOf(const Disk& disk,
                                                 const std::string& job_id) const {
  const auto entry = entries.find(job_id);
  const Disk::File* file =
      entry == entries.end() ? nullptr : disk.Find(fs::Join(kHaDirectory, entry->second));
  proto::JobRecord record;
  if (file == nullptr || !file->durable ||
      !record.ParseFromString(file->content.substr(sizeof(state::BlockHeader)))) {
    return std::nullopt;
  }
  return record;
}

Leader::Leader(const Setup& setup)
    : world_(setup.world),
      ballot_(setup.ballot),
      odds_(setup.odds),
      epoch_(ballot_ != nullptr ? ++ballot_->epoch : 0),
      loop_(world_, Micros(50)),
      io_(world_, Micros(200)),
      cleaner_(world_, Micros(world_.random.Pick({200, 3000}))),
      files_(world_, setup.disk, odds_, setup.crash),
      ids_(world_.random.Next()),
      ha_{*this, std::string(kHaDirectory), setup.configuration},
      manager_({world_, loop_, io_, cleaner_, files_, ids_, setup.streams, nullptr,
                ballot_ != nullptr ? &ha_ : nullptr},
               setup.configuration) {}

void Leader::ForEachThread(const std::function<void(Strand&)>& action) {
  action(loop_);
  for (Strand& thread : io_.threads) action(thread);
  for (Strand& thread : cleaner_.threads) action(thread);
}

void Leader::Kill() {
  ForEachThread(&Strand::Cut);
  files_.Unplug();
}

void Leader::PauseUntil(Instant end) {
  paused_until_ = end;
  ForEachThread([end](Strand& thread) { thread.PauseUntil(end); });
}

void Leader::OnDeposed() {
  deletes_late_ = world_.random.OneIn(2);
  files_.zombie = true;
  files_.read_only = deletes_late_;
  files_.on_remove = [this](const std::string& path) {
    if (deletes_late_) return world_.Note(Path::kLateDeletion);
    world_.Fail("a deposed leader deletes " + path);
  };
}

void Leader::Ask(int failure_odds, const std::function<void()>& effect) {
  if (!alive()) throw Error("the process is dead");
  world_.Sleep(world_.Latency(Micros(300)));
  if (deposed()) throw ha::Deposed("another JobManager has been elected");
  const bool fails = world_.Strikes(failure_odds);
  if (!fails || world_.random.OneIn(2)) effect();
  if (fails) throw Error("ZooKeeper: injected failure");
}

std::map<std::string, std::string> Leader::ReadAll() {
  Ask(odds_.failure, [] {});
  return ballot_->entries;
}

void Leader::Write(const std::string& key, const std::string& value) {
  if (deposed()) world_.Note(Path::kFencedWrite);
  Ask(odds_.failure, [&] { ballot_->entries[key] = value; });
  if (!world_.Strikes(10)) return;
  world_.Note(Path::kLostReply);
  throw Error("ZooKeeper: injected failure");
}

void Leader::Erase(const std::string& key) {
  Ask(odds_.failure, [&] { ballot_->entries.erase(key); });
}

void Leader::Confirm() {
  if (deletes_late_) return;
  if (deposed()) world_.Note(Path::kFencedFileWork);
  Ask(odds_.failure_in_clean_up, [] {});
}

}  // namespace weir::simulation
