#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "operators/connectors/kafka/client.h"

namespace weir::operators::kafka {

inline constexpr std::int64_t kNoOffset = -1;

/// The lane of a topic's partition: a stored format.
Lane PartitionLane(std::string_view topic, std::int32_t partition);

/// What a Fetcher and the split that reads a partition know of it. Thread-safe.
struct Partition {
  Partition(std::string topic_name, std::int32_t number)
      : topic(std::move(topic_name)), id(number) {}

  const std::string topic;
  const std::int32_t id;
  /// The first offset that has not been read. Once the split exists, only it writes this.
  std::atomic<std::int64_t> next = kNoOffset;
  /// Where a bounded source stops.
  std::atomic<std::int64_t> stop = kNoOffset;
  /// Where the partition ended when the broker was last asked.
  std::atomic<std::int64_t> end = kNoOffset;
  /// Null until messages can be taken from it; then valid until the Fetcher is stopped.
  std::atomic<rd_kafka_topic_t*> handle = nullptr;
};

/// How many partitions each topic had when the job first saw it.
using FirstCounts = std::map<std::string, std::int32_t>;

struct FetchOptions {
  enum class Start { kEarliest, kLatest, kCommitted };

  ClientSettings client;
  std::vector<std::string> topics;
  std::optional<std::string> group;
  Start start = Start::kEarliest;
  bool bounded = false;
  Millis monitor_interval{10'000};
};

/// Finds a source subtask's partitions, has librdkafka prefetch each into a queue of its own,
/// measures the lag and commits offsets.
///
/// A partition is never paused or repositioned, which in librdkafka can skip or repeat messages:
/// one that is not read just stays at its queue's limit. No group is joined.
class Fetcher final : public Worker {
 public:
  struct Findings {
    /// Those not handed out before.
    std::vector<std::shared_ptr<Partition>> partitions;
    FirstCounts first_counts;
    /// This subtask's fraction of all partitions.
    double share = 0;
  };

  /// A split calls Hurry whenever it has taken this much.
  static constexpr std::size_t kHurryMessages = 8192;
  static constexpr std::size_t kHurryBytes = 1 << 20;

  Fetcher(FetchOptions options, FirstCounts first_counts, Context& context);

  /// A restored partition. Before Start.
  void Adopt(std::shared_ptr<Partition> partition);
  /// The result of the searches since the last call, if one has ended.
  std::optional<Findings> TakeFindings();
  /// Replaces any offsets that have not been sent yet.
  void CommitToGroup(OffsetList offsets);
  /// librdkafka looks at a full queue again only after a second, or when it has a request to send.
  /// This gives it one.
  void Hurry();
  /// Whether the partitions' `end` is recent.
  bool IsInTouch() const { return Now() < in_touch_until_.load(); }
  /// Stops, after which the Context is no longer used.
  void Leave();

 private:
  using Partitions = std::vector<std::shared_ptr<Partition>>;

  void Step() override;
  Duration Recover() override;
  void Close() override;

  Client::Role Role() const;
  void Search();
  void ChooseStarts(const Partitions& fresh, const FirstCounts& first_counts);
  void ReadCommitted(const Partitions& partitions);
  void BeginFetching(const Partitions& partitions);
  void Resolve(const Partitions& partitions, std::int64_t logical,
               std::atomic<std::int64_t> Partition::*into);
  void MeasureLag();
  void SendCommit();
  void AwaitCommit(int timeout_ms);

  const FetchOptions options_;
  const Subtask subtask_;
  std::atomic<bool> hurried_ = false;
  std::atomic<Instant> in_touch_until_ = Instant::min();

  // The thread's own.
  std::optional<Client> client_;
  Queue commit_replies_;
  bool awaits_commit_ = false;
  Partitions partitions_;
  std::set<std::pair<std::string, std::int32_t>> known_;
  FirstCounts first_counts_;
  Instant next_search_ = Instant::min();
  Instant next_measurement_ = Instant::min();

  std::mutex mutex_;  // Guards the rest.
  std::optional<Findings> findings_;
  std::optional<OffsetList> uncommitted_;
  Counter* lag_;
};

}  // namespace weir::operators::kafka
