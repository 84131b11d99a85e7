#include "operators/keyed/join/join_buffer.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/records.h"
#include "operators/keyed/time_range.h"

namespace weir::operators {
namespace {

using std::int64_t;

// A bucket's record. Its rows have the positions from 0.
constexpr Cell<int64_t> kBucketRows{0};
constexpr Cell<int64_t> kBucketBytes{8};
constexpr Cell<Timestamp> kBucketFirst{16};
constexpr Cell<Timestamp> kBucketLast{24};

/// Expiries are rounded up to this fraction of a bucket, since timers that share a time are cheap.
constexpr Timestamp kExpiriesPerBucket = 16;
/// Fewer rows than this are not worth setting a bucket's timer again for.
constexpr std::size_t kLeastErased = 8;

void RequirePresent(std::string_view record) {
  if (record.data() == nullptr) throw PermanentError("a join's stored row is missing");
}

}  // namespace

std::vector<StateSpec> JoinBuffer::Shape::States(const KeyBy& key_by) const {
  const Field bucket{"bucket.start", Type::kTimestamp};
  std::vector<StateSpec> states = {
      key_by.State(name + ".buckets", StateKind::kKeyed, {bucket},
                   {{"rows", Type::kBigInt},
                    {"bytes", Type::kBigInt},
                    {"first", Type::kTimestamp},
                    {"last", Type::kTimestamp}}),
      key_by.State(name + ".expiries", StateKind::kTimers, {bucket}),
      key_by.State(name + ".rows", StateKind::kKeyed, {bucket, {"bucket.position", Type::kBigInt}},
                   RowCodec(schema).Fields())};
  // A record marks NULLs by position, so fields cannot be matched by name as an aggregate's are.
  states.back().signature = fmt::format("fields {}", fmt::join(FieldNames(schema), ", "));
  return states;
}

JoinBuffer::JoinBuffer(Shape shape, Context& context)
    : shape_(std::move(shape)),
      width_(shape_.latest - shape_.earliest + 1),
      codec_(shape_.schema),
      buckets_(context.GetKeyedState(shape_.name + ".buckets")),
      rows_(context.GetKeyedState(shape_.name + ".rows")),
      expiries_(context.GetTimers(shape_.name + ".expiries")) {}

Timestamp JoinBuffer::ExpiryOf(Timestamp time) const {
  const Timestamp step = std::max<Timestamp>(width_ / kExpiriesPerBucket, 1);
  return FloorTo(time - shape_.earliest, step) + step - 1;
}

void JoinBuffer::NameOwnBuckets(const Keys& keys, std::span<const Timestamp> times) {
  bucket_keys_.Clear();
  for (std::size_t i = 0; i < times.size(); ++i) {
    bucket_keys_.Append(keys[i], FloorTo(times[i], width_));
  }
}

JoinBuffer::Place JoinBuffer::Add(const Keys& keys, const Batch& rows) {
  const auto times = rows.times();
  const auto records = codec_.Encode(rows);
  NameOwnBuckets(keys, times);
  opened_.resize(rows.size());
  buckets_.Modify(bucket_keys_, opened_);
  row_keys_.Clear();
  timer_keys_.Clear();
  timer_times_.clear();
  int64_t position = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    char* bucket = opened_[i];
    position = kBucketRows.Get(bucket);
    row_keys_.Append(bucket_keys_[i], position);
    kBucketRows.Set(bucket, position + 1);
    kBucketBytes.Set(bucket, kBucketBytes.Get(bucket) + std::ssize(records[i]));
    kBucketFirst.Set(bucket,
                     position == 0 ? times[i] : std::min(times[i], kBucketFirst.Get(bucket)));
    kBucketLast.Set(bucket, position == 0 ? times[i] : std::max(times[i], kBucketLast.Get(bucket)));
    if (position > 0) continue;
    timer_keys_.Append(bucket_keys_[i]);
    timer_times_.push_back(ExpiryOf(times[i]));
  }
  rows_.Write(row_keys_, records);
  expiries_.Add(timer_keys_, timer_times_);
  return {FloorTo(times.back(), width_), position};
}

Batch JoinBuffer::Get(Key key, Place place) {
  bucket_keys_.Clear();
  bucket_keys_.Append(key, place.bucket);
  row_keys_.Clear();
  row_keys_.Append(bucket_keys_[0], place.position);
  std::string_view record;
  rows_.Read(row_keys_, {&record, 1});
  RequirePresent(record);
  BufferBuilder time;
  time.AppendValue(RowCodec::TimeOf(record));
  return {codec_.Decode({&record, 1}), RepeatLane(key.lane, 1), time.Finish()};
}

void JoinBuffer::NameSoughtBuckets(const Seekers& seekers) {
  bucket_keys_.Clear();
  for (std::size_t i = 0; i < seekers.times.size(); ++i) {
    const Timestamp first = FloorTo(seekers.times[i] + shape_.earliest, width_);
    bucket_keys_.Append(seekers.keys[i], first);
    bucket_keys_.Append(seekers.keys[i], first + width_);
  }
}

/// Fills `row_keys_`, and all of `matches_` but its records, as if every candidate matched.
void JoinBuffer::NameCandidates(const Seekers& seekers, Place start, Limit limit) {
  totals_.resize(bucket_keys_.size());
  buckets_.Read(bucket_keys_, totals_);
  row_keys_.Clear();
  matches_.seekers.clear();
  for (std::uint32_t seeker = 0; seeker < seekers.times.size(); ++seeker, start = {}) {
    matches_.finished = seeker;
    struct Run {
      std::size_t bucket = 0;
      int64_t from = 0;
      std::size_t rows = 0;
      std::size_t pair_bytes = 1;
    } runs[2];
    for (std::size_t half = 0; half < 2; ++half) {
      const std::size_t bucket = 2 * std::size_t{seeker} + half;
      const char* totals = totals_[bucket].data();
      if (totals == nullptr || kBucketLast.Get(totals) < seekers.times[seeker] + shape_.earliest ||
          kBucketFirst.Get(totals) > seekers.times[seeker] + shape_.latest) {
        continue;
      }
      const Timestamp begins = bucket_keys_[bucket].LastInt();
      if (begins < start.bucket) continue;
      const int64_t from = begins == start.bucket ? start.position : 0;
      const int64_t size = kBucketRows.Get(totals);
      runs[half] = {bucket, from, static_cast<std::size_t>(size - from),
                    seekers.sizes_bytes[seeker] + kBucketBytes.Get(totals) / size};
    }
    // Only the first seeker is ever served in part, which is the slow way.
    const std::size_t bytes = runs[0].rows * runs[0].pair_bytes + runs[1].rows * runs[1].pair_bytes;
    if (seeker > 0 && (runs[0].rows + runs[1].rows > limit.rows || bytes > limit.bytes)) return;
    for (const Run& run : runs) {
      if (run.rows == 0) continue;
      const std::size_t fit = std::min(limit.rows, limit.bytes / run.pair_bytes);
      const std::size_t count = std::min(run.rows, row_keys_.empty() && fit == 0 ? 1 : fit);
      const int64_t end = run.from + static_cast<int64_t>(count);
      for (int64_t at = run.from; at < end; ++at) row_keys_.Append(bucket_keys_[run.bucket], at);
      matches_.seekers.resize(row_keys_.size(), seeker);
      if (count < run.rows) {
        matches_.rest = {bucket_keys_[run.bucket].LastInt(), end};
        return;
      }
      limit.rows -= std::min(limit.rows, count);
      limit.bytes -= std::min(limit.bytes, count * run.pair_bytes);
    }
  }
  matches_.finished = seekers.times.size();
}

const JoinBuffer::Matches& JoinBuffer::Search(const Seekers& seekers, Place start, Limit limit) {
  NameSoughtBuckets(seekers);
  NameCandidates(seekers, start, limit);
  matches_.examined = row_keys_.size();
  matches_.records.resize(row_keys_.size());
  rows_.Read(row_keys_, matches_.records);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < matches_.examined; ++i) {
    RequirePresent(matches_.records[i]);
    const Timestamp ahead =
        RowCodec::TimeOf(matches_.records[i]) - seekers.times[matches_.seekers[i]];
    matches_.records[kept] = matches_.records[i];
    matches_.seekers[kept] = matches_.seekers[i];
    kept += ahead >= shape_.earliest && ahead <= shape_.latest ? 1 : 0;
  }
  matches_.records.resize(kept);
  matches_.seekers.resize(kept);
  return matches_;
}

void JoinBuffer::FetchForAdd(const Keys& keys, std::span<const Timestamp> times) {
  NameOwnBuckets(keys, times);
  buckets_.FetchAhead(bucket_keys_);
}

void JoinBuffer::FetchForSearch(const Seekers& seekers, Limit limit) {
  NameSoughtBuckets(seekers);
  if (!buckets_.FetchAhead(bucket_keys_)) return;
  NameCandidates(seekers, {}, limit);
  rows_.FetchAhead(row_keys_);
}

bool JoinBuffer::HasExpired(Timestamp watermark) {
  const Timestamp first = expiries_.First();
  return first != kMaxTimestamp && first <= watermark;
}

std::size_t JoinBuffer::Expire(Timestamp watermark, std::size_t budget) {
  expiries_.PopDue(watermark, budget, bucket_keys_, timer_times_);
  opened_.resize(bucket_keys_.size());
  if (opened_.empty()) return 0;
  buckets_.Modify(bucket_keys_, opened_);
  // A large bucket goes from its end, over several slices.
  const auto share = static_cast<int64_t>(std::max(budget / opened_.size(), kLeastErased));
  Keys emptied;
  row_keys_.Clear();
  timer_keys_.Clear();
  timer_times_.clear();
  for (std::size_t i = 0; i < opened_.size(); ++i) {
    char* bucket = opened_[i];
    const int64_t size = kBucketRows.Get(bucket);
    const Timestamp expiry = ExpiryOf(kBucketLast.Get(bucket));
    const int64_t keep = expiry > watermark ? size : std::max<int64_t>(size - share, 0);
    for (int64_t at = keep; at < size; ++at) row_keys_.Append(bucket_keys_[i], at);
    if (keep == 0) {
      emptied.Append(bucket_keys_[i]);
      continue;
    }
    if (keep < size) kBucketBytes.Set(bucket, kBucketBytes.Get(bucket) / size * keep);
    kBucketRows.Set(bucket, keep);
    timer_keys_.Append(bucket_keys_[i]);
    timer_times_.push_back(expiry);
  }
  rows_.Erase(row_keys_);
  buckets_.Erase(emptied);
  expiries_.Add(timer_keys_, timer_times_);
  return std::max(opened_.size(), row_keys_.size());
}

}  // namespace weir::operators
