// Options that decide only how a task's work is cut into reads and writes.

#include <catch2/catch.hpp>

#include "common/config/keys.h"
#include "common/system_clock.h"
#include "common/thread_executor.h"
#include "taskmanager/task/checkpoint/upload.h"
#include "taskmanager/task/input/fetch_ahead.h"
#include "taskmanager/task/operator_context.h"
#include "testing/operator_harness.h"
#include "tests/support/temporary_directory.h"
#include "tests/support/watched_files.h"

namespace weir::taskmanager {
namespace {

/// One task of one operator, which has one input and no keyed state.
struct LoneTask : ControlLink {
  LoneTask(const std::string& key, const std::string& value)
      : environment{
            services, pool,
            std::make_shared<Deployment>(AttemptId{1}, Deploy(),
                                         config::FromEntries(std::map{std::pair(key, value)}))} {}

  static proto::Deploy Deploy() {
    proto::Deploy deploy;
    deploy.mutable_graph()->set_max_parallelism(1);
    deploy.mutable_graph()->add_operators()->add_inputs();
    proto::Vertex& vertex = *deploy.mutable_graph()->add_vertices();
    vertex.set_parallelism(1);
    vertex.add_operators(0);
    return deploy;
  }

  void Send(proto::FromTaskManager message) override { sent.push_back(std::move(message)); }
  void Reconnect() override {}

  std::vector<proto::FromTaskManager> sent;
  testing::WatchedFiles files;
  IdGenerator ids{1};
  MemoryPool pool{1 << 20};
  Services services{SystemClock(), files, ids, *this};
  TaskEnvironment environment;
  JobLink job{environment};
  TaskChangelog changelog{environment, {}};
  OperatorMetrics metrics;
  OperatorContext context{environment, environment.graph().operators(0), job, changelog, metrics};
};

Batch Zeros(std::size_t rows) {
  return {{Column::Nulls(Type::kBigInt, rows)}, RepeatLane(Lane{}, rows)};
}

TEST_CASE("a larger write buffer makes a checkpoint in fewer writes") {
  const auto writes_with = [](const std::string& size) {
    const testing::TemporaryDirectory directory;
    LoneTask task("execution.checkpointing.write-buffer-size", size);
    proto::Trigger trigger;
    trigger.set_directory(directory.path());
    ThreadExecutor unused("upload");
    Upload upload(task.environment, trigger, unused);
    upload.snapshots.push_back(
        task.context.store().BeginSnapshot(Epoch{1}, state::FreezeRequest{}));
    upload.in_flight = {{{{Zeros(100'000)}, {Zeros(100'000)}}}};
    upload.WriteState();
    upload.Finish();
    REQUIRE(task.sent.at(0).has_acknowledge());
    return task.files.writes.load();
  };
  CHECK(writes_with("4 kb") > 1);
  CHECK(writes_with("4 mb") == 1);
}

TEST_CASE("the state of only so many queued rows is read ahead") {
  struct Remote final : state::RemoteReads, Operator {
    bool BeginSlice() override { return true; }
    Readiness Conclude() override { return Readiness::kStarted; }
    void EndSlice() override {}
    std::size_t TimersAtHand() override { return 1; }
    void FetchAhead(std::size_t, const Batch& rows) override { named.push_back(rows.size()); }

    std::vector<std::size_t> named;
  } remote;
  const std::size_t limit = GENERATE(7, 900);
  LoneTask task("execution.async-state.total-buffer-size", std::to_string(limit));
  std::vector<InputQueue> queues(1);
  queues[0].Push({Zeros(1000)}, 0);
  FetchAhead fetch(remote, remote, task.context, task.environment.graph().operators(0), queues,
                   nullptr, task.environment.deployment->configuration);
  CHECK_FALSE(fetch.BeginRows(0, Zeros(1)));
  CHECK(remote.named == std::vector<std::size_t>{1, limit});
}

}  // namespace
}  // namespace weir::taskmanager
