#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "jobmanager/job_manager.h"
#include "tests/simulation/disk.h"

namespace weir::simulation {

inline constexpr std::string_view kHaDirectory = "/ha";

/// What ZooKeeper keeps.
struct Ballot {
  /// The record that counts for a job, or nothing.
  std::optional<proto::JobRecord> RecordOf(const Disk& disk, const std::string& job_id) const;

  std::uint64_t epoch = 0;
  std::map<std::string, std::string> entries;
};

/// One term of one JobManager. It works on when it is deposed, until it is killed.
class Leader final : private ha::Term {
 public:
  struct Setup {
    World& world;
    Disk& disk;
    /// Null without high availability.
    Ballot* ballot;
    jobmanager::Streams& streams;
    const config::Configuration& configuration;
    Mount::Odds odds;
    /// Kills it, inside a file operation.
    std::function<void()> crash;
  };

  /// Wins the next epoch.
  explicit Leader(const Setup& setup);

  std::uint64_t epoch() const override { return epoch_; }
  bool alive() const { return !loop_.is_cut(); }
  bool deposed() const { return ballot_ != nullptr && ballot_->epoch != epoch_; }
  void Kill();
  void PauseUntil(Instant end);
  bool is_paused() const { return world_.Now() < paused_until_; }
  /// Its successor has been elected.
  void OnDeposed();

  jobmanager::JobManager& manager() { return manager_; }
  Executor& loop() { return loop_; }

 private:
  /// Runs pieces of work in any order.
  class Pool final : public Executor {
   public:
    Pool(World& world, Duration latency)
        : threads{{{world, latency}, {world, latency}, {world, latency}}}, random_(world.random) {}
    void Post(std::function<void()> work) override { Any().Post(std::move(work)); }
    void PostAfter(Duration delay, std::function<void()> work) override {
      Any().PostAfter(delay, std::move(work));
    }

    std::array<Strand, 3> threads;

   private:
    Strand& Any() { return threads.at(random_.Below(threads.size())); }
    Random& random_;
  };

  std::map<std::string, std::string> ReadAll() override;
  void Write(const std::string& key, const std::string& value) override;
  void Erase(const std::string& key) override;
  void Confirm() override;
  /// Does `effect`, or throws before or after it.
  void Ask(int failure_odds, const std::function<void()>& effect);
  void ForEachThread(const std::function<void(Strand&)>& action);

  World& world_;
  Ballot* ballot_;
  Mount::Odds odds_;
  std::uint64_t epoch_;
  /// Each of its deletions is as if it had been confirmed in time, and then held up by a pause.
  bool deletes_late_ = false;
  Instant paused_until_{};
  Strand loop_;
  Pool io_;
  Pool cleaner_;
  Mount files_;
  IdGenerator ids_;
  jobmanager::HighAvailability ha_;
  jobmanager::JobManager manager_;
};

}  // namespace weir::simulation
