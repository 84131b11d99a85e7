#include "state/rocksdb/rocksdb_provider.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "api/error.h"
#include "common/config/memory.h"
#include "common/config/options/checkpoint_options.h"
#include "common/config/options/daemon_options.h"
#include "common/config/options/forst_options.h"
#include "common/config/options/rocksdb_options.h"
#include "common/config/values.h"
#include "common/thread_executor.h"
#include "state/rocksdb/native_reader.h"
#include "state/rocksdb/rocksdb_backend.h"
#include "state/rocksdb/tuning.h"

namespace weir::state {
namespace {

using config::Configuration;

// A TaskManager does not hear whether a job will restart, so local copies wait this long for it.
constexpr Duration kLocalCopyLife = std::chrono::minutes(5);

std::vector<std::string> LocalDirectories(const Configuration& configuration) {
  const std::string own = configuration.Find(config::kRocksDbLocalDirs).value_or("");
  return config::ParseDirectories(own.empty() ? configuration.Get(config::kTmpDirs) : own);
}

std::vector<std::string> CacheDirectories(const Configuration& configuration) {
  const std::string own = configuration.Find(config::kForStCacheDir).value_or("");
  return own.empty() ? LocalDirectories(configuration) : config::ParseDirectories(own);
}

bool IsForSt(const Configuration& configuration) {
  return configuration.Get(config::kStateBackend) == "forst";
}

/// With the backend's options under rocksdb's keys.
Configuration Effective(const Configuration& given) {
  return WithProfile(IsForSt(given) ? config::WithForStAsRocksDb(given) : given);
}

class RocksDbProvider final : public BackendProvider {
 public:
  RocksDbProvider(const Configuration& taskmanager, MakeRemoteTables forst_tables)
      : forst_tables_(forst_tables),
        managed_bytes_per_slot_(config::DeriveMemory(taskmanager).managed_bytes /
                                taskmanager.Get(config::kTaskSlots)) {
    SweepOnce(LocalDirectories(taskmanager));
    SweepOnce(CacheDirectories(config::WithForStAsRocksDb(taskmanager)));
  }

  std::unique_ptr<KeyedBackend> Make(const BackendRequest& request) override {
    const Configuration configuration = Effective(request.configuration);
    const std::string instance = fmt::format("{}/{}", request.job_id, request.operator_id);
    // A subtask returns to its directory, since local copies are linked from there.
    const std::size_t turn = std::hash<std::string>()(instance) + request.subtask.index;
    RocksDbResources resources{PickDirectory(LocalDirectories(configuration), turn),
                               BudgetFor(configuration, request)};
    if (IsForSt(configuration) && request.working_files &&
        configuration.Get(config::kForStPrimaryDir) != "local-dir") {
      WEIR_CHECK(forst_tables_ != nullptr);
      resources.remote =
          forst_tables_(request, PickDirectory(CacheDirectories(configuration), turn));
    } else if (configuration.Get(config::kRecoverFromLocal)) {
      resources.local_copies = CopiesOf(fmt::format("{}/{}", instance, request.subtask.index));
    }
    return MakeRocksDbBackend({request.specs, request.subtask, configuration, request.job_id,
                               request.operator_id, request.metric, request.options_factory},
                              std::move(resources));
  }

  void AddNativeReader(const Configuration& configuration, RestoreSource& source) override {
    source.read_native = [this, &configuration, &files = source.files, &owner = source.state](
                             const proto::SubtaskState& old, KeyGroupSpan wanted,
                             const EntryVisitor& visit) {
      ReadNativeEntries(files, owner, old, wanted,
                        PickDirectory(LocalDirectories(Effective(configuration)), old.index()),
                        visit);
    };
  }

 private:
  void SweepOnce(const std::vector<std::string>& directories) {
    for (const std::string& directory : directories) {
      std::unique_lock lock(mutex_);
      if (!swept_.insert(directory).second) continue;
      lock.unlock();
      SweepScratchDirectories(directory);
    }
  }

  std::string PickDirectory(const std::vector<std::string>& directories, std::size_t turn) {
    SweepOnce(directories);
    return directories[turn % directories.size()];
  }

  std::shared_ptr<MemoryBudget> BudgetFor(const Configuration& configuration,
                                          const BackendRequest& request) {
    const std::string slot = fmt::format("{}/{}", request.job_id, request.subtask.index);
    if (const auto fixed = configuration.Find(config::kRocksDbFixedPerSlot)) {
      return SharedBudget(slot, *fixed, configuration);
    }
    if (configuration.Get(config::kRocksDbMemoryManaged)) {
      if (managed_bytes_per_slot_ > 0) {
        return SharedBudget(slot, managed_bytes_per_slot_, configuration);
      }
      throw UsageError(fmt::format(
          "the {0} backend needs managed memory: raise taskmanager.memory.managed.size, or set "
          "state.backend.{0}.memory.fixed-per-slot",
          configuration.Get(config::kStateBackend)));
    }
    if (const auto fixed = configuration.Find(config::kRocksDbFixedPerTaskManager)) {
      return SharedBudget("taskmanager", *fixed, configuration);
    }
    return std::make_shared<MemoryBudget>(configuration);
  }

  std::shared_ptr<MemoryBudget> SharedBudget(const std::string& owner, std::int64_t bytes,
                                             const Configuration& configuration) {
    const std::lock_guard lock(mutex_);
    std::erase_if(budgets_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<MemoryBudget> budget = budgets_[owner].lock();
    if (budget) return budget;
    budgets_[owner] = budget = std::make_shared<MemoryBudget>(bytes, configuration);
    return budget;
  }

  /// The copies live on for a while after the last holder of the result.
  std::shared_ptr<LocalCopies> CopiesOf(const std::string& subtask) {
    const std::lock_guard lock(mutex_);
    std::erase_if(copies_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<LocalCopies> copies = copies_[subtask].lock();
    if (!copies) copies_[subtask] = copies = std::make_shared<LocalCopies>();
    return {copies.get(),
            [this, copies](LocalCopies*) { expiry_.PostAfter(kLocalCopyLife, [copies] {}); }};
  }

  MakeRemoteTables forst_tables_;
  std::int64_t managed_bytes_per_slot_;
  std::mutex mutex_;  // Guards the next three.
  std::set<std::string> swept_;
  std::map<std::string, std::weak_ptr<MemoryBudget>> budgets_;
  std::map<std::string, std::weak_ptr<LocalCopies>> copies_;
  ThreadExecutor expiry_{"rocksdb-expiry"};
};

}  // namespace

std::unique_ptr<BackendProvider> MakeRocksDbProvider(const Configuration& taskmanager,
                                                     MakeRemoteTables forst_tables) {
  return std::make_unique<RocksDbProvider>(taskmanager, forst_tables);
}

}  // namespace weir::state
