#include <algorithm>
#include <map>

#include "operators/connectors/kafka/kafka.h"
#include "operators/connectors/kafka/partition_split.h"
#include "operators/connectors/source/position.h"
#include "operators/connectors/source/source_operator.h"

namespace weir::operators {
namespace kafka {
namespace {

/// An item per subtask and topic: a position of one number, its FirstCounts entry.
constexpr std::string_view kTopicsState = "topics";
/// How often the task looks at what the Fetcher has found.
constexpr Duration kLookInterval = Millis(20);
/// Snapshots that fail are never committed, and must not pile up.
constexpr std::size_t kMaxUncommitted = 64;

FirstCounts RestoreFirstCounts(Context& context) {
  FirstCounts counts;
  for (const StateItem& item : context.TakeRestored(kTopicsState).items) {
    std::int64_t stored = 0;
    const std::string topic(DecodePosition(item.bytes.view(), stored));
    const auto count = static_cast<std::int32_t>(stored);
    std::int32_t& least = counts.try_emplace(topic, count).first->second;
    least = std::min(least, count);
  }
  return counts;
}

class KafkaSource final : public Source {
 public:
  KafkaSource(FetchOptions options, InputFormat format, Context& context)
      : options_(std::move(options)),
        format_(std::move(format)),
        clock_(context.clock()),
        first_counts_(RestoreFirstCounts(context)),
        fetcher_(std::make_shared<Fetcher>(options_, first_counts_, context)),
        decoder_(format_) {}
  ~KafkaSource() override { fetcher_->Leave(); }

  std::unique_ptr<Split> Resume(std::string_view position) override {
    std::shared_ptr<Partition> partition = PartitionSplit::Decode(position);
    if (std::ranges::count(options_.topics, partition->topic) == 0) return nullptr;
    if (!options_.bounded) partition->stop = kNoOffset;
    fetcher_->Adopt(partition);
    return Read(std::move(partition));
  }

  std::vector<std::unique_ptr<Split>> Discover() override {
    if (phase_ == Phase::kRestoring) {
      fetcher_->Start("kafka-source");
      phase_ = Phase::kSearching;
    }
    fetcher_->RethrowFailure();
    std::vector<std::unique_ptr<Split>> splits;
    if (auto findings = fetcher_->TakeFindings()) {
      for (auto& partition : findings->partitions) splits.push_back(Read(std::move(partition)));
      first_counts_ = std::move(findings->first_counts);
      share_ = findings->share;
      phase_ = Phase::kReading;
    }
    const bool is_last = options_.bounded && phase_ == Phase::kReading;
    next_discovery_ = is_last ? kNever : clock_.Now() + kLookInterval;
    return splits;
  }

  Instant NextDiscovery() const override { return next_discovery_; }
  double Share() const override { return share_; }
  bool IsSearching() const override { return phase_ != Phase::kReading; }

  void TakeSnapshot(Snapshot& snapshot) override {
    OperatorState state;
    for (const auto& [topic, count] : first_counts_) {
      state.items.push_back({.bytes = Buffer::Copy(EncodePosition(std::int64_t{count}, topic))});
    }
    snapshot.Put(kTopicsState, std::move(state));
    if (!options_.group || partitions_.empty()) return;
    OffsetList& offsets = uncommitted_[snapshot.epoch()];
    for (const auto& each : partitions_) offsets.Add(each->topic, each->id, each->next);
    if (uncommitted_.size() > kMaxUncommitted) uncommitted_.erase(uncommitted_.begin());
  }

  void Commit(Epoch epoch) override {
    const auto found = uncommitted_.find(epoch);
    if (found == uncommitted_.end()) return;
    fetcher_->CommitToGroup(std::move(found->second));
    uncommitted_.erase(uncommitted_.begin(), std::next(found));
  }

 private:
  enum class Phase { kRestoring, kSearching, kReading };

  std::unique_ptr<Split> Read(std::shared_ptr<Partition> partition) {
    partitions_.push_back(partition);
    return std::make_unique<PartitionSplit>(std::move(partition), *fetcher_, decoder_);
  }

  FetchOptions options_;
  InputFormat format_;
  Clock& clock_;
  FirstCounts first_counts_;
  std::shared_ptr<Fetcher> fetcher_;
  MessageDecoder decoder_;
  Phase phase_ = Phase::kRestoring;
  std::vector<std::shared_ptr<Partition>> partitions_;
  std::map<Epoch, OffsetList> uncommitted_;
  double share_ = 0;
  Instant next_discovery_ = kNever;
};

FetchOptions ParseFetchOptions(const Setting& options) {
  FetchOptions fetch{.client = ClientSettings::Parse(options)};
  const Setting& topics = options.Require("topic");
  for (const Setting& topic : topics.AsList()) {
    if (std::ranges::count(fetch.topics, AsTopic(topic)) > 0) topic.Fail("a topic is named twice");
    fetch.topics.push_back(topic.text);
  }
  if (fetch.topics.empty()) topics.Fail("expected at least one topic");
  if (const Setting* group = options.Find("group-id")) {
    if (group->AsText().empty()) group->Fail("expected a name");
    fetch.group = group->text;
  }
  if (const Setting* start = options.Find("start")) {
    fetch.start =
        static_cast<FetchOptions::Start>(start->AsChoice({"earliest", "latest", "committed"}));
    if (fetch.start == FetchOptions::Start::kCommitted && !fetch.group) {
      start->Fail("'committed' needs a 'group-id'");
    }
  }
  if (const Setting* bounded = options.Find("bounded")) fetch.bounded = bounded->AsBool();
  if (const Setting* interval = options.Find("monitor-interval")) {
    if (fetch.bounded) interval->Fail("a bounded source does not look for new partitions");
    fetch.monitor_interval = interval->AsMillis(Millis(100));
  }
  return fetch;
}

InputFormat ParseFormat(const Setting& options) {
  InputFormat format = InputFormat::Parse(options);
  if (format.kind != InputFormat::Kind::kCsv) return format;
  for (const InputField& field : format.fields) {
    if (field.from == field.name) continue;
    options.Require("schema")
        .Require(field.name)
        .Fail("a CSV message has no header for 'from' to name; list the fields in its order");
  }
  return format;
}

}  // namespace
}  // namespace kafka

Blueprint DefineKafkaSource(const Definition& definition) {
  const Setting& options = definition.options;
  AllowSourceOptions(
      options, {"bootstrap-servers", "topic", "group-id", "start", "bounded", "format", "schema",
                "null-literal", "delimiter", "monitor-interval", "properties"});
  const kafka::FetchOptions fetch = kafka::ParseFetchOptions(options);
  const InputFormat format = kafka::ParseFormat(options);
  const auto create = [fetch, format](Context& context) {
    return std::make_unique<kafka::KafkaSource>(fetch, format, context);
  };
  Blueprint blueprint = DefineSource(definition, {.schema = format.schema(),
                                                  .bounded = fetch.bounded,
                                                  .interleaved = true,
                                                  .position_name = "offset",
                                                  .signature = "Kafka partitions",
                                                  .create = create});
  blueprint.states.push_back({.name = std::string(kafka::kTopicsState), .kind = StateKind::kUnion});
  return blueprint;
}

}  // namespace weir::operators
