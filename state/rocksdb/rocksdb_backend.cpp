#include "state/rocksdb/rocksdb_backend.h"

#include <algorithm>
#include <thread>

#include "api/error.h"
#include "common/config/allowance.h"
#include "common/config/options/forst_options.h"
#include "common/config/options/rocksdb_options.h"
#include "state/hashmap/hashmap_backend.h"
#include "state/rocksdb/adoption.h"
#include "state/rocksdb/cached_state.h"
#include "state/rocksdb/frozen_database.h"
#include "state/rocksdb/native_metrics.h"
#include "state/rocksdb/native_reader.h"
#include "state/rocksdb/stored_timers.h"

namespace weir::state {
namespace {

constexpr Duration kMetricsPeriod = std::chrono::seconds(1);
constexpr Duration kRemoteReadPoll = Millis(1);
// How many snapshots may wait in the queue before slices do.
constexpr std::size_t kMaxQueuedSnapshots = 4;

class RocksDbBackend final : public KeyedBackend, private RemoteReads {
 public:
  RocksDbBackend(const BackendRequest& request, RocksDbResources resources)
      : specs_(request.specs),
        configuration_(request.configuration),
        options_factory_(request.options_factory),
        resources_(std::move(resources)),
        account_(resources_.memory) {
    const bool heap = configuration_.Get(config::kRocksDbTimerService) == "HEAP";
    std::vector<StateSpec> heap_specs;
    for (const StateSpec& spec : specs_) {
      if (spec.kind == StateKind::kTimers && heap) {
        heap_specs.push_back(spec);
      } else if (spec.kind == StateKind::kTimers || spec.kind == StateKind::kKeyed) {
        shared_->specs.push_back(spec);
        stored_states_.push_back({spec.name, spec.kind});
      }
    }
    heap_ = MakeHashMapBackend(std::move(heap_specs), request.subtask,
                               config::IsIncremental(configuration_));
    shared_->subtask = request.subtask;
    shared_->local_copies = resources_.local_copies;
    shared_->remote = resources_.remote;
    if (resources_.remote) {
      access_.emplace(RemoteAccess{*resources_.remote, request.metric("forst.blockingReads")});
    }
    update_metrics_ = NativeMetrics(request, stored_states_);
    std::vector<Database::Files> empty;
    empty.push_back({std::make_unique<ScratchDirectory>(resources_.directory)});
    Open(std::move(empty));
  }

  ~RocksDbBackend() override {
    if (access_) access_->tables.StopReads();
    shared_->database->Hurry();
    shared_->queue.Stop();
  }

  // `heap_` also words the error for a state that is not declared.
  KeyedState& GetKeyedState(std::string_view name) override {
    const auto found = keyed_.find(name);
    return found != keyed_.end() ? found->second : heap_->GetKeyedState(name);
  }
  Timers& GetTimers(std::string_view name) override {
    const auto found = timers_.find(name);
    return found != timers_.end() ? found->second : heap_->GetTimers(name);
  }

  void Restore(const RestoreSource& source) override {
    try {
      RestoreFrom(source);
    } catch (const Error&) {
      if (access_) access_->tables.ThrowIfDamaged();
      throw;
    }
  }

  std::unique_ptr<FrozenKeyedState> Freeze(const FreezeRequest& request) override {
    for (BufferedState* state : states_) state->Flush();
    return FreezeDatabase(shared_, request, heap_->Freeze(request));
  }

  bool MakeRoom() override {
    WriterQueue& queue = shared_->queue;
    if (access_) access_->tables.ThrowIfDamaged();
    queue.ThrowIfFailed();
    shared_->database->ThrowIfFailed();
    if (update_metrics_) StartMetrics();
    const bool writes_pending = queue.length() > 0;
    Tidy();
    // An eviction would take away what a slice has been waiting for.
    if (!states_.empty() && !slice_is_held_ && account_.ShouldEvict(writes_pending)) {
      (*std::ranges::max_element(states_, {}, &BufferedState::active_bytes))->Evict();
      Tidy();
    }
    if (access_) {
      access_->tables.UpdateMetrics();
      if (!std::ranges::all_of(states_, &BufferedState::IsReady)) return false;
    }
    const std::size_t length = queue.length();
    return length == 0 ||
           (!account_.IsOverdrawn() && length <= kMaxQueuedSnapshots * (states_.size() + 1));
  }

  void AwaitRoom() override {
    while (!MakeRoom()) {
      shared_->queue.length() > 0 ? shared_->queue.AwaitNext()
                                  : std::this_thread::sleep_for(kRemoteReadPoll);
    }
  }

  RemoteReads* remote_reads() override { return access_ ? this : nullptr; }

 private:
  using Phase = RemoteAccess::Phase;

  bool BeginSlice() override {
    RemoteAccess& access = access_.value();
    const bool is_remote = !access.tables.IsAllLocal();
    access.phase = is_remote ? Phase::kNaming : Phase::kRunning;
    access.readiness = Readiness::kReady;
    slice_is_held_ = false;
    return is_remote;
  }

  Readiness Conclude() override {
    RemoteAccess& access = access_.value();
    slice_is_held_ = access.readiness != Readiness::kReady;
    access.phase = slice_is_held_ ? Phase::kLookingAhead : Phase::kRunning;
    if (access.readiness == Readiness::kStarted) ++access.looks_ahead;
    return access.readiness;
  }

  void EndSlice() override { access_.value().phase = Phase::kBetweenSlices; }

  std::size_t TimersAtHand() override {
    std::size_t least = SIZE_MAX;
    for (const auto& [name, timers] : timers_) least = std::min(least, timers.at_hand());
    return std::max<std::size_t>(least, 1);
  }

  void RestoreFrom(const RestoreSource& source) {
    RemoteTables* remote = resources_.remote.get();
    const std::vector<StoredDatabase> adopted =
        FindAdoptable(source, shared_->subtask, shared_->specs, /*may_share=*/remote != nullptr);
    RestoreSource rest = source;
    if (!adopted.empty()) {
      Adopt(source, adopted);
      rest.read_native = [](const auto&...) {};  // That leaves timers that were kept in memory.
    } else if (remote != nullptr) {
      rest.read_native = [&](const auto& old, KeyGroupSpan wanted, const EntryVisitor& visit) {
        ReadNativeEntries(source.files, source.state, old, wanted, resources_.directory, visit,
                          remote);
      };
    }
    RestoreEntries(rest, specs_, shared_->subtask, *this);
    if (remote != nullptr) AwaitRoom();  // For the first timers.
  }

  void Adopt(const RestoreSource& source, std::span<const StoredDatabase> databases) {
    Retrieval how{.files = source.files,
                  .parent = resources_.directory,
                  .local = resources_.local_copies.get(),
                  .remote = resources_.remote.get(),
                  .borrowed = !source.owned_checkpoint};
    const std::int64_t threads = configuration_.Get(config::kRocksDbTransferThreads);
    if (!access_) how.threads = threads < 0 ? config::ReadAllowance().cores : threads;
    Open(Retrieve(databases, how));
    if (const proto::SubtaskState* twin = FindTwin(source, shared_->subtask)) {
      shared_->uploader.Adopt(*source.owned_checkpoint, *twin);
    }
  }

  /// Before any use, so the queue is empty.
  void Open(std::vector<Database::Files> shards) {
    const Database::Tuning tuning{configuration_, resources_.memory, options_factory_};
    shared_->database = std::make_unique<ShardedDatabase>(std::move(shards), stored_states_,
                                                          resources_.remote.get(), &tuning);
    states_.clear();
    keyed_.clear();
    timers_.clear();
    for (const StateSpec& spec : shared_->specs) {
      const StateHome home{*shared_->database, shared_->queue, states_.size(),
                           access_ ? &*access_ : nullptr};
      if (spec.kind == StateKind::kKeyed) {
        states_.push_back(
            &keyed_.try_emplace(spec.name, home, spec.EmptyRecordSize()).first->second);
      } else {
        states_.push_back(&timers_.try_emplace(spec.name, home).first->second);
      }
    }
  }

  /// Not before the first MakeRoom, since a restore may replace the database.
  void StartMetrics() {
    shared_->queue.Repeat(kMetricsPeriod, [update = std::exchange(update_metrics_, nullptr),
                                           &database = *shared_->database] { update(database); });
  }

  void Tidy() {
    std::size_t active_bytes = 0;
    std::size_t held_bytes = 0;
    for (BufferedState* state : states_) {
      state->Tidy();
      active_bytes += state->active_bytes();
      held_bytes += state->held_bytes();
    }
    account_.Update(active_bytes, held_bytes);
  }

  std::vector<StateSpec> specs_;
  config::Configuration configuration_;
  RocksDbOptionsFactory options_factory_;
  RocksDbResources resources_;
  MemoryBudget::Account account_;
  std::optional<RemoteAccess> access_;
  bool slice_is_held_ = false;
  std::vector<StoredState> stored_states_;  // By family, like `states_`.
  std::shared_ptr<SharedDatabase> shared_ = std::make_shared<SharedDatabase>();
  std::function<void(const ShardedDatabase&)> update_metrics_;

  std::map<std::string, CachedState, std::less<>> keyed_;
  std::map<std::string, StoredTimers, std::less<>> timers_;
  std::vector<BufferedState*> states_;
  std::unique_ptr<KeyedBackend> heap_;
};

}  // namespace

std::unique_ptr<KeyedBackend> MakeRocksDbBackend(const BackendRequest& request,
                                                 RocksDbResources resources) {
  return std::make_unique<RocksDbBackend>(request, std::move(resources));
}

}  // namespace weir::state
