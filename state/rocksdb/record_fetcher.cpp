#include "state/rocksdb/record_fetcher.h"

#include <algorithm>

namespace weir::state {

struct RecordFetcher::Read {
  /// Once it is done.
  Database::Value Result() const {
    if (error) std::rethrow_exception(error);
    return record ? Database::Value(*record) : std::nullopt;
  }

  std::string key;
  std::uint64_t wanted_in = 0;  // The last look ahead that named it.
  std::optional<std::string> record;
  std::exception_ptr error;
  std::atomic<bool> done = false;
};

RecordFetcher::SharedRead RecordFetcher::Post(std::string_view key, bool urgent) {
  auto read = std::make_shared<Read>();
  read->key = key;
  const auto run = [home = home_, read] {
    try {
      const std::string_view only = read->key;
      home.database.Get(home.family, {&only, 1},
                        [&](std::size_t, std::string_view record) { read->record = record; });
    } catch (const std::exception&) {
      read->error = std::current_exception();
    }
    read->done = true;
    read->done.notify_one();
  };
  home_.remote->tables.PostRead(run, urgent);
  return read;
}

void RecordFetcher::Get(std::span<const std::string_view> keys, const Database::Found& found) {
  std::vector<std::size_t> remote;
  std::unordered_map<std::string_view, SharedRead> reads;
  home_.database.Get(home_.family, keys, found, [&](std::size_t i) {
    remote.push_back(i);
    SharedRead& read = reads[keys[i]];
    if (read) return;
    const auto known = by_key_.find(keys[i]);
    const bool has_come = known != by_key_.end() && known->second->done;
    read = has_come ? known->second : Post(keys[i], /*urgent=*/true);
    if (!has_come) home_.remote->blocking_reads.Add(1);
  });
  for (const std::size_t i : remote) {
    const Read& read = *reads.at(keys[i]);
    read.done.wait(false);
    if (const Database::Value record = read.Result()) found(i, *record);
  }
}

RecordFetcher::Started RecordFetcher::Start(std::span<const std::string_view> keys,
                                            const Database::Found& found) {
  using enum RemoteReads::Readiness;
  RemoteAccess& access = *home_.remote;
  if (std::exchange(look_ahead_, access.looks_ahead) != access.looks_ahead) DropUnwanted();
  // Looking ahead takes in thousands of keys, and a barrier should not wait even for local reads.
  const bool looking_ahead = access.phase == RemoteAccess::Phase::kLookingAhead;
  Started started;
  std::vector<SharedRead> taken;
  const auto use_background = [&](std::size_t i) {
    auto known = by_key_.find(keys[i]);
    const bool is_new = known == by_key_.end();
    if (is_new) {
      const SharedRead posted = Post(keys[i], /*urgent=*/false);
      known = by_key_.emplace(posted->key, posted).first;
    }
    const SharedRead& read = known->second;
    read->wanted_in = look_ahead_;
    const bool has_come = read->done;
    if (has_come && !looking_ahead) {
      if (const Database::Value record = read->Result()) found(i, *record);
      return taken.push_back(read);
    }
    started.unanswered.push_back(i);
    started.all_at_hand &= has_come;
    if (access.phase != RemoteAccess::Phase::kNaming) return;
    awaited_.push_back(read);
    access.readiness = std::max(access.readiness, is_new ? kStarted : kAwaited);
  };

  std::vector<std::size_t> positions;
  std::vector<std::string_view> untried;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (looking_ahead || (!by_key_.empty() && by_key_.contains(keys[i]))) {
      use_background(i);
    } else {
      positions.push_back(i);
      untried.push_back(keys[i]);
    }
  }
  home_.database.Get(
      home_.family, untried,
      [&](std::size_t i, std::string_view record) { found(positions[i], record); },
      [&](std::size_t i) { use_background(positions[i]); });
  for (const SharedRead& read : taken) by_key_.erase(read->key);
  return started;
}

void RecordFetcher::DropUnwanted() {
  constexpr std::uint64_t kLooksToSurvive = 2;
  std::erase_if(by_key_, [&](const auto& entry) {
    return entry.second->done && entry.second->wanted_in + kLooksToSurvive < look_ahead_;
  });
}

void RecordFetcher::DropIf(const std::function<bool(std::string_view)>& is_outdated) {
  if (home_.remote->tables.IsAllLocal()) by_key_.clear();
  std::erase_if(by_key_, [&](const auto& entry) { return is_outdated(entry.first); });
}

bool RecordFetcher::IsAwaited() {
  while (!awaited_.empty() && awaited_.back()->done) awaited_.pop_back();
  return !awaited_.empty();
}

}  // namespace weir::state
