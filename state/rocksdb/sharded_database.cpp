#include "state/rocksdb/sharded_database.h"

#include <algorithm>

#include "state/keyed/stored_key.h"

namespace weir::state {
namespace {

template <typename Shards, typename Figure>
std::optional<std::uint64_t> SumOver(const Shards& shards, Figure figure) {
  std::optional<std::uint64_t> sum;
  for (const auto& shard : shards) {
    if (const auto value = figure(*shard)) sum = sum.value_or(0) + *value;
  }
  return sum;
}

}  // namespace

ShardedDatabase::ShardedDatabase(std::vector<Database::Files> shards,
                                 std::span<const StoredState> states, RemoteTables* remote,
                                 const Database::Tuning* tuning)
    : states_(states.begin(), states.end()), parent_directory_(shards.at(0).directory->parent()) {
  for (Database::Files& files : shards) {
    ranges_.push_back(files.key_groups);
    shards_.push_back(std::make_unique<Database>(std::move(files), states, remote, tuning));
  }
}

std::size_t ShardedDatabase::ShardOf(Family family, std::string_view key) const {
  if (shards_.size() == 1) return 0;
  const std::uint32_t key_group = StoredKeyGroupOf(states_[family].kind, key);
  const auto after = std::ranges::upper_bound(ranges_, key_group, {}, &KeyGroupRange::first);
  return std::max<std::size_t>(after - ranges_.begin(), 1) - 1;
}

void ShardedDatabase::Get(Family family, std::span<const std::string_view> keys,
                          const Database::Found& found, const Database::Skipped& skipped) const {
  if (shards_.size() == 1) return shards_[0]->Get(family, keys, found, skipped);
  std::vector<std::vector<std::size_t>> positions(shards_.size());
  for (std::size_t i = 0; i < keys.size(); ++i) positions[ShardOf(family, keys[i])].push_back(i);
  std::vector<std::string_view> own_keys;
  for (std::size_t shard = 0; shard < shards_.size(); ++shard) {
    const std::vector<std::size_t>& own = positions[shard];
    own_keys.clear();
    for (const std::size_t i : own) own_keys.push_back(keys[i]);
    shards_[shard]->Get(
        family, own_keys, [&](std::size_t i, std::string_view value) { found(own[i], value); },
        skipped ? Database::Skipped([&](std::size_t i) { skipped(own[i]); }) : nullptr);
  }
}

bool ShardedDatabase::Scan(Family family, std::string_view from, const Database::Visit& visit,
                           const View& view) const {
  for (std::size_t shard = 0; shard < shards_.size(); ++shard) {
    if (!shards_[shard]->Scan(family, from, visit, view.empty() ? nullptr : view[shard])) {
      return false;
    }
  }
  return true;
}

ShardedDatabase::Page ShardedDatabase::ReadPage(Family family, std::string_view from,
                                                std::size_t limit) const {
  Page page;
  std::vector<std::string>& keys = page.keys;
  for (const auto& shard : shards_) {
    const std::size_t before = keys.size();
    if (before > limit && states_[family].kind == StateKind::kKeyed) break;
    shard->Scan(family, from, [&](std::string_view key, std::string_view) {
      keys.emplace_back(key);
      return keys.size() - before <= limit;
    });
    std::ranges::inplace_merge(keys, keys.begin() + static_cast<std::ptrdiff_t>(before));
    if (keys.size() > limit) keys.resize(limit + 1);
  }
  if (keys.size() > limit) {
    page.next = std::move(keys.back());
    keys.pop_back();
  }
  return page;
}

void ShardedDatabase::Ingest(Family family, const std::function<void(const Add&)>& produce) {
  std::vector<std::optional<Database::Ingestion>> ingestions(shards_.size());
  produce([&](std::string_view key, Database::Value value) {
    const std::size_t shard = ShardOf(family, key);
    auto& ingestion = ingestions[shard];
    if (!ingestion) ingestion.emplace(*shards_[shard], family);
    ingestion->Add(key, value);
  });
  for (auto& ingestion : ingestions) {
    if (ingestion) ingestion->Finish();
  }
}

void ShardedDatabase::Hurry() {
  for (const auto& shard : shards_) shard->Hurry();
}

ShardedDatabase::View ShardedDatabase::CaptureView() const {
  View view;
  for (const auto& shard : shards_) view.push_back(shard->CaptureView());
  return view;
}

LinkedFiles ShardedDatabase::CaptureFiles() {
  LinkedFiles linked{std::make_shared<ScratchDirectory>(parent_directory_)};
  for (const auto& shard : shards_) shard->CaptureFiles(linked);
  for (Family family = 0; family < states_.size(); ++family) {
    linked.bytes_by_family.push_back(Property(family, "rocksdb.live-sst-files-size").value());
  }
  return linked;
}

void ShardedDatabase::ThrowIfFailed() const {
  for (const auto& shard : shards_) shard->ThrowIfFailed();
}

std::optional<std::uint64_t> ShardedDatabase::Property(Family family,
                                                       const std::string& name) const {
  // They all use the same block cache.
  if (name.starts_with("rocksdb.block-cache")) return shards_[0]->Property(family, name);
  return SumOver(shards_, [&](const Database& shard) { return shard.Property(family, name); });
}

std::optional<std::uint64_t> ShardedDatabase::Ticker(const std::string& name) const {
  return SumOver(shards_, [&](const Database& shard) { return shard.Ticker(name); });
}

}  // namespace weir::state
