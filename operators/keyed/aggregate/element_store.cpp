#include "operators/keyed/aggregate/element_store.h"

#include <algorithm>
#include <array>

#include "api/error.h"

namespace weir::operators {
namespace {

using std::int64_t;

// The stored record of one element.
constexpr Cell<int64_t> kArrival{0};
constexpr std::size_t kValueOffset = 8;
constexpr std::size_t kTextOffset = kValueOffset + sizeof(std::uint32_t);

void Encode(BufferBuilder& out, int64_t arrival, const Column& values, std::size_t row) {
  out.AppendValue(arrival);
  if (IsVariableWidth(values.type())) {
    out.AppendValue(static_cast<std::uint32_t>(values.StringAt(row).size()));
    out.Append(values.StringAt(row));
  } else if (values.type() == Type::kBoolean) {
    out.AppendValue<int64_t>(values.bools()[row]);
  } else {
    out.Append(values.values_buffer().view().substr(row * sizeof(int64_t), sizeof(int64_t)));
  }
}

void DecodeValue(std::string_view record, ColumnBuilder& values) {
  if (IsVariableWidth(values.type())) return values.AppendString(record.substr(kTextOffset));
  const int64_t word = Cell<int64_t>{kValueOffset}.Get(record.data());
  if (values.type() == Type::kBoolean) return values.AppendBool(word != 0);
  values.AppendInt(word);  // A double's bits, too.
}

}  // namespace

std::vector<StateSpec> ElementStore::States(const std::string& name, const KeyBy& key_by, Type type,
                                            bool distinct) {
  const Field collection{"element.collection", Type::kBigInt};
  std::vector<StateSpec> states = {
      key_by.State(name + ".values", StateKind::kKeyed,
                   {collection, {"element.position", Type::kBigInt}},
                   {{"arrival", Type::kBigInt}, {"value", type}}),
      key_by.State(name + ".discarded", StateKind::kTimers, {collection})};
  if (distinct) {
    states.push_back(key_by.State(name + ".seen", StateKind::kKeyed,
                                  {collection, {"element.value", type}},
                                  {{"seen", Type::kBoolean}}));
  }
  return states;
}

ElementStore::ElementStore(Context& context, std::span<const StateSpec> states, Cell<int64_t> id,
                           Cell<int64_t> size)
    : key_by_fields_(states[0].key_by_fields),
      type_(states[0].fields.back().type),
      id_(id),
      size_(size),
      values_(context.GetKeyedState(states[0].name)),
      discarded_(context.GetTimers(states[1].name)),
      seen_(states.size() > 2 ? &context.GetKeyedState(states[2].name) : nullptr) {}

Column ElementStore::Insert(const Keys& owners, RecordSpan records, const Elements& elements) {
  collections_.Clear();
  rows_.clear();
  int64_t first_new_id = INT64_MAX;
  for (std::uint32_t row = 0; row < records.size(); ++row) {
    if (elements.values.IsNull(row)) continue;
    if (id_.Get(records[row]) == 0) {
      id_.Set(records[row], elements.arrivals[row]);
      first_new_id = std::min(first_new_id, elements.arrivals[row]);
    }
    collections_.Append(owners[row].Prefix(key_by_fields_), id_.Get(records[row]));
    rows_.push_back(row);
  }
  is_new_.assign(rows_.size(), true);
  if (seen_ != nullptr) MarkSeen(elements.values, first_new_id);

  slots_.Clear();
  ColumnBuilder sizes(Type::kBigInt);
  for (std::size_t row = 0, i = 0; row < records.size(); ++row) {
    int64_t size = size_.Get(records[row]);
    if (!elements.values.IsNull(row)) {
      if (is_new_[i]) slots_.Append(collections_[i], size++);
      ++i;
    }
    size_.Set(records[row], size);
    sizes.AppendInt(size);
  }
  WriteSlots(elements);
  return sizes.Finish();
}

void ElementStore::MarkSeen(const Column& values, int64_t first_new_id) {
  constexpr Cell<int64_t> kSeen{0};
  constexpr std::array<char, sizeof(int64_t)> kUnseen{};
  // Writing these spares the backend a search for what cannot be there.
  members_.Clear();
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (collections_[i].LastInt() >= first_new_id)
      members_.Append(collections_[i], values, rows_[i]);
  }
  seen_->Write(members_,
               std::vector(members_.size(), std::string_view(kUnseen.data(), kUnseen.size())));

  members_.Clear();
  for (std::size_t i = 0; i < rows_.size(); ++i) members_.Append(collections_[i], values, rows_[i]);
  std::vector<char*> flags(rows_.size());
  seen_->Modify(members_, flags);
  for (std::size_t i = 0; i < flags.size(); ++i) {
    is_new_[i] = kSeen.Get(flags[i]) == 0;
    kSeen.Set(flags[i], 1);
  }
}

void ElementStore::WriteSlots(const Elements& elements) {
  BufferBuilder bytes;
  std::vector<std::size_t> ends;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (!is_new_[i]) continue;
    Encode(bytes, elements.arrivals[rows_[i]], elements.values, rows_[i]);
    ends.push_back(bytes.size());
  }
  std::vector<std::string_view> records;
  records.reserve(ends.size());
  std::size_t start = 0;
  for (const std::size_t end : ends) {
    records.push_back(bytes.view().substr(start, end - start));
    start = end;
  }
  values_.Write(slots_, records);
}

void ElementStore::NameSlots(const Collection& collection, int64_t first, int64_t count) {
  collections_.Clear();
  collections_.Append(collection.owner.Prefix(key_by_fields_), collection.id);
  const int64_t end = first + std::min(count, collection.size - first);
  for (int64_t at = first; at < end; ++at) slots_.Append(collections_[0], at);
}

ElementStore::Elements ElementStore::Read(std::span<const Collection> collections) {
  slots_.Clear();
  for (const Collection& collection : collections) NameSlots(collection, 0, collection.size);
  return ReadSlots();
}

ElementStore::Elements ElementStore::Read(const Collection& collection, int64_t first,
                                          int64_t count) {
  slots_.Clear();
  NameSlots(collection, first, count);
  return ReadSlots();
}

ElementStore::Elements ElementStore::ReadSlots() {
  std::vector<std::string_view> records(slots_.size());
  values_.Read(slots_, records);
  ColumnBuilder values(type_);
  std::vector<int64_t> arrivals;
  arrivals.reserve(records.size());
  for (const std::string_view record : records) {
    if (record.data() == nullptr) throw PermanentError("an aggregate's stored value is missing");
    arrivals.push_back(kArrival.Get(record.data()));
    DecodeValue(record, values);
  }
  return {values.Finish(), std::move(arrivals)};
}

void ElementStore::Discard(std::span<const Collection> collections) {
  collections_.Clear();
  std::vector<Timestamp> sizes;
  for (const Collection& collection : collections) {
    if (collection.size == 0) continue;
    collections_.Append(collection.owner.Prefix(key_by_fields_), collection.id);
    sizes.push_back(collection.size);
  }
  discarded_.Add(collections_, sizes);
}

std::size_t ElementStore::CollectionsToErase(std::size_t budget) {
  return std::max<std::size_t>(budget / static_cast<std::size_t>(discarded_.First()), 1);
}

void ElementStore::NameGarbage(std::size_t budget, std::span<Timestamp> sizes) {
  // Fewer elements than this are not worth putting a collection back for.
  constexpr std::size_t kLeastShare = 16;
  slots_.Clear();
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto share = static_cast<int64_t>(std::max(budget / sizes.size(), kLeastShare));
    const int64_t keep = std::max<int64_t>(sizes[i] - share, 0);
    for (int64_t at = keep; at < sizes[i]; ++at) slots_.Append(collections_[i], at);
    sizes[i] = keep;
  }
}

std::size_t ElementStore::CollectGarbage(std::size_t budget) {
  std::vector<Timestamp> sizes;
  discarded_.PopDue(kMaxTimestamp - 1, CollectionsToErase(budget), collections_, sizes);
  NameGarbage(budget, sizes);
  Keys unfinished;
  std::vector<Timestamp> remaining;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == 0) continue;
    unfinished.Append(collections_[i]);
    remaining.push_back(sizes[i]);
  }
  if (seen_ != nullptr) {
    const Column values = ReadSlots().values;
    members_.Clear();
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      members_.Append(slots_[i].Prefix(key_by_fields_ + 1), values, i);
    }
    seen_->Erase(members_);
  }
  values_.Erase(slots_);
  discarded_.Add(unfinished, remaining);
  return slots_.size();
}

void ElementStore::FetchForInsert(std::span<const Collection> collections, const Column& values) {
  members_.Clear();
  for (std::size_t i = 0; i < collections.size(); ++i) {
    if (collections[i].id == 0 || values.IsNull(i)) continue;
    collections_.Clear();
    collections_.Append(collections[i].owner.Prefix(key_by_fields_), collections[i].id);
    members_.Append(collections_[0], values, i);
  }
  seen_->FetchAhead(members_);
}

bool ElementStore::FetchForRead(std::span<const Collection> collections) {
  slots_.Clear();
  for (const Collection& collection : collections) NameSlots(collection, 0, collection.size);
  return values_.FetchAhead(slots_);
}

void ElementStore::FetchForRead(const Collection& collection, int64_t first, int64_t count) {
  slots_.Clear();
  NameSlots(collection, first, count);
  values_.FetchAhead(slots_);
}

void ElementStore::FetchForGarbage(std::size_t budget) {
  if (seen_ == nullptr) return;
  std::vector<Timestamp> sizes;
  discarded_.PeekDue(kMaxTimestamp - 1, CollectionsToErase(budget), collections_, sizes);
  NameGarbage(budget, sizes);
  values_.FetchAhead(slots_);
}

}  // namespace weir::operators
