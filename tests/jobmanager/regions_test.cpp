#include "jobmanager/job/regions.h"

#include <catch2/catch.hpp>

#include "tests/jobmanager/rig.h"

namespace weir::jobmanager {
namespace {

using namespace std::chrono_literals;

const Settings kInRegions = {{"jobmanager.execution.failover-strategy", "region"}};

/// Each vertex is one operator of parallelism 2, which reads from those that it lists.
proto::JobGraph GraphOf(const std::vector<std::map<std::uint32_t, proto::Exchange>>& vertices) {
  proto::JobGraph graph;
  for (const auto& upstreams : vertices) {
    proto::OperatorNode& node = *graph.add_operators();
    node.set_vertex(graph.vertices_size());
    graph.add_vertices()->set_parallelism(2);
    for (const auto& [from, exchange] : upstreams) {
      proto::Upstream& edge = *node.add_inputs()->add_upstreams();
      edge.set_operator_index(from);
      edge.set_exchange(exchange);
    }
  }
  return graph;
}

TEST_CASE("a region ends where no row can pass") {
  using Shapes = std::vector<RegionShape>;
  using enum proto::Exchange;
  CHECK(FindRegions(GraphOf({{}, {{0, FORWARD}}})) == Shapes{{{0, 1}, 0, 1}, {{0, 1}, 1, 2}});
  CHECK(FindRegions(GraphOf({{}, {{0, FORWARD}}, {{1, RESCALE}}})) == Shapes{{{0, 1, 2}, 0, 2}});
  CHECK(FindRegions(GraphOf({{}, {}, {{0, HASH}}})) ==
        Shapes{{{0, 2}, 0, 2}, {{1}, 0, 1}, {{1}, 1, 2}});
  CHECK(FindRegions(GraphOf({{}, {{0, HASH}}, {}, {{1, FORWARD}, {2, FORWARD}}})) ==
        Shapes{{{0, 1, 2, 3}, 0, 2}});

  proto::JobGraph with_library = GraphOf({{}, {}});
  with_library.add_libraries();
  CHECK(FindRegions(with_library) == Shapes{{{0}, 0, 2}, {{1}, 0, 2}});
}

TEST_CASE("a failure restarts its own region, and aborts the checkpoint of the others") {
  Rig rig;
  rig.Run(kInRegions);
  rig.Wait(1s);
  rig.AckAll(1);
  CHECK(rig.Wait(1s) == "trigger 2");
  const auto attempt_of = [&](std::size_t subtask) {
    return rig.job().attempt().RegionOf(rig.job().attempt().tasks()[subtask]).number;
  };
  SECTION("in the same slot") {
    CHECK(rig.Fail(1, "boom") == "cancel; abort 2");
    CHECK(rig.Wait(100ms) == "deploy from 1");
  }
  SECTION("or in another, once there is one") {
    CHECK(rig.Break("b") == "hang up; abort 2");
    CHECK(rig.Wait(2s) == "");
    CHECK(rig.job().waiting() == "the job needs 2 slots and has 1");
    CHECK(rig.Register("c") == "deploy from 1");
  }
  CHECK(rig.job().attempt().tasks()[0].phase == Task::Phase::kRunning);
  CHECK(rig.deploy.slots(0).taskmanager_id().empty());
  CHECK(rig.Report(proto::TaskStatus::READY, 1) == "start; trigger 3");
  CHECK(rig.AckAll(3) == "complete 3");
  CHECK(attempt_of(0) == 0);
  CHECK(attempt_of(1) == 1);
}

TEST_CASE("regions that fail together cost the restart strategy one attempt") {
  Rig rig({{"restart-strategy.fixed-delay.attempts", "1"}, *kInRegions.begin()});
  rig.Run();
  rig.Fail(0, "the sink is away");
  rig.Fail(1, "the sink is away");
  CHECK(rig.Wait(100ms) == "deploy");
  CHECK(rig.job().restart_count() == 1);
  CHECK(rig.job().failure_count() == 2);
}

TEST_CASE("a region's restart releases the files of its own tasks only") {
  Rig rig;
  rig.Run(kInRegions);
  for (const Task& task : rig.job().attempt().tasks()) {
    proto::FromTaskManager message;
    proto::FileHold& hold = *message.mutable_file_hold();
    hold.mutable_task()->set_attempt_id(Number(rig.job().attempt().RegionOf(task).id));
    hold.mutable_task()->set_subtask(task.subtask);
    hold.set_path(rig.job_directory() + "/taskowned/tables-0-" + std::to_string(task.subtask));
    rig.Write(hold.path());
    rig.Tell(rig.job().attempt().SlotOf(task)->taskmanager_id(), message);
  }
  rig.Fail(1, "boom");
  rig.Wait(100ms);
  CHECK(rig.Stored() == "taskowned/tables-0-0");
}

TEST_CASE("a region that stays away takes the others with it") {
  Rig rig;
  rig.Run(kInRegions);
  rig.Break("b");
  CHECK(rig.Wait(179s) == "");
  CHECK(rig.Wait(2s) == "cancel");
  rig.Report(proto::TaskStatus::CLOSED, 0);
  CHECK(rig.Register("c") == "deploy");
  CHECK(rig.Report(proto::TaskStatus::READY) == "start; trigger 1");
}

TEST_CASE("a job whose region waits for a slot can be rescaled to fit") {
  Rig rig;
  rig.Run(kInRegions);
  rig.Break("b");
  rig.Wait(1s);
  rig.job().Rescale(rig.Graph(1));
  CHECK(rig.Settle() == "cancel");
  CHECK(rig.Report(proto::TaskStatus::CLOSED, 0) == "deploy");
  CHECK(rig.deploy.slots_size() == 1);
}

}  // namespace
}  // namespace weir::jobmanager
