#include "common/ha/leader_finder.h"

#include <thread>

#include "common/config/options/ha_options.h"
#include "common/ha/announcement.h"
#include "common/ha/zookeeper_session.h"
#include "common/log.h"
#include "common/thread_executor.h"

namespace weir::ha {
namespace {

class ZooKeeperFinder final : public LeaderFinder {
 public:
  ZooKeeperFinder(const config::Configuration& configuration, std::function<void()> on_change)
      : sessions_(configuration), on_change_(std::move(on_change)), thread_([this] {
          NameThisThread("leader-finder");
          sessions_.Run(
              [this](const auto& session) { Follow(*session); },
              [](const std::string& error) { log::Warn("Cannot find the leader: {}", error); });
        }) {}

  ~ZooKeeperFinder() override {
    sessions_.Stop();
    thread_.join();
  }

  std::optional<Leader> Find(Duration patience) override {
    std::unique_lock lock(mutex_);
    announced_.wait_for(lock, patience, [this] { return leader_.has_value(); });
    return leader_;
  }

 private:
  /// Until the session is over.
  void Follow(ZooKeeperSession& session) {
    const std::string& path = session.settings().leader_node;
    for (;; session.AwaitEvent()) {
      const auto node = session.Get(path, /*watch=*/true);
      if (!node) continue;
      if (const auto leader = DecodeLeader(node->value)) {
        Announce(*leader);
      } else {
        log::Warn("Cannot find the leader: {} in ZooKeeper is in an unknown format", path);
      }
    }
  }

  void Announce(const Leader& leader) {
    {
      const std::lock_guard lock(mutex_);
      if (leader_ == leader) return;
      leader_ = leader;
    }
    announced_.notify_all();
    if (on_change_) on_change_();
  }

  ZooKeeperSessions sessions_;
  std::function<void()> on_change_;
  std::mutex mutex_;  // Guards leader_.
  std::condition_variable announced_;
  std::optional<Leader> leader_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<LeaderFinder> MakeLeaderFinder(const config::Configuration& configuration,
                                               std::function<void()> on_change) {
  if (configuration.Get(config::kHaType) != "zookeeper") return nullptr;
  return std::make_unique<ZooKeeperFinder>(configuration, std::move(on_change));
}

}  // namespace weir::ha
