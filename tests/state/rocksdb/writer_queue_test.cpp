#include <catch2/catch.hpp>
#include <future>

#include "state/rocksdb/cached_state.h"
#include "state/rocksdb/stored_timers.h"
#include "tests/support/temporary_directory.h"

namespace weir::state {
namespace {

/// One database whose writer is held up until Release.
class HeldWriter {
 public:
  HeldWriter() {
    queue.Post([released = release_.get_future().share()] { released.wait(); });
    key.Append(Key::FromBytes("", {}), std::int64_t{7});
  }
  ~HeldWriter() {
    if (!released_) release_.set_value();
    queue.Stop();
  }

  void Release() {
    released_ = true;
    release_.set_value();
    queue.Await(queue.Post([] {}));
    state.Tidy();
    timers.Tidy();
  }

  void Write(std::string_view record) { state.Write(key, {&record, 1}); }
  std::string Read() {
    std::string_view record;
    state.Read(key, {&record, 1});
    return record.data() == nullptr ? "absent" : std::string(record);
  }
  /// Posts a look at what the database holds.
  void Capture() {
    queue.Post([this] {
      captured.emplace_back("absent");
      database.Scan(0, "", [&](std::string_view, std::string_view record) {
        captured.back() = record;
        return true;
      });
    });
  }

  testing::TemporaryDirectory directory;
  std::shared_ptr<MemoryBudget> memory =
      std::make_shared<MemoryBudget>(1 << 20, config::Configuration());
  ShardedDatabase database = [this] {
    std::vector<Database::Files> shards;
    shards.push_back({std::make_unique<ScratchDirectory>(directory.path())});
    const config::Configuration defaults;
    const Database::Tuning tuning{defaults, memory};
    const std::vector<StoredState> states = {{"state"}, {"timers", StateKind::kTimers}};
    return ShardedDatabase(std::move(shards), states, nullptr, &tuning);
  }();
  WriterQueue queue;
  CachedState state{{database, queue, 0}, 0};
  StoredTimers timers{{database, queue, 1}};
  Keys key;
  std::vector<std::string> captured;

 private:
  std::promise<void> release_;
  bool released_ = false;
};

TEST_CASE_METHOD(HeldWriter, "an eviction overtakes neither an older flush nor its capture") {
  Write("frozen");
  state.Flush();
  Capture();
  Write("evicted");
  state.Evict();
  Capture();
  Release();
  CHECK(captured == std::vector<std::string>{"frozen", "evicted"});
  CHECK(Read() == "evicted");
}

TEST_CASE_METHOD(HeldWriter, "a read consults the queue newest first") {
  Write("old");
  state.Evict();
  Write("new");
  state.Evict();
  CHECK(Read() == "new");
  state.Erase(key);
  state.Evict();
  CHECK(Read() == "absent");
  state.Evict();
  Release();
  CHECK(Read() == "absent");
}

TEST_CASE_METHOD(HeldWriter, "a flushed table stays readable if it is evicted before the write") {
  Write("frozen");
  state.Flush();
  state.Evict();
  state.Tidy();
  CHECK(Read() == "frozen");
}

TEST_CASE_METHOD(HeldWriter, "timers in the queue fire once") {
  const std::vector<Timestamp> early = {1};
  const std::vector<Timestamp> late = {2};
  timers.Add(key, early);
  timers.Add(key, late);
  timers.Flush();
  timers.Remove(key, early);
  timers.Flush();
  timers.Add(key, late);
  Keys fired;
  std::vector<Timestamp> times;
  timers.PopDue(10, 10, fired, times);
  CHECK(times == late);
  timers.Flush();
  Release();
  CHECK(StoredTimers({database, queue, 1}).First() == kMaxTimestamp);
}

TEST_CASE_METHOD(HeldWriter, "nothing is written or captured after a failed write") {
  queue.Post([] { throw std::runtime_error("no space"); });
  Write("lost");
  state.Flush();
  Capture();
  CHECK_THROWS_WITH(Release(), "no space");
  CHECK(captured.empty());
}

}  // namespace
}  // namespace weir::state
