#include <catch2/catch.hpp>

#include "api/error.h"
#include "tests/jobmanager/rig.h"

namespace weir::jobmanager {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Phase = proto::TaskStatus;
using Purpose = CheckpointRequest::Purpose;

const Settings kNoInterval = {{"execution.checkpointing.interval", ""}};

TEST_CASE("a job that lacks slots says so, and deploys when they come or else fails") {
  Rig rig;
  CHECK(rig.Submit(Submission{rig.Graph(4, {{"slot.request.timeout", "10 s"}})}) == "");
  CHECK(rig.job().waiting() == "the job needs 4 slots and has 2");
  SECTION("they come, and it is spread over them") {
    CHECK(rig.Register("c", 8) == "deploy");
    CHECK(rig.job().waiting() == "");
    Strings hosts;
    for (const auto& slot : rig.deploy.slots()) hosts.push_back(slot.taskmanager_id());
    CHECK(hosts == Strings{"a", "b", "c", "c"});
  }
  SECTION("they do not") {
    rig.Wait(10s);
    CHECK(rig.status() == "FAILED");
    CHECK_THAT(rig.job().failures().at(0).message, Contains("needs 4 slots and has 2"));
  }
  SECTION("it is rescaled to fit") {
    rig.job().Rescale(rig.Graph(2));
    CHECK(rig.Settle() == "deploy");
    CHECK(rig.deploy.attempt() == 0);
  }
}

TEST_CASE("a waiting job gets the slots of one that ends, but not of one that restarts") {
  Rig rig;
  rig.Run();
  Job& first = rig.job();
  rig.Submit();
  rig.Fail(0, "boom");
  rig.Report(Phase::CLOSED);
  CHECK(rig.Wait(100ms) == "deploy");
  CHECK(rig.deploy.job_id() == first.id());
  first.Cancel();
  CHECK(rig.Report(Phase::CLOSED) == "cancel; deploy");
  CHECK(rig.deploy.job_id() == rig.job().id());
}

TEST_CASE("submitting a job id again does nothing") {
  Rig rig;
  const Submission submission{rig.Graph(1), std::string(32, 'a')};
  CHECK(rig.Submit(submission) == "deploy");
  CHECK(rig.Submit(submission) == "");
  CHECK(rig.manager.jobs().size() == 1);
}

TEST_CASE("a restart waits for the surviving tasks and for the delay, which overlap") {
  Rig rig;
  rig.Run();
  rig.Wait(1s);
  rig.AckAll(1);
  rig.Savepoint();
  rig.AckAll(2);
  CHECK(rig.Fail(0, "boom") == "cancel");
  CHECK(rig.Wait(300ms) == "");
  CHECK(rig.status() == "RESTARTING");
  CHECK(rig.Report(Phase::CLOSED, 1) == "deploy from 1");
  CHECK(rig.deploy.attempt() == 1);
  CHECK(rig.job().attempt().Accumulators().empty());
  CHECK(rig.Report(Phase::READY) == "start; trigger 3");
}

TEST_CASE("a lost TaskManager is the root cause, and is not deployed to again") {
  Rig rig;
  rig.Run();
  CHECK(rig.Fail(0, "connection reset by peer") == "cancel");
  CHECK(rig.Break("b") == "hang up");
  CHECK(rig.Wait(1s) == "");
  CHECK(rig.job().waiting() == "the job needs 2 slots and has 1");
  REQUIRE(rig.job().failures().size() == 1);
  CHECK(rig.job().failures()[0].message == "lost TaskManager b: its connection broke");
  CHECK(rig.job().restart_count() == 1);
  CHECK(rig.Register("c") == "deploy");
}

TEST_CASE("a job that has run outlasts a shortage of slots, and keeps its checkpoint") {
  Rig rig;
  rig.Run({{"slot.request.timeout", "10 s"}});
  rig.Wait(1s);
  rig.AckAll(1, {"x"});
  rig.Break("b");
  rig.Report(Phase::CLOSED, 0);
  rig.Wait(15s);
  CHECK(rig.status() == "RESTARTING");
  CHECK_THAT(rig.job().failures().at(0).message, Contains("needs 2 slots and has 1"));
  CHECK(rig.Register("c") == "deploy from 1");
}

TEST_CASE(
    "after a lost TaskManager, state loads during the restart delay and rows wait for its end") {
  Rig rig;
  rig.Run();
  rig.Wait(1s);
  rig.AckAll(1);
  rig.Register("c");
  rig.Break("b");
  CHECK(rig.Report(Phase::CLOSED, 0) == "deploy from 1");
  SECTION("once") {
    CHECK(rig.Report(Phase::READY) == "");
    CHECK(rig.Wait(99ms) == "");
    CHECK(rig.Wait(1ms) == "start; trigger 2");
  }
  SECTION("but not again, if that loses another") {
    rig.Register("d");
    rig.Break("c");
    CHECK(rig.Report(Phase::CLOSED, 0) == "");
    CHECK(rig.Wait(100ms) == "deploy from 1");
  }
}

TEST_CASE("a TaskManager is lost when it falls silent or registers again") {
  Rig rig(kNoInterval);
  rig.Run();
  SECTION("silence") {
    CHECK(rig.Wait(4999ms, "b") == "");
    CHECK(rig.Wait(1ms, "b") == "hang up; cancel");
    CHECK(rig.manager.slots().workers().size() == 1);
  }
  SECTION("a second registration") {
    CHECK(rig.Register("b") == "hang up; cancel");
    rig.Report(Phase::CLOSED, 0);
    CHECK(rig.Wait(100ms) == "deploy");
  }
}

TEST_CASE("a TaskManager that breaks the protocol is turned away or ignored") {
  Rig rig;
  CHECK(rig.Register("c", 0) == "the TaskManager has no slots; hang up");
  rig.Run();
  proto::FromTaskManager message;
  message.mutable_status()->set_phase(Phase::FAILED);
  proto::TaskId& task = *message.mutable_status()->mutable_task();
  CHECK(rig.Tell("a", message) == "");
  task.set_attempt_id(Number(rig.job().attempt().RegionOf(rig.job().attempt().tasks()[0]).id));
  CHECK(rig.Tell("b", message) == "");
  task.set_vertex(7);
  CHECK(rig.Tell("a", message) == "");
  CHECK(rig.status() == "RUNNING");
}

TEST_CASE("a permanent failure ends the job, even if another is reported first") {
  Rig rig;
  rig.Run();
  rig.Fail(0, "channel closed");
  rig.Fail(1, "bad row", /*permanent=*/true);
  CHECK(rig.Wait(1s) == "");
  CHECK(rig.status() == "FAILED");
  CHECK(rig.job().failures().at(0).message == "bad row");
  CHECK(rig.job().restart_count() == 0);
  CHECK(rig.manager.slots().free_slots() == 2);
}

TEST_CASE("a job finishes only when every task has committed the final checkpoint") {
  Rig rig;
  rig.Run(
      {{"execution.checkpointing.tolerable-failed-checkpoints", "1"},
       {"execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION"}});
  CHECK(rig.Report(Phase::ENDED, 0) == "");
  CHECK(rig.Report(Phase::ENDED, 1) == "trigger 1");
  CHECK(rig.Decline(1) == "abort 1");
  CHECK(rig.Wait(5s) == "trigger 2");
  CHECK(rig.AckAll(2, {"x"}) == "complete 2 reply");
  CHECK(rig.Committed(2, 0) == "");
  SECTION("undisturbed") {
    CHECK(rig.Committed(2, 1) == "cancel");
    rig.Report(Phase::CLOSED);
    CHECK(rig.status() == "FINISHED");
    CHECK(rig.job().attempt().Accumulators().at("rows") == 21);
    CHECK(rig.Stored() == "");
  }
  SECTION("a crash in the final commit ends the job again, under a new id") {
    rig.Fail(1, "boom");
    rig.Report(Phase::CLOSED);
    CHECK(rig.Wait(100ms) == "deploy from 2");
    CHECK(rig.Report(Phase::READY) == "start; trigger 3");
    CHECK(rig.Report(Phase::ENDED) == "");
    CHECK(rig.AckAll(3) == "complete 3; trigger 4");
    CHECK(rig.AckAll(4) == "complete 4 reply");
  }
  SECTION("a crash after the commit is no failure") {
    rig.Committed(2, 1);
    rig.Break("a");
    rig.Report(Phase::CLOSED);
    CHECK(rig.status() == "FINISHED");
    CHECK(rig.job().failures().empty());
  }
}

TEST_CASE("without checkpoints, the final one only commits and stays in memory") {
  Rig rig(kNoInterval);
  rig.Run();
  SECTION("and serves a failover") {
    CHECK(rig.Report(Phase::ENDED) == "trigger 1 commit-only");
    CHECK(rig.AckAll(1) == "complete 1 reply");
    CHECK(rig.Stored() == "");
    rig.Fail(0, "boom");
    rig.Report(Phase::CLOSED);
    CHECK(rig.Wait(100ms) == "deploy from 1");
    CHECK(rig.Report(Phase::READY) == "start");
    CHECK(rig.Report(Phase::ENDED) == "trigger 2 commit-only");
  }
  SECTION("unless one was requested") {
    rig.Request({});
    CHECK(rig.Report(Phase::ENDED) == "");
    CHECK(rig.AckAll(1) == "complete 1; trigger 2");
  }
}

TEST_CASE("stop-with-savepoint runs alone and is the recovery point before it commits") {
  Rig rig;
  rig.Run();
  CHECK(rig.Wait(1s) == "trigger 1");
  CHECK(rig.Savepoint(Purpose::kStop) == "");
  CHECK(rig.AckAll(1) == "complete 1; savepoint 2 suspend");
  CHECK(rig.Wait(5s) == "");
  SECTION("it commits") {
    CHECK(rig.AckAll(2, {"x"}) == "complete 2 reply");
    CHECK(rig.Stored() == "");
    rig.Committed(2, 0);
    CHECK(rig.Committed(2, 1) == "cancel");
  }
  SECTION("a task dies between two commits, or during the metadata write") {
    rig.io.held = GENERATE(false, true);
    rig.AckAll(2, {"x"});
    CHECK(rig.Fail(1, "boom") == "cancel");
    rig.Report(Phase::CLOSED);
    rig.io.held = false;
    CHECK(rig.Wait(100ms) == "deploy from 2");
    CHECK(rig.Report(Phase::READY) == "complete 2 reply");
    rig.Committed(2, 0);
    CHECK(rig.Committed(2, 1) == "cancel");
  }
  CHECK_FALSE(rig.result());
  rig.Report(Phase::CLOSED);
  CHECK(rig.status() == "FINISHED");
  CHECK_FALSE(rig.result()->error);
  CHECK(rig.Stored(rig.result()->directory) == "_metadata x");
}

TEST_CASE("a job runs on if the savepoint that would stop it fails") {
  Rig rig;
  rig.Run();
  CHECK(rig.Savepoint(Purpose::kStop) == "savepoint 1 suspend");
  CHECK(rig.Wait(5s) == "");
  CHECK(rig.Decline(1) == "abort 1; trigger 2");
  CHECK(rig.result()->error);
}

TEST_CASE("no checkpoint sees drained input, and a failed drain fails over") {
  Rig rig;
  rig.Run();
  rig.Wait(1s);
  CHECK(rig.Savepoint(Purpose::kStop, /*drain=*/true) == "");
  CHECK(rig.AckAll(1) == "complete 1; drain");
  CHECK(rig.Wait(5s) == "");
  SECTION("the savepoint fails") {
    CHECK(rig.Report(Phase::ENDED) == "savepoint 2 suspend");
    CHECK(rig.Decline(2) == "abort 2; cancel");
  }
  SECTION("a task fails") { CHECK(rig.Fail(0, "boom") == "cancel"); }
  CHECK(rig.result()->error);
  rig.Report(Phase::CLOSED);
  CHECK(rig.Wait(100ms) == "deploy from 1");
  CHECK_THAT(rig.Report(Phase::READY), Contains("start; trigger"));
}

TEST_CASE("a snapshot requested of a job that is not running fails at once") {
  Rig rig;
  rig.Submit();
  CHECK(rig.Savepoint() == "");
  CHECK_THAT(*rig.result()->error, Contains("is still starting"));
}

TEST_CASE("a rescale restarts from a fresh checkpoint, and is no failure") {
  Rig rig(Settings{{"restart-strategy.type", "none"}});
  rig.Run();
  CHECK_THROWS_WITH(rig.job().Rescale(rig.Graph(3)), Contains("would need 3 slots and has 2"));
  rig.Register("c");
  rig.job().Rescale(rig.Graph(3));
  CHECK(rig.Settle() == "trigger 1");
  CHECK(rig.manager.slots().free_slots() == 0);
  CHECK(rig.AckAll(1) == "complete 1; cancel");
  CHECK(rig.Report(Phase::CLOSED) == "deploy from 1");
  CHECK(rig.deploy.slots_size() == 3);
  CHECK(rig.job().restart_count() == 0);
  CHECK(rig.job().failures().empty());
}

TEST_CASE("a job runs on as it was if the checkpoint to rescale from fails") {
  Rig rig(Settings{{"restart-strategy.type", "none"}});
  rig.Run();
  rig.Register("c");
  rig.job().Rescale(rig.Graph(3));
  CHECK(rig.Settle() == "trigger 1");
  CHECK(rig.Decline(1) == "abort 1");
  CHECK(rig.status() == "RUNNING");
  CHECK_FALSE(rig.job().is_rescaling());
  CHECK(rig.manager.slots().free_slots() == 1);
  CHECK(rig.Wait(1s) == "trigger 2");
  CHECK(rig.AckAll(2) == "complete 2");
}

TEST_CASE("a rescale that a failure interrupts happens with the restart") {
  Rig rig;
  rig.Run();
  rig.job().Rescale(rig.Graph(1));
  rig.Fail(0, "boom");
  rig.Report(Phase::CLOSED);
  rig.Wait(100ms);
  CHECK(rig.deploy.slots_size() == 1);
}

TEST_CASE("printed lines are kept until acknowledged, and a silent client is detached") {
  Rig rig(kNoInterval);
  rig.Submit(Submission{.graph = rig.Graph(), .attached = true});
  CHECK(rig.deploy.print_to_client());
  rig.Report(Phase::READY);
  rig.Print(0, "one\n");
  rig.Print(1, "three\n");
  CHECK(rig.job().ReadOutput(0).next == 10);
  CHECK(rig.job().ReadOutput(0).lines == "one\nthree\n");
  CHECK(rig.Wait(9s) == "");
  CHECK(rig.job().ReadOutput(4).lines == "three\n");
  CHECK(rig.Settle() == "credit 4");
  CHECK_THROWS_AS(rig.job().ReadOutput(11), UsageError);
  CHECK(rig.Wait(9s) == "");
  CHECK(rig.Wait(1s) == "detach");
  rig.Cancel();
  rig.Report(Phase::CLOSED);
  CHECK(rig.job().ReadOutput(4).lines == "three\n");
}

TEST_CASE("sources hear of the slowest watermark when it changes") {
  Rig rig;
  rig.Run();
  CHECK(rig.ReportWatermark(0, 50) == "slowest 50");
  CHECK(rig.ReportWatermark(1, 70) == "");
  CHECK(rig.ReportWatermark(0, kMaxTimestamp) == "slowest 70");
}

TEST_CASE("only the latest ended jobs are remembered") {
  Rig rig(kNoInterval);
  rig.Run();
  const std::string running = rig.job().id();
  for (std::size_t i = 0; i < JobManager::kJobHistorySize + 5; ++i) {
    rig.Submit();
    rig.Cancel();
  }
  CHECK(rig.manager.jobs().size() == JobManager::kJobHistorySize + 1);
  CHECK(rig.manager.FindJob(running) != nullptr);
}

/// The delays in ms, or -1 for giving up, after failures at these seconds.
std::vector<std::int64_t> Delays(const Settings& settings, const std::vector<int>& seconds) {
  config::Configuration configuration;
  for (const auto& [key, value] : settings) {
    configuration.Set(key.starts_with('.') ? "restart-strategy" + key : key, value);
  }
  IdGenerator random(1);
  const auto strategy = MakeRestartStrategy(configuration, random);
  std::vector<std::int64_t> delays;
  for (const int second : seconds) {
    delays.push_back(strategy->OnFailure(Instant(second * 1s)).value_or(-1ms) / 1ms);
  }
  return delays;
}

TEST_CASE("restart strategies") {
  using Expected = std::vector<std::int64_t>;
  CHECK(Delays({}, {0}) == Expected{-1});
  CHECK(Delays({{".type", "fixed-delay"}, {".fixed-delay.attempts", "2"}}, {0, 9, 9000}) ==
        Expected{1000, 1000, -1});
  CHECK(Delays({{".type", "failure-rate"}, {".failure-rate.max-failures-per-interval", "2"}},
               {0, 30, 61, 89}) == Expected{1000, 1000, 1000, -1});
  CHECK(Delays({{"execution.checkpointing.interval", "1 s"},
                {".exponential-delay.jitter-factor", "0"},
                {".exponential-delay.max-backoff", "2 s"},
                {".exponential-delay.attempts-before-reset-backoff", "3"}},
               {0, 5, 10, 3612, 3620, 3630, 3640}) ==
        Expected{1000, 1500, 2000, 1000, 1500, 2000, -1});
  CHECK(Delays({{".type", "failure-rate"},
                {".failure-rate.failure-rate-interval", "10 s"},
                {".failure-rate.delay", "2 s"}},
               {0, 11, 20}) == Expected{2000, 2000, -1});
  CHECK(Delays({{".type", "exponential-delay"},
                {".exponential-delay.jitter-factor", "0"},
                {".exponential-delay.initial-backoff", "100 ms"},
                {".exponential-delay.backoff-multiplier", "3"},
                {".exponential-delay.reset-backoff-threshold", "10 s"}},
               {0, 1, 2, 30}) == Expected{100, 300, 900, 100});

  const Expected jittered = Delays({{".type", "exponential-delay"}}, std::vector(5000, 0));
  CHECK((jittered[1] != 1500 && jittered[1] >= 1350 && jittered[1] <= 1650));
  CHECK((jittered.back() >= 54'000 && jittered.back() <= 60'000));
}

}  // namespace
}  // namespace weir::jobmanager
