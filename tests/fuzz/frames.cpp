#include <algorithm>
#include <numeric>

#include "api/error.h"
#include "api/keys.h"
#include "common/batch_codec.h"
#include "targets.h"
#include "taskmanager/network/wire.h"

namespace weir::fuzz {
namespace {

using taskmanager::WireHeader;

bool SameRows(const Batch& a, const Batch& b) {
  return std::ranges::equal(a.lanes(), b.lanes()) && std::ranges::equal(a.times(), b.times()) &&
         std::ranges::equal(a.columns(), b.columns(), SameValues);
}

/// Rows that were decoded can be used as any others.
void CheckRows(const Batch& rows) {
  WEIR_CHECK(std::ranges::all_of(rows.columns(), IsSound));
  std::vector<std::uint32_t> all(rows.size());
  std::iota(all.begin(), all.end(), 0);
  WEIR_CHECK(SameRows(rows.Take(all), rows));
  std::vector<std::uint64_t> hashes(rows.size());
  HashRows(rows.columns(), hashes);

  const std::size_t half = rows.size() / 2;
  const std::vector<Batch> halves = {rows.Slice(0, half), rows.Slice(half, rows.size() - half)};
  BufferBuilder frame;
  EncodeBatch(Batch::Concat(halves), frame);
  WEIR_CHECK(SameRows(DecodeBatch(frame.Finish()), rows));
}

/// As a connection does: nothing, if the message is incomplete.
std::optional<taskmanager::Envelope> Receive(std::string_view bytes) {
  WireHeader header{};
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  bytes.remove_prefix(sizeof header);
  if (header.BodySize() > bytes.size()) return std::nullopt;
  return DecodeEnvelope(header, Buffer::Copy(bytes.substr(0, header.BodySize())));
}

/// Gives the message this protocol version's magic number, so that seeds outlive a version.
std::string WithMagic(std::string_view message) {
  constexpr std::size_t kSize = sizeof(WireHeader::magic);
  return std::string(taskmanager::EncodeEnvelope({}).view().substr(0, kSize))
      .append(message.substr(std::min(kSize, message.size())));
}

}  // namespace

bool Frames(std::string_view input) {
  std::optional<taskmanager::Envelope> envelope;
  try {
    envelope = input.starts_with("WE")
                   ? Receive(WithMagic(input))
                   : taskmanager::Envelope{.rows = DecodeBatch(Buffer::Copy(input))};
  } catch (const Error&) {
    return false;
  }
  if (!envelope) return false;
  CheckRows(envelope->rows);
  const auto again = Receive(EncodeEnvelope(*envelope).view());
  WEIR_CHECK(again && again->to == envelope->to && again->status == envelope->status &&
             again->barrier.has_value() == envelope->barrier.has_value());
  WEIR_CHECK(envelope->rows.empty() || SameRows(again->rows, envelope->rows));
  return true;
}

}  // namespace weir::fuzz
