#include <algorithm>
#include <random>
#include <tuple>

#include "api/units.h"
#include "operators/connectors/kafka/kafka.h"
#include "operators/connectors/kafka/message_encoder.h"
#include "operators/connectors/kafka/publisher.h"

namespace weir::operators {
namespace kafka {
namespace {

/// The Outbox, and for each stream in it a chunk without messages at its end.
constexpr std::string_view kChunksState = "unwritten-chunks";
constexpr std::string_view kStreamsState = "unfinished-streams";
constexpr std::size_t kChunkBytes = std::size_t{256} << 10;

/// An aligned barrier can only come behind more rows, so a buffer that is full of rows which await
/// a checkpoint goes on growing, by its size in this time, up to this many times its size.
constexpr Duration kOverdraftTime = Millis(120'000);
constexpr std::size_t kMaxOverdraft = 4;

/// How long the task may be kept from its mailbox while it waits for room.
constexpr Duration kRoomWait = Millis(1);
constexpr Duration kWatchInterval = Millis(100);
/// How long Kafka may take nothing before the last commit, or a sink that is closing, gives up.
constexpr Duration kLastCommitPatience = Millis(20'000);
constexpr Duration kClosingPatience = Millis(10'000);
constexpr Duration kMaxClosingTime = Millis(60'000);

struct SinkOptions {
  PublishOptions publish;
  MessageEncoder encoder;
  std::string id_prefix = "weir";
  std::size_t buffer_bytes = std::size_t{256} << 20;
};

std::vector<Chunk> RestoreChunks(Context& context, std::string_view state) {
  std::vector<Chunk> chunks;
  for (StateItem& item : context.TakeRestored(state).items) chunks.emplace_back(std::move(item));
  std::ranges::sort(chunks, {}, [](const Chunk& chunk) {
    return std::tie(chunk.place().generation, chunk.place().stream, chunk.place().number);
  });
  return chunks;
}

/// Keeps messages in its state until they are in Kafka, so no snapshot waits for the broker.
/// Exactly-once releases them to the Publisher when their snapshot is committed, and at-least-once
/// at once.
class KafkaSink final : public Operator {
 public:
  explicit KafkaSink(std::shared_ptr<const SinkOptions> options) : options_(std::move(options)) {}

  // A job that is cancelled may never be restored.
  ~KafkaSink() override {
    if (!publisher_) return;
    try {
      AwaitWritten(kClosingPatience, Now() + kMaxClosingTime);
    } catch (const std::exception& error) {
      log::Warn("{}; a restore from the latest snapshot writes the remaining rows", error.what());
    }
    publisher_->Stop();
  }

  void Open(Context& context) override {
    clock_ = &context.clock();
    sent_ = &context.Metric("numRecordsSend");
    pending_bytes_ = &context.Metric("pendingBytes");
    lane_ = SplitLane(context.subtask().index);
    std::random_device random;  // A job's id may be configured, and so come again.
    stream_ = fmt::format("{}-{}-{}-{}-{}-{:08x}{:08x}", options_->id_prefix, context.job_id(),
                          context.operator_id(), context.attempt(), context.subtask().index,
                          random(), random());
    std::vector<Chunk> earlier = RestoreChunks(context, kStreamsState);
    if (!earlier.empty()) generation_ = earlier.back().place().generation + 1;
    auto publisher =
        std::make_shared<Publisher>(options_->publish, stream_, std::move(earlier), context);
    for (Chunk& chunk : RestoreChunks(context, kChunksState)) {
      added_ = publisher->outbox().Add(std::move(chunk));
    }
    publisher->Start("kafka-sink");
    publisher_ = std::move(publisher);
    Release(added_);
  }

  Progress Process(const Slice& slice, Output& /*output*/) override {
    const std::size_t before = open_.size();
    options_->encoder.Append(slice.rows, scratch_, open_);
    if (IsFull()) Overdraw(open_.size() - before);
    const bool exactly_once = options_->publish.exactly_once;
    if (!exactly_once || open_.size() >= kChunkBytes) Seal();
    if (!exactly_once) Release(added_);
    return {slice.rows.size()};
  }

  void OnInputEnd(std::size_t /*input*/) override { phase_ = Phase::kEnding; }

  // The work is to wait: for room before further input, and for Kafka before the end.
  bool HasWork() override {
    publisher_->RethrowFailure();
    UpdateMetrics();
    const bool is_writing = publisher_->outbox().has_released();
    if (phase_ == Phase::kRunning) return IsFull() && (is_writing || Now() < overdrawn_until_);
    if (!is_writing) phase_ = Phase::kEnded;
    return phase_ == Phase::kEnding;
  }

  std::size_t Work(std::size_t /*budget*/, Output& /*output*/) override {
    if (publisher_->outbox().has_released()) {
      publisher_->outbox().AwaitRemoval(kRoomWait);
    } else if (phase_ == Phase::kRunning) {
      clock_->Sleep(kRoomWait);
    }
    return 0;
  }

  Instant WakeAt() override { return clock_->Now() + kWatchInterval; }

  void TakeSnapshot(Snapshot& snapshot) override {
    Seal();
    OperatorState chunks;
    OperatorState ends;
    const std::vector<Chunk> all = publisher_->outbox().CopyAll();
    for (auto chunk = all.begin(); chunk != all.end(); ++chunk) {
      chunks.items.push_back(chunk->item());
      StreamPlace end = chunk->place();
      ++end.number;
      if (std::next(chunk) == all.end() || std::next(chunk)->place().stream != end.stream) {
        ends.items.push_back(Chunk::Make(lane_, end).item());
      }
    }
    snapshot.Put(kChunksState, std::move(chunks));
    snapshot.Put(kStreamsState, std::move(ends));
    if (options_->publish.exactly_once) added_by_epoch_[snapshot.epoch()] = added_;
  }

  void Commit(Epoch epoch) override {
    const auto later = added_by_epoch_.upper_bound(epoch);
    if (later != added_by_epoch_.begin()) Release(std::prev(later)->second);
    added_by_epoch_.erase(added_by_epoch_.begin(), later);
  }

  void AwaitCommitted() override { AwaitWritten(kLastCommitPatience, kNever); }

 private:
  /// kEnded: the task has been allowed to announce the end.
  enum class Phase { kRunning, kEnding, kEnded };

  std::size_t size_bytes() const { return publisher_->outbox().size_bytes() + open_.size(); }
  bool IsFull() const { return size_bytes() >= options_->buffer_bytes; }

  void Overdraw(std::size_t added_bytes) {
    if (!options_->publish.exactly_once || publisher_->outbox().has_released()) return;
    constexpr std::string_view kAdvice =
        "checkpoint more often, raise 'buffer-size', or choose 'guarantee: at-least-once'";
    const std::size_t limit = options_->buffer_bytes;
    if (size_bytes() - added_bytes > kMaxOverdraft * limit) {
      throw PermanentError(fmt::format("more than {} of rows wait for a checkpoint; {}",
                                       FormatSize(kMaxOverdraft * limit), kAdvice));
    }
    if (overdrawn_until_ == Instant::min()) {
      log::Warn("{} of rows wait for a checkpoint, so the Kafka sink slows down; {}",
                FormatSize(limit), kAdvice);
    }
    const double share = static_cast<double>(std::min(added_bytes, limit / kMaxOverdraft)) /
                         static_cast<double>(limit);
    overdrawn_until_ = Now() + std::chrono::ceil<Duration>(kOverdraftTime * share);
  }

  void Seal() {
    if (open_.size() == 0) return;
    added_ = publisher_->outbox().Add(
        Chunk::Make(lane_, {stream_, generation_, next_number_++}, open_.view()));
    open_.Resize(0);
  }

  void Release(std::uint64_t count) {
    if (!publisher_->outbox().has_released()) writing_since_ = Now();
    publisher_->outbox().Release(count);
    publisher_->Wake();
  }

  void AwaitWritten(Duration patience, Instant deadline) {
    while (publisher_->outbox().has_released()) {
      publisher_->RethrowFailure();
      const Instant stuck_since = std::max(writing_since_, publisher_->last_progress());
      if (Now() > std::min(stuck_since + patience, deadline)) {
        throw Error(fmt::format("write to topic {}: Kafka at {} is away or too slow",
                                options_->publish.topic, options_->publish.client.servers));
      }
      publisher_->outbox().AwaitRemoval(kWatchInterval);
    }
    UpdateMetrics();
  }

  void UpdateMetrics() {
    sent_->Set(publisher_->written_messages());
    pending_bytes_->Set(size_bytes());
  }

  std::shared_ptr<const SinkOptions> options_;  // The subtasks may outlive the Blueprint.
  Clock* clock_ = nullptr;
  Counter* sent_ = nullptr;
  Counter* pending_bytes_ = nullptr;
  std::shared_ptr<Publisher> publisher_;
  Phase phase_ = Phase::kRunning;

  Lane lane_{};
  std::string stream_;
  std::uint64_t generation_ = 0;
  std::uint64_t next_number_ = 0;
  BufferBuilder open_;  // The entries of the next chunk.
  BufferBuilder scratch_;

  std::uint64_t added_ = 0;  // Chunks, to the outbox.
  std::map<Epoch, std::uint64_t> added_by_epoch_;
  Instant writing_since_;
  Instant overdrawn_until_ = Instant::min();
};

std::size_t ParseBufferSize(const Setting& setting) {
  constexpr std::uint64_t kLeast = std::uint64_t{1} << 20;
  constexpr std::uint64_t kMost = std::uint64_t{1} << 40;
  const std::string& text = setting.AsText();
  std::uint64_t size_bytes = 0;
  try {
    size_bytes = ParseSize(text);
  } catch (const UsageError& error) {
    setting.Fail(error.what());
  }
  if (size_bytes < kLeast || size_bytes > kMost) {
    setting.Fail(fmt::format("expected {} to {}", FormatSize(kLeast), FormatSize(kMost)));
  }
  return size_bytes;
}

SinkOptions ParseSinkOptions(const Setting& options, const Schema& schema) {
  // Not nested in one initialiser: GCC 12 destroys the inner aggregate twice if a later part
  // throws.
  PublishOptions publish{.client = ClientSettings::Parse(options)};
  publish.topic = AsTopic(options.Require("topic"));
  MessageEncoder encoder(options, schema);
  SinkOptions sink{std::move(publish), std::move(encoder)};
  if (const Setting* guarantee = options.Find("guarantee")) {
    sink.publish.exactly_once = guarantee->AsChoice({"exactly-once", "at-least-once"}) == 0;
  }
  if (const Setting* size = options.Find("buffer-size")) sink.buffer_bytes = ParseBufferSize(*size);
  const auto transactional = [&](std::string_view key) {
    const Setting* setting = options.Find(key);
    if (setting != nullptr && !sink.publish.exactly_once) {
      setting->Fail("at-least-once uses no transactions");
    }
    return setting;
  };
  if (const Setting* prefix = transactional("transactional-id-prefix")) {
    sink.id_prefix = prefix->AsText();
  }
  if (const Setting* topic = transactional("progress-topic")) {
    sink.publish.progress_topic = AsTopic(*topic);
  }
  if (sink.publish.topic == sink.publish.progress_topic) {
    options.Require("topic").Fail("this is the sink's 'progress-topic'");
  }
  return sink;
}

}  // namespace
}  // namespace kafka

Blueprint DefineKafkaSink(const Definition& definition) {
  definition.options.AllowOnly({"bootstrap-servers", "topic", "format", "key", "guarantee",
                                "properties", "buffer-size", "transactional-id-prefix",
                                "progress-topic"});
  const auto options = std::make_shared<const kafka::SinkOptions>(
      kafka::ParseSinkOptions(definition.options, definition.inputs.at(0).schema));
  return {.states = {{.name = std::string(kafka::kChunksState),
                      .kind = StateKind::kSplit,
                      .signature = "progress in topic " + options->publish.progress_topic},
                     {.name = std::string(kafka::kStreamsState), .kind = StateKind::kUnion}},
          .create = [options] { return std::make_unique<kafka::KafkaSink>(options); }};
}

}  // namespace weir::operators
