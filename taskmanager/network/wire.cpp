#include "taskmanager/network/wire.h"

#include "api/error.h"
#include "common/batch_codec.h"
#include "proto/control.pb.h"

namespace weir::taskmanager {
namespace {

constexpr std::uint32_t kMagic = 'W' | 'E' << 8 | kProtocolVersion << 16;
/// It holds little but a path.
constexpr std::uint32_t kMaxTriggerBytes = std::uint32_t{1} << 20;
constexpr const char* kNoTaskManager = "the peer is not a TaskManager of this version";

enum Flag : std::uint32_t { kStatus = 1, kIdle = 2, kEnded = 4, kBarrier = 8, kUnaligned = 16 };

std::uint32_t If(bool condition, Flag flag) { return condition ? std::uint32_t{flag} : 0; }

}  // namespace

std::size_t WireHeader::BodySize() const {
  if (magic != kMagic) throw Error(kNoTaskManager);
  if (trigger_size > kMaxTriggerBytes) throw Error("a barrier is malformed");
  return std::size_t{rows_size} + trigger_size;
}

Buffer EncodeGreeting() { return EncodeEnvelope({}); }

void RequireGreeting(std::string_view bytes) {
  if (!EncodeGreeting().view().starts_with(bytes)) throw Error(kNoTaskManager);
}

Buffer EncodeEnvelope(const Envelope& envelope) {
  WireHeader header{.magic = kMagic,
                    .attempt = Number(envelope.to.attempt),
                    .vertex = envelope.to.vertex,
                    .subtask = envelope.to.subtask,
                    .edge = envelope.edge,
                    .from_subtask = envelope.from_subtask,
                    .charge_bytes = envelope.charge_bytes,
                    .credit_bytes = envelope.credit_bytes};
  BufferBuilder out;
  out.Extend(sizeof header);
  if (!envelope.rows.empty()) EncodeBatch(envelope.rows, out);
  if (out.size() > UINT32_MAX) throw PermanentError("a row of over 4 GiB cannot be sent");
  header.rows_size = static_cast<std::uint32_t>(out.size() - sizeof header);
  if (const auto& status = envelope.status) {
    header.flags |= kStatus | If(status->idle, kIdle) | If(status->ended, kEnded);
    header.watermark = status->watermark;
  }
  if (const auto& barrier = envelope.barrier) {
    header.flags |= kBarrier | If(barrier->unaligned, kUnaligned);
    const std::string trigger = barrier->trigger->SerializeAsString();
    header.trigger_size = static_cast<std::uint32_t>(trigger.size());
    out.Append(trigger);
  }
  std::memcpy(out.data(), &header, sizeof header);
  return out.Finish();
}

Envelope DecodeEnvelope(const WireHeader& header, const Buffer& body) {
  const auto has = [&](Flag flag) { return (header.flags & flag) != 0; };
  Envelope envelope{.to = {AttemptId{header.attempt}, header.vertex, header.subtask},
                    .edge = header.edge,
                    .from_subtask = header.from_subtask,
                    .charge_bytes = header.charge_bytes,
                    .credit_bytes = header.credit_bytes};
  if (header.rows_size > 0) envelope.rows = DecodeBatch(body.Slice(0, header.rows_size));
  if (has(kStatus)) envelope.status = {header.watermark, has(kIdle), has(kEnded)};
  if (has(kBarrier)) {
    auto trigger = std::make_shared<proto::Trigger>();
    if (!trigger->ParseFromString(std::string(body.view().substr(header.rows_size)))) {
      throw Error("a barrier is malformed");
    }
    envelope.barrier = {std::move(trigger), has(kUnaligned)};
  }
  return envelope;
}

}  // namespace weir::taskmanager
