#include "operators/connectors/kafka/partition_split.h"

#include <algorithm>

#include "operators/connectors/source/position.h"

namespace weir::operators::kafka {
namespace {

/// A stored format: see position.h. The topic's name follows.
struct StoredPartition {
  std::int64_t id = 0;
  std::int64_t next = 0;
  std::int64_t stop = kNoOffset;
};

}  // namespace

std::shared_ptr<Partition> PartitionSplit::Decode(std::string_view position) {
  StoredPartition stored;
  const std::string_view topic = DecodePosition(position, stored);
  auto partition =
      std::make_shared<Partition>(std::string(topic), static_cast<std::int32_t>(stored.id));
  partition->next = stored.next;
  partition->stop = stored.stop;
  return partition;
}

PartitionSplit::PartitionSplit(std::shared_ptr<Partition> partition, Fetcher& fetcher,
                               MessageDecoder& decoder)
    : partition_(std::move(partition)),
      fetcher_(fetcher),
      decoder_(decoder),
      lane_(PartitionLane(partition_->topic, partition_->id)) {}

std::string PartitionSplit::Position() const {
  return EncodePosition(StoredPartition{partition_->id, partition_->next, partition_->stop},
                        partition_->topic);
}

bool PartitionSplit::HasEnded() const {
  return partition_->stop != kNoOffset && partition_->next >= partition_->stop;
}

SplitRows PartitionSplit::Read(std::size_t max_rows) {
  fetcher_.RethrowFailure();
  if (HasEnded()) return {.next = SplitRows::Next::kEnd};
  rd_kafka_topic_t* handle = partition_->handle;
  if (handle == nullptr) return {.next = SplitRows::Next::kDelayed};

  const std::size_t count = Consume(handle, max_rows);
  SplitRows rows = decoder_.Finish();
  for (BadRow& bad : rows.bad) {
    bad.origin = partition_->topic;
    bad.error = fmt::format("partition {}: {}", partition_->id, bad.error);
  }
  const bool is_behind = partition_->next < partition_->end;
  if (HasEnded()) {
    rows.next = SplitRows::Next::kEnd;
  } else if (count < max_rows) {
    const bool is_idle = !is_behind && partition_->end != kNoOffset && fetcher_.IsInTouch();
    rows.next = is_idle ? SplitRows::Next::kWait : SplitRows::Next::kDelayed;
  }
  taken_messages_ += count;
  if (taken_messages_ >= Fetcher::kHurryMessages || taken_bytes_ >= Fetcher::kHurryBytes ||
      (count == 0 && is_behind)) {
    taken_messages_ = taken_bytes_ = 0;
    fetcher_.Hurry();
  }
  return rows;
}

std::size_t PartitionSplit::Consume(rd_kafka_topic_t* handle, std::size_t max_messages) {
  decoder_.Start();
  if (messages_.size() < max_messages) messages_.resize(max_messages);
  const ssize_t count =
      rd_kafka_consume_batch(handle, partition_->id, 0, messages_.data(), max_messages);
  if (count < 0) {
    throw Error(fmt::format("read topic {}, partition {}: {}", partition_->topic, partition_->id,
                            rd_kafka_err2str(rd_kafka_last_error())));
  }
  // The client cannot be closed while a message of it is alive.
  const std::vector<Message> messages(messages_.begin(), messages_.begin() + count);
  const std::int64_t stop = partition_->stop == kNoOffset ? INT64_MAX : partition_->stop.load();
  std::int64_t next = partition_->next;
  for (const Message& message : messages) {
    if (next >= stop) break;
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      next = message->offset + 1;
      taken_bytes_ += message->len;
      if (message->payload == nullptr || message->offset >= stop) continue;
      decoder_.Add(message->offset, {static_cast<const char*>(message->payload), message->len});
    } else if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      next = message->offset;  // Past the markers and aborted messages of transactions.
    } else {
      OnError(*message, next);
    }
  }
  partition_->next = std::min(next, std::max(stop, partition_->next.load()));
  return messages.size();
}

void PartitionSplit::OnError(const rd_kafka_message_t& message, std::int64_t next) {
  const std::string place =
      fmt::format("topic {}, partition {}, offset {}", partition_->topic, partition_->id, next);
  const std::string problem = fetcher_.settings().Redact(
      fmt::format("read {}: {}", place, rd_kafka_message_errstr(&message)));
  switch (message.err) {
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
      throw PermanentError(fmt::format(
          "read {}: the offset has expired, or the topic was replaced, so rows are lost; to go on "
          "without them, set auto.offset.reset to earliest or latest in 'properties'",
          place));
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
      return fetcher_.Complain(problem);
    default:
      // After some errors, such as a wrong checksum, librdkafka goes on behind the messages.
      throw Error(problem);
  }
}

BadRow PartitionSplit::Describe(std::size_t row) const {
  BadRow bad = decoder_.Describe(row);
  bad.origin = partition_->topic;
  return bad;
}

}  // namespace weir::operators::kafka
