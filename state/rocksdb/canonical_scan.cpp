#include "state/rocksdb/canonical_scan.h"

#include "state/keyed/stored_key.h"

namespace weir::state {

void ScanCanonical(const ShardedDatabase& database, Database::Family family, StateKind kind,
                   KeyGroupSpan wanted, const ShardedDatabase::View& view,
                   const std::function<void(const Entry&)>& visit) {
  if (kind == StateKind::kKeyed) {
    std::string from;
    AppendStoredKey(from, wanted.first, "");
    const auto visit_record = [&](std::string_view stored, std::string_view record) {
      const Lane key_group = StoredKeyGroup(stored);
      if (LaneNumber(key_group) > wanted.last) return false;
      visit({key_group, stored.substr(kKeyGroupBytes), record});
      return true;
    };
    database.Scan(family, from, visit_record, view);
    return;
  }
  Keys timed;
  const auto visit_timer = [&](std::string_view stored, std::string_view) {
    const Key key = StoredTimerKey(stored);
    if (LaneNumber(key.lane) < wanted.first || LaneNumber(key.lane) > wanted.last) return true;
    timed.Clear();
    timed.Append(key, StoredTimerTime(stored));
    visit({key.lane, timed[0].bytes, ""});
    return true;
  };
  database.Scan(family, "", visit_timer, view);
}

}  // namespace weir::state
