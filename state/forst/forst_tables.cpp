#include "state/forst/forst_tables.h"

#include <rocksdb/env.h>
#include <rocksdb/options.h>
#include <rocksdb/table.h>

#include "api/error.h"
#include "common/config/options/forst_options.h"
#include "state/forst/read_pool.h"
#include "state/forst/table_env.h"

namespace weir::state {
namespace {

constexpr std::size_t kReadaheadBytes = 2 << 20;

DiskCache::Limits CacheLimits(const config::Configuration& configuration) {
  DiskCache::Limits limits;
  if (const auto most = configuration.Get(config::kForStCacheLimit)) limits.most_bytes = most;
  limits.reserve_bytes = configuration.Get(config::kForStCacheReserve);
  limits.misses_before_promotion = configuration.Get(config::kForStAccessesBeforePromotion);
  return limits;
}

class ForStTables final : public RemoteTables {
 public:
  ForStTables(const BackendRequest& request, const std::string& cache_directory)
      : store_(request.working_files, cache_directory, CacheLimits(request.configuration)),
        env_(MakeTableEnv(store_,
                          [this](const std::exception_ptr& error) {
                            const std::lock_guard lock(mutex_);
                            damage_ = error;
                          })),
        parallelism_(static_cast<int>(request.configuration.Get(config::kForStReadParallelism))),
        pool_(parallelism_) {
    const RemoteTable::Home& home = store_.home();
    const auto report = [&](std::string_view name, const std::atomic<std::uint64_t>& value) {
      metrics_.emplace_back(&request.metric(name), &value);
    };
    report("forst.fileCache.hit", home.cache.totals().hits);
    report("forst.fileCache.miss", home.remote_reads);
    report("forst.fileCache.usedBytes", home.cache.totals().used_bytes);
    report("forst.fileCache.lru.evict", home.cache.totals().evictions);
    report("forst.remoteReadBytes", home.remote_bytes);
  }

  void Serve(rocksdb::Options& options) override {
    options.env = env_.get();
    options.allow_mmap_reads = options.use_direct_reads = false;
    options.use_direct_io_for_flush_and_compaction = false;
    // Otherwise the reader that lets go of an old table, perhaps the task, would delete it.
    options.avoid_unnecessary_blocking_io = true;
    options.max_file_opening_threads = parallelism_;
    options.compaction_readahead_size =
        std::max(options.compaction_readahead_size, kReadaheadBytes);
    // A table is cached a block at a time, so a larger buffer would only be one more copy.
    options.writable_file_max_buffer_size = kNativeBlockBytes;
    auto* table = options.table_factory->GetOptions<rocksdb::BlockBasedTableOptions>();
    table->max_auto_readahead_size = std::max(table->max_auto_readahead_size, kReadaheadBytes);
  }

  void Mount(const std::string& path, const proto::NativeFile& file, bool borrowed) override {
    store_.Mount(path, file, borrowed);
  }
  void Unmount(const std::string& directory) override {
    const std::string prefix = directory + '/';
    for (const std::string& name : store_.NamesIn(directory)) store_.Unlink(prefix + name);
  }
  Table Find(const std::string& path) override { return store_.Find(path); }
  void ThrowIfDamaged() override {
    const std::lock_guard lock(mutex_);
    if (damage_) std::rethrow_exception(damage_);
  }

  void CopyBorrowed(const SnapshotWriter& checkpoint) override { store_.CopyBorrowed(checkpoint); }
  bool CanName(const SnapshotWriter& checkpoint) const override {
    return store_.CanName(checkpoint);
  }
  std::vector<proto::NativeFile> Name(std::span<const Table> tables,
                                      SnapshotWriter& checkpoint) override {
    return store_.Name(tables, checkpoint);
  }
  void Copy(const Table& table, SnapshotWriter& writer) override {
    table->ForEachBlock([&](std::string_view block) { writer.Append(block); });
  }

  bool IsAllLocal() const override { return store_.home().cache.has_everything(); }
  bool TryLocally(const std::function<void()>& read) override {
    RemoteReadBan ban;
    try {
      read();
    } catch (const Error&) {
      if (!ban.was_hit()) throw;
    }
    return !ban.was_hit();
  }
  void PostRead(std::function<void()> read, bool urgent) override {
    pool_.Post(std::move(read), urgent);
  }
  void StopReads() override { pool_.Stop(); }

  void UpdateMetrics() override {
    for (const auto& [metric, value] : metrics_) metric->Set(*value);
  }

 private:
  TableStore store_;
  std::mutex mutex_;  // Guards damage_.
  std::exception_ptr damage_;
  std::unique_ptr<rocksdb::Env> env_;
  int parallelism_;
  ReadPool pool_;
  std::vector<std::pair<Counter*, const std::atomic<std::uint64_t>*>> metrics_;
};

}  // namespace

std::shared_ptr<RemoteTables> MakeForStTables(const BackendRequest& request,
                                              const std::string& cache_directory) {
  return std::make_shared<ForStTables>(request, cache_directory);
}

}  // namespace weir::state
