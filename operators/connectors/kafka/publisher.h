#pragma once

#include <map>
#include <span>

#include "operators/connectors/kafka/client.h"
#include "operators/connectors/kafka/outbox.h"
#include "operators/connectors/kafka/progress_log.h"

namespace weir::operators::kafka {

struct PublishOptions {
  ClientSettings client;
  std::string topic;
  bool exactly_once = true;
  std::string progress_topic = "weir-sink-progress";
};

/// Writes the released chunks of an Outbox to Kafka, for as long as that takes.
///
/// For exactly-once, whoever writes a stream first takes over its transactional id, which ends any
/// open transaction and fences the previous writer; then reads the stream's marker; and then writes
/// the chunks after it, each transaction with a new marker. After any trouble it starts over. Since
/// a released chunk never changes, that is safe for any number of writers at once: a zombie that
/// wins the id back only does some of its successor's work.
class Publisher final : public Worker {
 public:
  /// `stream` is the subtask's own. `earlier` are the ends of the restored streams of all subtasks;
  /// to keep a key's order across a rescale, no later generation is written before they are.
  Publisher(PublishOptions options, std::string stream, std::vector<Chunk> earlier,
            const Context& context);

  Outbox& outbox() { return outbox_; }
  /// When Kafka last took something.
  Instant last_progress() const { return last_progress_; }
  std::uint64_t written_messages() const { return written_messages_; }

 private:
  struct Writer {
    std::unique_ptr<Client> producer;
    std::uint64_t written = 0;
  };

  void Step() override;
  Duration Recover() override;
  void Close() override;

  std::unique_ptr<Client> MakeProducer(const std::string& transactional_id);
  void TakeOverStreams();
  bool IsTurnOf(std::uint64_t generation);
  void Transact(std::span<const Chunk> chunks);
  /// Returns the number of messages.
  std::size_t Produce(Client& producer, std::span<const Chunk> chunks);
  void AwaitDelivery(Client& producer, int max_outstanding);

  const PublishOptions options_;
  const std::string stream_;
  Outbox outbox_;
  std::atomic<Instant> last_progress_ = Now();
  std::atomic<std::uint64_t> written_messages_ = 0;

  // The thread's own.
  std::vector<Chunk> earlier_;
  std::map<std::string, Writer, std::less<>> writers_;  // By stream; empty until it can write.
  std::optional<ProgressLog> progress_;
  Client* in_transaction_ = nullptr;
  std::size_t round_bytes_;
  Duration give_way_{};  // After the next take-over that ends without a commit.
  std::vector<rd_kafka_message_t> messages_;
};

}  // namespace weir::operators::kafka
