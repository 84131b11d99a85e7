#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "operators/keyed/aggregate/accumulator.h"
#include "operators/keyed/aggregate/element_store.h"

namespace weir::operators {
namespace {

using Collection = ElementStore::Collection;

/// One window's values, read over several slices. A restore reads them again.
struct Gathering {
  /// The next is the last.
  std::vector<Collection> unread;
  std::int64_t position = 0;
  /// Encoded values, by their hash, so that no set is slow to grow.
  std::array<absl::flat_hash_set<std::string>, 256> distinct;
  std::vector<Column> texts;
  std::size_t text_bytes = 0;
  std::vector<std::int64_t> arrivals;
};

/// COUNT(DISTINCT), and a window's LISTAGG.
class ElementAccumulator final : public Accumulator {
 public:
  ElementAccumulator(const Aggregate& aggregate, const StateSpec& record, Context& context)
      : aggregate_(aggregate),
        store_(context, aggregate.elements, {OffsetOf(record, aggregate.fields[1].name)},
               {OffsetOf(record, aggregate.fields[0].name)}) {}

  void Add(const Rows& rows) override { Run(rows); }

  Column Run(const Rows& rows) override {
    ElementStore::Elements elements{rows.values, std::vector<std::int64_t>(rows.records.size())};
    std::iota(elements.arrivals.begin(), elements.arrivals.end(), rows.first_arrival);
    return store_.Insert(rows.keys, rows.records, elements);
  }

  void Absorb(const Keys& keys, RecordSpan into, RecordSpan from) override {
    for (std::size_t i = 0; i < into.size(); ++i) {
      const auto [smaller, larger] = BySize(keys[i], into[i], from[i]);
      store_.Give(into[i], larger);
      if (smaller.size > 0) Move(smaller, into[i]);
    }
  }

  Column Results(const Windows& windows) override {
    ColumnBuilder results(aggregate_.type);
    for (std::size_t i = 0; i < windows.keys.size(); ++i) {
      FindCollections(windows.keys[i], windows.PartsOf(i));
      if (aggregate_.function == Function::kCountDistinct) {
        results.AppendInt(CountDistinct());
      } else if (collections_.empty()) {
        results.AppendNull();
      } else {
        results.AppendString(Join());
      }
    }
    gathering_.reset();
    return results.Finish();
  }

  std::size_t ValuesToRead(RecordSpan parts) const override {
    std::int64_t values = 0;
    std::int64_t largest = 0;
    for (const char* part : parts) {
      const std::int64_t size = store_.CollectionOf({}, part).size;
      values += size;
      largest = std::max(largest, size);
    }
    const bool is_one_set = aggregate_.function == Function::kCountDistinct && values == largest;
    return is_one_set ? 0 : static_cast<std::size_t>(values);
  }

  void BeginGathering(Key key, RecordSpan parts) override {
    if (ValuesToRead(parts) == 0) return;
    FindCollections(key, parts);
    gathering_ = std::make_unique<Gathering>();
    gathering_->unread.assign(collections_.rbegin(), collections_.rend());
  }

  std::size_t Gather(std::size_t budget) override {
    if (!gathering_ || gathering_->unread.empty()) return 0;
    Gathering& into = *gathering_;
    const auto [values, arrivals] =
        store_.Read(into.unread.back(), into.position, static_cast<std::int64_t>(budget));
    into.position += std::ssize(arrivals);
    if (into.position == into.unread.back().size) {
      into.unread.pop_back();
      into.position = 0;
    }
    if (aggregate_.function == Function::kCountDistinct) {
      keys_.Assign({&values, 1}, std::vector<Lane>(values.size()));
      for (std::size_t i = 0; i < keys_.size(); ++i) {
        into.distinct[keys_[i].hash % into.distinct.size()].insert(std::string(keys_[i].bytes));
      }
    } else {
      into.text_bytes += values.offsets().back() - values.offsets().front();
      aggregate_.RequireTextFits(into.text_bytes);
      into.texts.push_back(values);
      into.arrivals.insert(into.arrivals.end(), arrivals.begin(), arrivals.end());
    }
    return values.size();
  }

  void Discard(const Keys& keys, RecordSpan records) override {
    collections_.clear();
    for (std::size_t i = 0; i < records.size(); ++i) {
      collections_.push_back(store_.CollectionOf(keys[i], records[i]));
    }
    store_.Discard(collections_);
  }

  bool HasGarbage() override { return store_.HasGarbage(); }
  std::size_t CollectGarbage(std::size_t budget) override { return store_.CollectGarbage(budget); }

  void FetchForAdd(const Keys& keys, RecordSpan records, const Batch& rows) override {
    if (aggregate_.function != Function::kCountDistinct) return;
    Column values;
    try {
      values = aggregate_.argument->Evaluate(rows);
    } catch (const PermanentError&) {
      return;  // It is for the row's own slice to fail, and only if the row is not late.
    }
    collections_.clear();
    for (std::size_t i = 0; i < records.size(); ++i) {
      collections_.push_back(store_.CollectionOf(keys[i], records[i]));
    }
    store_.FetchForInsert(collections_, values);
  }

  void FetchForAbsorb(const Windows& pairs) override {
    std::vector<Collection> moving;
    std::vector<Collection> targets;  // One for each value that moves.
    for (std::size_t i = 0; i < pairs.keys.size(); ++i) {
      const auto [smaller, larger] =
          BySize(pairs.keys[i], pairs.PartsOf(i)[1], pairs.PartsOf(i)[0]);
      const auto count = static_cast<std::size_t>(smaller.size);
      if (count == 0 || targets.size() + count > kMaxValuesPerRound) continue;
      moving.push_back(smaller);
      targets.insert(targets.end(), count, larger);
    }
    if (store_.FetchForRead(moving) && aggregate_.function == Function::kCountDistinct) {
      store_.FetchForInsert(targets, store_.Read(moving).values);
    }
  }

  void FetchForResults(const Windows& windows, std::size_t budget) override {
    if (gathering_) {
      if (gathering_->unread.empty()) return;
      return store_.FetchForRead(gathering_->unread.back(), gathering_->position,
                                 static_cast<std::int64_t>(std::min(budget, kMaxValuesPerRound)));
    }
    std::vector<Collection> wanted;
    for (std::size_t i = 0, values = 0; i < windows.keys.size(); ++i) {
      const std::size_t more = ValuesToRead(windows.PartsOf(i));
      if (more == 0) continue;
      values += more;
      if (values > kMaxValuesPerRound) break;
      FindCollections(windows.keys[i], windows.PartsOf(i));
      wanted.insert(wanted.end(), collections_.begin(), collections_.end());
    }
    store_.FetchForRead(wanted);
  }

  void FetchForGarbage(std::size_t budget) override { store_.FetchForGarbage(budget); }

 private:
  /// The collections of two records that merge: the one that moves, and then the one that stays.
  std::pair<Collection, Collection> BySize(Key key, const char* into, const char* from) const {
    const Collection target = store_.CollectionOf(key, into);
    const Collection source = store_.CollectionOf(key, from);
    return target.size < source.size ? std::pair(target, source) : std::pair(source, target);
  }

  void FindCollections(Key key, RecordSpan parts) {
    collections_.clear();
    for (const char* part : parts) {
      const Collection collection = store_.CollectionOf(key, part);
      if (collection.size > 0) collections_.push_back(collection);
    }
  }

  void Move(const Collection& from, char* into) {
    const ElementStore::Elements elements = store_.Read({&from, 1});
    keys_.Clear();
    for (std::int64_t i = 0; i < from.size; ++i) keys_.Append(from.owner);
    store_.Insert(keys_, std::vector<char*>(keys_.size(), into), elements);
    store_.Discard({&from, 1});
  }

  std::int64_t CountDistinct() {
    if (gathering_) {
      std::int64_t count = 0;
      for (const auto& set : gathering_->distinct) count += static_cast<std::int64_t>(set.size());
      return count;
    }
    if (collections_.size() <= 1) return collections_.empty() ? 0 : collections_[0].size;
    const Column values = store_.Read(collections_).values;
    keys_.Assign({&values, 1}, std::vector<Lane>(values.size()));
    numbering_.Assign(keys_);
    return std::ssize(numbering_.firsts());
  }

  std::string Join() {
    const ElementStore::Elements elements =
        gathering_ ? ElementStore::Elements{Column::Concat(gathering_->texts),
                                            std::move(gathering_->arrivals)}
                   : store_.Read(collections_);
    std::vector<std::size_t> order(elements.arrivals.size());
    std::iota(order.begin(), order.end(), 0);
    if (!std::ranges::is_sorted(elements.arrivals)) {
      std::ranges::sort(order, {}, [&](std::size_t i) { return elements.arrivals[i]; });
    }
    const auto ends = elements.values.offsets();
    aggregate_.RequireTextFits(ends.back() - ends.front() +
                               (order.size() - 1) * aggregate_.separator.size());
    std::string joined(elements.values.StringAt(order[0]));
    for (const std::size_t i : std::span(order).subspan(1)) {
      joined.append(aggregate_.separator).append(elements.values.StringAt(i));
    }
    return joined;
  }

  const Aggregate& aggregate_;
  ElementStore store_;
  std::vector<Collection> collections_;
  std::unique_ptr<Gathering> gathering_;
  Keys keys_;
  KeyNumbering numbering_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeElementAccumulator(const Aggregate& aggregate,
                                                    const StateSpec& record, Context& context) {
  return std::make_unique<ElementAccumulator>(aggregate, record, context);
}

}  // namespace weir::operators
