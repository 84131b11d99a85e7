#include "operators/connectors/kafka/fetcher.h"

#include <zlib.h>

#include <algorithm>

namespace weir::operators::kafka {
namespace {

constexpr Duration kTick = Millis(100);
constexpr Duration kMeasurementInterval = Millis(500);
constexpr Duration kMeasurementLife = Millis(3000);
constexpr int kLastCommitTimeoutMs = 900;
/// Spreads topics over the subtasks, and leaves room for their partitions to be dealt in turn.
constexpr std::uint32_t kTopicSpread = 1024;

}  // namespace

Lane PartitionLane(std::string_view topic, std::int32_t partition) {
  const uLong hash = crc32_z(0, reinterpret_cast<const Bytef*>(topic.data()), topic.size());
  return SplitLane(hash % kTopicSpread + static_cast<std::uint64_t>(partition));
}

Fetcher::Fetcher(FetchOptions options, FirstCounts first_counts, Context& context)
    : Worker(options.client, context),
      options_(std::move(options)),
      subtask_(context.subtask()),
      first_counts_(std::move(first_counts)),
      lag_(&context.Metric("pendingRecords")) {}

void Fetcher::Adopt(std::shared_ptr<Partition> partition) {
  known_.emplace(partition->topic, partition->id);
  partitions_.push_back(std::move(partition));
}

std::optional<Fetcher::Findings> Fetcher::TakeFindings() {
  const std::lock_guard lock(mutex_);
  return std::exchange(findings_, {});
}

void Fetcher::CommitToGroup(OffsetList offsets) {
  {
    const std::lock_guard lock(mutex_);
    uncommitted_ = std::move(offsets);
  }
  Wake();
}

void Fetcher::Hurry() {
  if (!hurried_.exchange(true)) Wake();
}

void Fetcher::Leave() {
  {
    const std::lock_guard lock(mutex_);
    lag_ = nullptr;
  }
  Stop();
}

Client::Role Fetcher::Role() const {
  Client::Role role{.defaults = {{"auto.offset.reset", "error"},
                                 {"isolation.level", "read_committed"},
                                 {"check.crcs", "true"},
                                 {"fetch.wait.max.ms", "100"},
                                 {"fetch.error.backoff.ms", "100"},
                                 {"queued.min.messages", std::to_string(4 * kHurryMessages)},
                                 {"queued.max.messages.kbytes", std::to_string(kHurryBytes >> 8)}},
                    .required = {{"enable.auto.commit", "false"},
                                 {"enable.auto.offset.store", "false"},
                                 {"enable.partition.eof", "true"}}};
  if (options_.group) role.required.emplace_back("group.id", *options_.group);
  return role;
}

void Fetcher::Step() {
  if (!client_) {
    client_.emplace(*this, Role());
    commit_replies_.reset(rd_kafka_queue_new(client_->get()));
  }
  client_->Poll();
  AwaitCommit(0);
  SendCommit();
  if (Now() >= next_search_) Search();
  if (hurried_.exchange(false) || Now() >= next_measurement_) MeasureLag();
  Pause(kTick);
}

Duration Fetcher::Recover() {
  in_touch_until_ = Instant::min();
  return {};
}

void Fetcher::Search() {
  Partitions fresh;
  FirstCounts first_counts = first_counts_;
  std::size_t total = 0;
  for (const std::string& topic : options_.topics) {
    const std::optional<std::int32_t> count = client_->CountPartitions(topic);
    if (!count) {
      const std::string problem = fmt::format("topic {} does not exist", topic);
      if (is_first_attempt() && next_search_ == Instant::min()) Refuse(problem);
      throw Outage(problem);
    }
    first_counts.try_emplace(topic, *count);
    total += static_cast<std::size_t>(*count);
    for (std::int32_t id = 0; id < *count; ++id) {
      if (!subtask_.Owns(PartitionLane(topic, id)) || known_.contains({topic, id})) continue;
      fresh.push_back(std::make_shared<Partition>(topic, id));
    }
  }
  ChooseStarts(fresh, first_counts);
  Partitions all = partitions_;
  all.insert(all.end(), fresh.begin(), fresh.end());
  BeginFetching(all);

  first_counts_ = std::move(first_counts);
  for (const auto& partition : fresh) Adopt(partition);
  {
    const std::lock_guard lock(mutex_);
    Findings& findings = findings_ ? *findings_ : findings_.emplace(Findings());
    findings.partitions.insert(findings.partitions.end(), fresh.begin(), fresh.end());
    findings.first_counts = first_counts_;
    findings.share = total == 0 ? 0 : static_cast<double>(all.size()) / static_cast<double>(total);
  }
  // Subtasks search at the same moments, so that partitions which appear together are found
  // together and do not make each other late.
  const Duration wall_time = std::chrono::system_clock::now().time_since_epoch();
  const Duration interval = options_.monitor_interval;
  next_search_ = options_.bounded ? kNever : Now() + (interval - wall_time % interval);
}

void Fetcher::ChooseStarts(const Partitions& fresh, const FirstCounts& first_counts) {
  using enum FetchOptions::Start;
  Partitions from_beginning;
  Partitions as_configured;
  for (const auto& partition : fresh) {
    // All that a partition holds came after the job began, if the partition itself did.
    const bool is_late = partition->id >= first_counts.at(partition->topic);
    (is_late || options_.start == kEarliest ? from_beginning : as_configured).push_back(partition);
  }
  Resolve(from_beginning, RD_KAFKA_OFFSET_BEGINNING, &Partition::next);
  if (options_.start == kLatest) Resolve(as_configured, RD_KAFKA_OFFSET_END, &Partition::next);
  if (options_.start == kCommitted) ReadCommitted(as_configured);
}

void Fetcher::ReadCommitted(const Partitions& partitions) {
  if (partitions.empty()) return;
  const std::string group = options_.group.value_or("");
  const std::string action = fmt::format("read the offsets of group {}", group);
  OffsetList offsets;
  for (const auto& each : partitions) offsets.Add(each->topic, each->id, RD_KAFKA_OFFSET_INVALID);
  client_->Check(rd_kafka_committed(client_->get(), offsets.get(), kRequestTimeoutMs), action);
  Partitions unknown;
  for (const auto& partition : partitions) {
    const auto& entry = offsets.At(partition->topic, partition->id);
    client_->Check(entry.err, action);
    partition->next = entry.offset;
    if (entry.offset < 0) unknown.push_back(partition);
  }
  if (unknown.empty()) return;

  // librdkafka answers in the first of each choice's several spellings.
  std::string reset(16, '\0');
  std::size_t size = reset.size();
  rd_kafka_conf_get(rd_kafka_conf(client_->get()), "auto.offset.reset", reset.data(), &size);
  if (!reset.starts_with("smallest") && !reset.starts_with("largest")) {
    throw PermanentError(fmt::format(
        "group {} has no offset for topic {}, partition {}; choose another 'start', or set "
        "auto.offset.reset to earliest or latest in 'properties'",
        group, unknown.front()->topic, unknown.front()->id));
  }
  Resolve(unknown, reset.starts_with("smallest") ? RD_KAFKA_OFFSET_BEGINNING : RD_KAFKA_OFFSET_END,
          &Partition::next);
}

void Fetcher::BeginFetching(const Partitions& partitions) {
  Partitions endless;
  for (const auto& partition : partitions) {
    if (options_.bounded && partition->stop == kNoOffset) endless.push_back(partition);
  }
  Resolve(endless, RD_KAFKA_OFFSET_END, &Partition::stop);
  for (const auto& partition : partitions) {
    if (partition->handle != nullptr) continue;
    rd_kafka_topic_t* topic = client_->Topic(partition->topic);
    if (rd_kafka_consume_start(topic, partition->id, partition->next) != 0) {
      throw Error(fmt::format("read topic {}, partition {}: {}", partition->topic, partition->id,
                              rd_kafka_err2str(rd_kafka_last_error())));
    }
    partition->handle = topic;
  }
}

void Fetcher::Resolve(const Partitions& partitions, std::int64_t logical,
                      std::atomic<std::int64_t> Partition::*into) {
  OffsetList offsets;
  for (const auto& partition : partitions) offsets.Add(partition->topic, partition->id, logical);
  client_->ResolveOffsets(offsets);
  for (const auto& each : partitions) (*each).*into = offsets.At(each->topic, each->id).offset;
}

void Fetcher::MeasureLag() {
  Resolve(partitions_, RD_KAFKA_OFFSET_END, &Partition::end);
  in_touch_until_ = Now() + kMeasurementLife;
  next_measurement_ = Now() + kMeasurementInterval;
  std::int64_t lag = 0;
  for (const auto& partition : partitions_) {
    const std::int64_t last = options_.bounded ? partition->stop : partition->end;
    lag += std::max<std::int64_t>(last - partition->next, 0);
  }
  const std::lock_guard lock(mutex_);
  if (lag_ != nullptr) lag_->Set(static_cast<std::uint64_t>(lag));
}

void Fetcher::SendCommit() {
  if (awaits_commit_) return;
  std::optional<OffsetList> offsets;
  {
    const std::lock_guard lock(mutex_);
    offsets.swap(uncommitted_);
  }
  if (!offsets) return;
  awaits_commit_ = rd_kafka_commit_queue(client_->get(), offsets->get(), commit_replies_.get(),
                                         nullptr, nullptr) == RD_KAFKA_RESP_ERR_NO_ERROR;
}

// A restore never depends on the group's offsets, so a commit that fails only draws a warning.
void Fetcher::AwaitCommit(int timeout_ms) {
  if (!awaits_commit_) return;
  const Event reply(rd_kafka_queue_poll(commit_replies_.get(), timeout_ms));
  if (!reply) return;
  awaits_commit_ = false;
  if (const auto error = rd_kafka_event_error(reply.get()); error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    Complain(fmt::format("commit offsets to group {}: {}", options_.group.value_or(""),
                         rd_kafka_err2str(error)));
  }
}

void Fetcher::Close() {
  if (!client_) return;
  AwaitCommit(kLastCommitTimeoutMs);
  SendCommit();
  AwaitCommit(kLastCommitTimeoutMs);
  for (const auto& partition : partitions_) {
    if (partition->handle != nullptr) rd_kafka_consume_stop(partition->handle, partition->id);
  }
  commit_replies_.reset();
  client_.reset();
}

}  // namespace weir::operators::kafka
