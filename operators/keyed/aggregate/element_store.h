#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/key_by.h"
#include "api/records.h"

namespace weir::operators {

/// Lists or sets of values, stored by element so that no record grows.
///
/// A collection is named by its owner's `key-by` fields and an id that is never used again. So it
/// can pass from one record to another, and be erased bit by bit after its record has gone.
class ElementStore {
 public:
  /// The `key-by` fields of `owner` count, and no others. An empty collection has id 0.
  struct Collection {
    Key owner;
    std::int64_t id = 0;
    std::int64_t size = 0;
  };

  struct Elements {
    Column values;
    std::vector<std::int64_t> arrivals;
  };

  static std::vector<StateSpec> States(const std::string& name, const KeyBy& key_by, Type type,
                                       bool distinct);

  /// `id` and `size` are where a record says which collection it owns.
  ElementStore(Context& context, std::span<const StateSpec> states, Cell<std::int64_t> id,
               Cell<std::int64_t> size);

  Collection CollectionOf(Key owner, const char* record) const {
    return {owner, id_.Get(record), size_.Get(record)};
  }
  void Give(char* record, const Collection& collection) const {
    id_.Set(record, collection.id);
    size_.Set(record, collection.size);
  }

  /// Adds each element that is neither NULL nor already in a set to the collection of its record.
  /// Returns that collection's size after each.
  Column Insert(const Keys& owners, RecordSpan records, const Elements& elements);
  /// The collections, end to end.
  Elements Read(std::span<const Collection> collections);
  /// Up to `count` elements of a collection, from position `first`.
  Elements Read(const Collection& collection, std::int64_t first, std::int64_t count);

  void Discard(std::span<const Collection> collections);
  bool HasGarbage() { return discarded_.First() != kMaxTimestamp; }
  std::size_t CollectGarbage(std::size_t budget);

  /// As KeyedState::FetchAhead, for the calls above. Value `i` is to go into `collections[i]`.
  void FetchForInsert(std::span<const Collection> collections, const Column& values);
  bool FetchForRead(std::span<const Collection> collections);
  void FetchForRead(const Collection& collection, std::int64_t first, std::int64_t count);
  void FetchForGarbage(std::size_t budget);

 private:
  /// Appends to `slots_`.
  void NameSlots(const Collection& collection, std::int64_t first, std::int64_t count);
  /// Sets `slots_` to what a budget erases of `collections_`, and lowers their `sizes` by that.
  void NameGarbage(std::size_t budget, std::span<Timestamp> sizes);
  std::size_t CollectionsToErase(std::size_t budget);
  /// Collections with an id from `first_new_id` on are empty.
  void MarkSeen(const Column& values, std::int64_t first_new_id);
  void WriteSlots(const Elements& elements);
  Elements ReadSlots();

  std::size_t key_by_fields_;
  Type type_;
  Cell<std::int64_t> id_;
  Cell<std::int64_t> size_;
  KeyedState& values_;          // (collection, position) to (arrival, value).
  Timers& discarded_;           // A collection, with the size that remains as its time.
  KeyedState* seen_ = nullptr;  // For sets: (collection, value).

  Keys collections_;
  Keys slots_;
  Keys members_;
  std::vector<std::uint32_t> rows_;  // Of the elements being inserted.
  std::vector<bool> is_new_;
};

}  // namespace weir::operators
