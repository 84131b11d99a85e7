// The epoch is the version of a node. Winning raises it, in the transaction that creates the
// leader's ephemeral node, and every change is a transaction that checks it.
#include "common/ha/announcement.h"
#include "common/ha/election.h"
#include "common/ha/zookeeper_session.h"
#include "common/log.h"

namespace weir::ha {
namespace {

using Change = ZooKeeperSession::Change;
using Outcome = ZooKeeperSession::Outcome;

class ZooKeeperOffice final : public Office {
 public:
  ZooKeeperOffice(std::shared_ptr<ZooKeeperSession> session, std::uint64_t epoch)
      : session_(std::move(session)),
        nodes_(session_->settings()),
        fence_{Change::Kind::kCheck, nodes_.epoch_node, "", static_cast<int>(epoch)} {}

  std::uint64_t epoch() const override { return static_cast<std::uint64_t>(fence_.version); }

  // The session has seen its own victory, and so all that earlier leaders wrote.
  std::map<std::string, std::string> ReadAll() override {
    std::map<std::string, std::string> entries;
    for (const std::string& key : session_->Children(nodes_.entries_node)) {
      if (const auto node = session_->Get(PathOf(key))) entries[key] = node->value;
    }
    return entries;
  }

  void Write(const std::string& key, const std::string& value) override {
    if (ApplyFenced({fence_, {Change::Kind::kSet, PathOf(key), value}}) == Outcome::kDone) return;
    // Only this term writes, so a node that exists by now is from a try whose reply was lost.
    if (ApplyFenced({fence_, {Change::Kind::kCreate, PathOf(key), value}}) == Outcome::kMissing) {
      Depose("the cluster's nodes have been removed from ZooKeeper");
    }
  }

  void Erase(const std::string& key) override {
    ApplyFenced({fence_, {Change::Kind::kDelete, PathOf(key)}});
  }

  // A transaction, since a plain read may be answered by a server that is behind.
  void Confirm() override {
    if (ApplyFenced({fence_}) == Outcome::kDone) return;
    Depose("the cluster's nodes have been removed from ZooKeeper");
  }

  std::string AwaitEnd() override {
    try {
      for (;; session_->AwaitEvent()) {
        const auto node = session_->Get(nodes_.leader_node, /*watch=*/true);
        if (!node || !node->is_own) Depose("its node has been removed from ZooKeeper");
      }
    } catch (const Error& end) {
      return end.what();
    }
  }

  void Resign() override { session_->Close(); }

 private:
  std::string PathOf(const std::string& key) const { return nodes_.entries_node + '/' + key; }

  Outcome ApplyFenced(const std::vector<Change>& changes) {
    const Outcome outcome = session_->Apply(changes);
    if (outcome == Outcome::kOtherVersion) Depose("another JobManager has been elected");
    return outcome;
  }

  [[noreturn]] void Depose(const std::string& reason) {
    session_->End(reason);
    throw Deposed(reason);
  }

  std::shared_ptr<ZooKeeperSession> session_;
  const ZooKeeperSettings& nodes_;
  Change fence_;
};

class ZooKeeperElection final : public Election {
 public:
  explicit ZooKeeperElection(const config::Configuration& configuration)
      : sessions_(configuration) {}

  std::shared_ptr<Office> Win(Leader self) override {
    std::shared_ptr<Office> office;
    sessions_.Run(
        [&](const std::shared_ptr<ZooKeeperSession>& session) {
          try {
            const std::uint64_t epoch = Contend(*session, self);
            office = std::make_shared<ZooKeeperOffice>(session, epoch);
          } catch (const Error&) {
            SetLeader(std::nullopt);
            throw;
          }
        },
        [](const std::string& error) { log::Warn("Cannot stand for election: {}", error); });
    return office;
  }

  std::optional<Leader> leader() override {
    const std::lock_guard lock(mutex_);
    return leader_;
  }

  void Stop() override { sessions_.Stop(); }

 private:
  /// Returns the epoch that it has won.
  std::uint64_t Contend(ZooKeeperSession& session, Leader self) {
    const ZooKeeperSettings& nodes = session.settings();
    while (true) {
      const auto node = session.Get(nodes.leader_node, /*watch=*/true);
      const auto leader = node ? DecodeLeader(node->value) : std::nullopt;
      // The node, and not the transaction's reply, says who has won: that may have been lost.
      if (leader && node->is_own) return leader->epoch;
      SetLeader(leader);
      if (node) {
        session.AwaitEvent();
        continue;
      }
      session.MakePath(nodes.entries_node);
      session.MakePath(nodes.epoch_node);
      const int before = session.Get(nodes.epoch_node).value_or(ZooKeeperSession::Node()).version;
      self.epoch = static_cast<std::uint64_t>(before) + 1;
      session.Apply({{Change::Kind::kSet, nodes.epoch_node, "", before},
                     {Change::Kind::kCreateEphemeral, nodes.leader_node, EncodeLeader(self)}});
    }
  }

  void SetLeader(const std::optional<Leader>& leader) {
    const std::lock_guard lock(mutex_);
    if (leader && leader != leader_) {
      log::Info("Standing by: the leader of epoch {} is at {}:{}", leader->epoch, leader->rest_host,
                leader->rest_port);
    }
    leader_ = leader;
  }

  ZooKeeperSessions sessions_;
  std::mutex mutex_;  // Guards leader_.
  std::optional<Leader> leader_;
};

}  // namespace

std::unique_ptr<Election> MakeZooKeeperElection(const config::Configuration& configuration) {
  return std::make_unique<ZooKeeperElection>(configuration);
}

}  // namespace weir::ha
