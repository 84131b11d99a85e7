#include "state/rocksdb/stored_timers.h"

#include "state/keyed/stored_key.h"

namespace weir::state {
namespace {

constexpr std::size_t kHeadTimers = 1024;
// With remote tables the head is extended early, since it bounds what a slice may fire.
constexpr std::size_t kLeastRemoteHead = 256;

/// Its place in a tree node that is not quite full, and its own allocation.
std::size_t MemoryOf(const std::string& timer) { return 2 * sizeof(std::string) + timer.size(); }

}  // namespace

void StoredTimers::Changes::Insert(TimerSet& set, std::string timer) {
  const std::size_t bytes = MemoryOf(timer);
  if (set.insert(std::move(timer)).second) size_bytes += bytes;
}

void StoredTimers::Changes::Erase(TimerSet& set, TimerSet::iterator timer) {
  if (timer == set.end()) return;
  size_bytes -= MemoryOf(*timer);
  set.erase(timer);
}

void StoredTimers::Add(const Keys& keys, std::span<const Timestamp> times) {
  for (std::size_t i = 0; i < keys.size(); ++i) {
    // A canonical entry's key includes the time. Refuse now what no savepoint could hold.
    if (keys[i].bytes.size() > kMaxKeyBytes / 2) Keys().Append(keys[i], times[i]);
    active_.Insert(active_.added, StoredTimer(keys[i], times[i]));
  }
}

void StoredTimers::Remove(const Keys& keys, std::span<const Timestamp> times) {
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::string timer = StoredTimer(keys[i], times[i]);
    active_.Erase(active_.added, active_.added.find(timer));
    const bool maybe_flushed = head_.erase(timer) > 0 || (unread_ && timer >= *unread_);
    if (maybe_flushed) active_.Insert(active_.removed, std::move(timer));
  }
}

const std::string* StoredTimers::FirstFlushed() {
  while (head_.empty() && unread_) ExtendHead(scan_.Now(*unread_, kHeadTimers));
  return head_.empty() ? nullptr : &*head_.begin();
}

bool StoredTimers::TryToFillHead(std::size_t count) {
  while (head_.size() < count && unread_) {
    std::optional<KeyScan::Page> page = scan_.Try(*unread_, kHeadTimers);
    if (!page) return false;
    ExtendHead(*std::move(page));
  }
  return true;
}

bool StoredTimers::IsReady() { return home_.remote == nullptr || TryToFillHead(kLeastRemoteHead); }

void StoredTimers::ExtendHead(KeyScan::Page page) {
  // The head will gain [from, unread_), in which no source has more than kHeadTimers.
  const std::string from = std::exchange(unread_, std::move(page.next)).value();
  const auto is_covered = [&](const std::string& timer) { return !unread_ || timer < *unread_; };
  for (const Changes& changes : flushed_) {
    auto timer = changes.added.lower_bound(from);
    for (std::size_t i = 0; i < kHeadTimers && timer != changes.added.end(); ++i) ++timer;
    if (timer != changes.added.end() && is_covered(*timer)) unread_ = *timer;
  }
  for (std::string& timer : page.keys) {
    if (is_covered(timer)) head_.insert(head_.end(), std::move(timer));
  }

  // It does no harm if the database has some of these changes already.
  const auto for_covered = [&](const TimerSet& set, auto apply) {
    for (auto at = set.lower_bound(from); at != set.end() && is_covered(*at); ++at) apply(*at);
  };
  const auto erase = [&](const std::string& timer) { head_.erase(timer); };
  for (const Changes& changes : flushed_) {
    for_covered(changes.removed, erase);
    for_covered(changes.added, [&](const std::string& timer) { head_.insert(timer); });
  }
  for_covered(active_.removed, erase);
}

Timestamp StoredTimers::First() {
  const bool may_guess =
      home_.remote != nullptr && home_.remote->phase == RemoteAccess::Phase::kBetweenSlices;
  const std::string* flushed = may_guess && !TryToFillHead(1) ? &unread_.value() : FirstFlushed();
  return std::min(flushed != nullptr ? StoredTimerTime(*flushed) : kMaxTimestamp,
                  active_.added.empty() ? kMaxTimestamp : StoredTimerTime(*active_.added.begin()));
}

void StoredTimers::PopDue(Timestamp time, std::size_t limit, Keys& keys,
                          std::vector<Timestamp>& times) {
  keys.Clear();
  times.clear();
  while (keys.size() < limit) {
    const std::string* flushed = FirstFlushed();
    const std::string* added = active_.added.empty() ? nullptr : &*active_.added.begin();
    if (flushed == nullptr && added == nullptr) return;
    const int order = added == nullptr ? -1 : flushed == nullptr ? 1 : flushed->compare(*added);
    const std::string& first = order < 0 ? *flushed : *added;
    if (StoredTimerTime(first) > time) return;
    keys.Append(StoredTimerKey(first));
    times.push_back(StoredTimerTime(first));
    if (order >= 0) active_.Erase(active_.added, active_.added.begin());
    if (order <= 0)
      active_.Insert(active_.removed, std::move(head_.extract(head_.begin()).value()));
  }
}

void StoredTimers::PeekDue(Timestamp time, std::size_t limit, Keys& keys,
                           std::vector<Timestamp>& times) {
  keys.Clear();
  times.clear();
  auto flushed = head_.begin();
  auto added = active_.added.begin();
  while (keys.size() < limit && (flushed != head_.end() || added != active_.added.end())) {
    const bool take_flushed =
        added == active_.added.end() || (flushed != head_.end() && *flushed < *added);
    const std::string& first = take_flushed ? *flushed++ : *added++;
    if (StoredTimerTime(first) > time) return;
    keys.Append(StoredTimerKey(first));
    times.push_back(StoredTimerTime(first));
  }
}

void StoredTimers::WriteChanges(const Changes& changes, const ShardedDatabase::Add& add) {
  auto removed = changes.removed.begin();
  for (const std::string& timer : changes.added) {
    for (; removed != changes.removed.end() && *removed <= timer; ++removed) {
      if (*removed != timer) add(*removed, std::nullopt);
    }
    add(timer, "");
  }
  for (; removed != changes.removed.end(); ++removed) add(*removed, std::nullopt);
}

void StoredTimers::Flush() {
  if (active_.size_bytes == 0) return;
  if (!active_.added.empty()) {
    // The head is read again from the earliest timer that is set.
    if (!head_.empty()) unread_ = *head_.begin();
    if (!unread_ || *active_.added.begin() < *unread_) unread_ = *active_.added.begin();
    head_.clear();
  }
  Changes& changes = flushed_.emplace_back(std::exchange(active_, {}));
  changes.ticket = home_.queue.Post([home = home_, &changes] {
    home.database.Ingest(home.family, [&](const auto& add) { WriteChanges(changes, add); });
  });
}

void StoredTimers::Tidy() {
  if (scan_.is_pending()) return;  // It may not have seen what has been written meanwhile.
  while (!flushed_.empty() && home_.queue.IsDone(flushed_.front().ticket)) flushed_.pop_front();
}

std::size_t StoredTimers::held_bytes() const {
  std::size_t bytes = active_.size_bytes;
  for (const Changes& changes : flushed_) bytes += changes.size_bytes;
  return bytes;
}

}  // namespace weir::state
