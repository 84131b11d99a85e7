#include "operators/connectors/kafka/publisher.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace weir::operators::kafka {
namespace {

/// A round is written and then awaited, or committed. Rounds shrink after trouble, so that even a
/// very slow broker takes one within the transaction's timeout.
constexpr std::size_t kMaxRoundBytes = std::size_t{32} << 20;
constexpr std::size_t kMinRoundBytes = std::size_t{64} << 10;
/// Bounds librdkafka's memory, which is a few hundred bytes a message.
constexpr int kMaxOutstanding = 50'000;
constexpr Duration kIdlePause = Millis(500);
constexpr Duration kTurnPause = Millis(20);
/// Two writers of one stream fence each other until one pauses for as long as the other needs to
/// commit, so the pause doubles with every take-over that ends without a commit.
constexpr Duration kMinGiveWay = Millis(400);
constexpr Duration kMaxGiveWay = Millis(12'800);
constexpr int kTakeOverTimeoutMs = 30'000;
constexpr int kAbortTimeoutMs = 1000;

}  // namespace

Publisher::Publisher(PublishOptions options, std::string stream, std::vector<Chunk> earlier,
                     const Context& context)
    : Worker(options.client, context),
      options_(std::move(options)),
      stream_(std::move(stream)),
      earlier_(std::move(earlier)),
      round_bytes_(kMaxRoundBytes) {
  if (!options_.exactly_once) earlier_.clear();
}

void Publisher::Step() {
  Pause({});
  if (writers_.empty()) TakeOverStreams();
  Client& own = *writers_.at(stream_).producer;
  own.Poll();
  const std::vector<Chunk> chunks = outbox_.Peek(round_bytes_);
  if (!IsTurnOf(chunks.empty() ? UINT64_MAX : chunks.front().place().generation)) {
    return Pause(kTurnPause);
  }
  if (chunks.empty()) return Pause(kIdlePause);

  if (options_.exactly_once) {
    Transact(chunks);
    give_way_ = {};
  } else {
    const std::size_t count = Produce(own, chunks);
    AwaitDelivery(own, 0);
    written_messages_ += count;
  }
  last_progress_ = Now();
  outbox_.Remove(chunks.size());
  round_bytes_ = std::min(2 * round_bytes_, kMaxRoundBytes);
  if (writers_.size() > 1 && chunks.front().place().stream == stream_) {
    std::erase_if(writers_, [this](const auto& writer) { return writer.first != stream_; });
  }
}

Duration Publisher::Recover() {
  Duration pause{};
  if (options_.exactly_once && !writers_.empty()) {
    pause = std::exchange(give_way_, std::clamp(2 * give_way_, kMinGiveWay, kMaxGiveWay));
  }
  in_transaction_ = nullptr;
  writers_.clear();
  progress_.reset();
  round_bytes_ = std::max(round_bytes_ / 4, kMinRoundBytes);
  return pause;
}

void Publisher::Close() {
  // An open transaction holds up every reader until it times out.
  if (in_transaction_ != nullptr) {
    const Owned<rd_kafka_error_t, rd_kafka_error_destroy> ignored(
        rd_kafka_abort_transaction(in_transaction_->get(), kAbortTimeoutMs));
  }
  Recover();
}

std::unique_ptr<Client> Publisher::MakeProducer(const std::string& transactional_id) {
  Client::Role role{.type = RD_KAFKA_PRODUCER,
                    .defaults = {{"partitioner", "murmur2_random"}, {"retry.backoff.ms", "20"}},
                    .required = {{"enable.idempotence", "true"},
                                 {"delivery.report.only.error", "true"},
                                 {"queue.buffering.max.messages", "10000000"},
                                 {"queue.buffering.max.kbytes", "2097151"}}};
  if (options_.exactly_once) role.required.emplace_back("transactional.id", transactional_id);
  auto producer = std::make_unique<Client>(*this, role);
  // A broker that creates topics on demand says that it has no leader yet.
  if (!producer->CountPartitions(options_.topic)) {
    Pause(kIdlePause);
    if (!producer->CountPartitions(options_.topic)) {
      const std::string problem = fmt::format("topic {} does not exist", options_.topic);
      if (is_first_attempt() && written_messages_ == 0) Refuse(problem);
      throw Outage(problem);
    }
  }
  return producer;
}

void Publisher::TakeOverStreams() {
  if (!options_.exactly_once) {
    auto producer = MakeProducer({});
    writers_[stream_].producer = std::move(producer);
    return;
  }
  std::set<std::string> streams = {stream_};
  for (const Chunk& chunk : outbox_.CopyAll()) streams.emplace(chunk.place().stream);
  std::set<std::string> watched = streams;
  for (const Chunk& end : earlier_) watched.emplace(end.place().stream);
  ProgressLog& progress = progress_.emplace(*this, options_.progress_topic, watched);

  // All of them before any marker is read, or one's open transaction would hide another's marker.
  std::map<std::string, Writer, std::less<>> writers;
  for (const std::string& stream : streams) {
    Client& producer = *(writers[stream].producer = MakeProducer(stream));
    producer.Topic(options_.progress_topic);  // Starts looking it up.
    producer.Check(rd_kafka_init_transactions(producer.get(), kTakeOverTimeoutMs),
                   fmt::format("take over the transactional id {}", stream));
    last_progress_ = Now();
    Pause({});
  }
  progress.CatchUp();
  for (auto& [stream, writer] : writers) writer.written = progress.Written(stream);
  writers_ = std::move(writers);
}

bool Publisher::IsTurnOf(std::uint64_t generation) {
  if (!progress_) return true;
  const auto is_pending = [&](const Chunk& end) {
    return progress_->Written(end.place().stream) < end.place().number;
  };
  const auto comes_first = [&](const Chunk& end) { return end.place().generation < generation; };
  if (std::ranges::any_of(earlier_, comes_first)) {
    const auto written = [&] {
      std::uint64_t chunks = 0;
      for (const Chunk& end : earlier_) chunks += progress_->Written(end.place().stream);
      return chunks;
    };
    const std::uint64_t before = written();
    progress_->CatchUp();
    // The subtasks that come first may have died, so an answer from Kafka alone is no progress.
    if (written() > before) last_progress_ = Now();
  }
  std::erase_if(earlier_, std::not_fn(is_pending));
  if (earlier_.empty()) progress_.reset();
  return std::ranges::none_of(earlier_, comes_first);
}

void Publisher::Transact(std::span<const Chunk> chunks) {
  const StreamPlace& first = chunks.front().place();
  Writer& writer = writers_.find(first.stream)->second;
  const std::uint64_t end = chunks.back().place().number + 1;
  if (writer.written >= end) return;
  if (writer.written >= first.number) {
    chunks = chunks.subspan(writer.written - first.number);
  } else {
    Log(log::Level::kWarn,
        fmt::format("topic {} does not record what {} has written; if the topic was removed or is "
                    "not compacted, the rows of the last checkpoint may be repeated",
                    options_.progress_topic, first.stream));
  }
  Client& producer = *writer.producer;
  producer.Check(rd_kafka_begin_transaction(producer.get()), "begin a transaction");
  in_transaction_ = &producer;
  const std::size_t count = Produce(producer, chunks);
  ProgressLog::Record(producer, options_.progress_topic, first.stream, end);
  AwaitDelivery(producer, 0);
  in_transaction_ = nullptr;
  producer.Check(rd_kafka_commit_transaction(producer.get(), -1), "commit a transaction");
  writer.written = end;
  written_messages_ += count;
}

std::size_t Publisher::Produce(Client& producer, std::span<const Chunk> chunks) {
  std::size_t count = 0;
  for (const Chunk& chunk : chunks) {
    messages_.clear();
    for (std::string_view entries = chunk.entries(); !entries.empty();) {
      const auto [key, value] = Chunk::TakeEntry(entries);
      // librdkafka only copies from these.
      messages_.push_back({.payload = value ? const_cast<char*>(value->data()) : nullptr,
                           .len = value ? value->size() : 0,
                           .key = key ? const_cast<char*>(key->data()) : nullptr,
                           .key_len = key ? key->size() : 0});
    }
    const int size = static_cast<int>(messages_.size());
    if (rd_kafka_produce_batch(producer.Topic(options_.topic), RD_KAFKA_PARTITION_UA,
                               RD_KAFKA_MSG_F_COPY, messages_.data(), size) != size) {
      for (const rd_kafka_message_t& message : messages_) {
        producer.Check(message.err,
                       fmt::format("write {} bytes to topic {}", message.len, options_.topic));
      }
      throw Outage(fmt::format("write to topic {}: a message was not taken", options_.topic));
    }
    count += messages_.size();
    AwaitDelivery(producer, kMaxOutstanding);
  }
  return count;
}

void Publisher::AwaitDelivery(Client& producer, int max_outstanding) {
  for (int before = rd_kafka_outq_len(producer.get()); before > max_outstanding;) {
    rd_kafka_flush(producer.get(), max_outstanding == 0 ? 100 : 2);
    producer.Poll();
    Pause({});
    const int now = rd_kafka_outq_len(producer.get());
    if (now < before) last_progress_ = Now();
    before = now;
  }
  producer.Poll();
}

}  // namespace weir::operators::kafka
