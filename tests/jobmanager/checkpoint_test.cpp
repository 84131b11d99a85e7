#include <catch2/catch.hpp>

#include "api/error.h"
#include "tests/jobmanager/rig.h"

namespace weir::jobmanager {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Phase = proto::TaskStatus;
using Purpose = CheckpointRequest::Purpose;

const std::string kKey = "execution.checkpointing.";
const Settings kTolerant = {{kKey + "tolerable-failed-checkpoints", "5"}};
const Settings kIncremental = {{kKey + "incremental", "true"},
                               {kKey + "max-concurrent-checkpoints", "3"},
                               {kKey + "tolerable-failed-checkpoints", "5"}};

TEST_CASE("a checkpoint is announced only once fully acknowledged and durable") {
  Rig rig;
  CHECK(rig.Submit() == "deploy");
  CHECK(rig.Report(Phase::READY, 0) == "");
  CHECK(rig.Wait(3s) == "");
  CHECK(rig.Report(Phase::READY, 1) == "start");
  rig.io.held = true;
  CHECK(rig.Wait(1s) == "trigger 1");
  CHECK(rig.Ack(1, 0, {"x"}) == "");
  CHECK(rig.Ack(1, 0, {"x"}) == "");
  CHECK(rig.io.size() == 0);
  CHECK(rig.Ack(1, 1) == "");
  CHECK(rig.Wait(20min) == "");  // Expiry cannot abort a write that has started.
  rig.io.held = false;
  CHECK(rig.Settle() == "complete 1; trigger 2");
  CHECK(rig.Stored() == "chk-1/_metadata chk-1/x");
  CHECK(rig.job().statistics().figures().latest_completed->Sum().checkpointed_bytes == 200);
}

TEST_CASE("triggers respect the pause and the limit on concurrency") {
  Rig rig;
  SECTION("pause") {
    rig.Run({{kKey + "min-pause", "3 s"}, {kKey + "max-concurrent-checkpoints", "2"}});
    CHECK(rig.Wait(5s) == "trigger 1");
    CHECK(rig.AckAll(1) == "complete 1");
    CHECK(rig.Wait(2999ms) == "");
    CHECK(rig.Wait(1ms) == "trigger 2");
  }
  SECTION("a savepoint does not count, and outlives a checkpoint that overtakes it") {
    rig.Run({{kKey + "max-concurrent-checkpoints", "2"}});
    CHECK(rig.Wait(1s) == "trigger 1");
    CHECK(rig.Savepoint() == "savepoint 2");
    CHECK(rig.Wait(5s) == "trigger 3");
    CHECK(rig.AckAll(3) == "abort 1; complete 3; trigger 4");
    CHECK(rig.AckAll(2) == "");
    CHECK(rig.result()->checkpoint == CheckpointId{2});
    CHECK(rig.job().store().latest()->id() == CheckpointId{3});
    CHECK(rig.status() == "RUNNING");
  }
  SECTION("a lower checkpoint that fills up during a higher one's write is never published") {
    rig.Run({{kKey + "max-concurrent-checkpoints", "2"}});
    CHECK(rig.Wait(2s) == "trigger 1; trigger 2");
    rig.io.held = true;
    rig.AckAll(2);
    rig.AckAll(1, {"x"});
    rig.io.held = false;
    CHECK(rig.Settle() == "abort 1; complete 2");
    CHECK(rig.Stored() == "chk-2/_metadata");
  }
}

TEST_CASE("alignment follows the mode, but a savepoint is always aligned") {
  using T = proto::Trigger;
  const auto [mode, unaligned, expected] = GENERATE(table<const char*, const char*, T::Alignment>({
      {"EXACTLY_ONCE", "false", T::ALIGNED},
      {"EXACTLY_ONCE", "true", T::UNALIGNED},
      {"AT_LEAST_ONCE", "true", T::AT_LEAST_ONCE},
  }));
  Rig rig;
  rig.Run({{kKey + "mode", mode},
           {kKey + "unaligned.enabled", unaligned},
           {kKey + "aligned-checkpoint-timeout", "5 ms"}});
  rig.Wait(1s);
  rig.Savepoint();
  CHECK(rig.triggers[1].alignment() == expected);
  CHECK(rig.triggers[1].aligned_timeout_ns() == (expected == T::UNALIGNED ? 5'000'000 : 0));
  CHECK(rig.triggers[2].alignment() == T::ALIGNED);
}

TEST_CASE("only failures in a row count against the tolerance") {
  Rig rig;
  rig.Run({{kKey + "tolerable-failed-checkpoints", "1"}, {kKey + "timeout", "500 ms"}});
  CHECK(rig.Wait(1500ms) == "trigger 1; abort 1");
  CHECK(rig.Wait(500ms) == "trigger 2");
  CHECK(rig.AckAll(2) == "complete 2");
  CHECK(rig.Wait(1s) == "trigger 3");
  CHECK(rig.Decline(3) == "abort 3");
  CHECK(rig.Savepoint() == "savepoint 4");
  CHECK(rig.Decline(4) == "abort 4");
  CHECK(rig.Wait(1500ms) == "trigger 5; abort 5; cancel");
  rig.Report(Phase::CLOSED);
  CHECK_THAT(rig.job().failures().at(0).message,
             Contains("expired after 500 ms, waiting for 2 tasks"));
}

TEST_CASE("a failed checkpoint's files go, late ones too, but not those it shares") {
  Rig rig;
  rig.Run(kIncremental);
  rig.Wait(1s);
  rig.AckAll(1, {"../shared/1-a"});
  CHECK(rig.Wait(1s) == "trigger 2 on 1");
  rig.Ack(2, 0, {"../shared/1-a", "../shared/2-a", "x"});
  CHECK(rig.Decline(2) == "abort 2");
  CHECK(rig.Stored() == "chk-1/_metadata shared/1-a");
  rig.Ack(2, 1, {"../shared/1-a", "../shared/2-b", "y"});
  CHECK(rig.Stored() == "chk-1/_metadata shared/1-a");
}

TEST_CASE("an increment's base is pinned until the increment ends") {
  Rig rig;
  rig.Run(kIncremental);
  CHECK(rig.Wait(1s) == "trigger 1");
  rig.AckAll(1, {"../shared/1-a", "../shared/1-b"});
  CHECK(rig.Wait(2s) == "trigger 2 on 1; trigger 3 on 1");
  rig.AckAll(2, {"../shared/2-a"});
  CHECK(rig.Stored() == "chk-2/_metadata shared/1-a shared/1-b shared/2-a");
  rig.AckAll(3, {"../shared/1-a"});
  CHECK(rig.Stored() == "chk-3/_metadata shared/1-a");
  CHECK(rig.Request({.full = true}) == "trigger 4");
  CHECK(rig.Savepoint() == "savepoint 5");
}

TEST_CASE("after a metadata write of unknown outcome, the files outlive the metadata") {
  Rig rig;
  rig.Run(kTolerant);
  rig.Wait(1s);
  rig.files.lose_rename_replies = rig.files.refuse_removal_of_metadata = true;
  CHECK(rig.AckAll(1, {"x"}) == "abort 1");
  rig.files.lose_rename_replies = false;
  rig.Wait(1s);
  CHECK(rig.AckAll(2) == "complete 2");
  CHECK(rig.Stored() == "chk-1/_metadata chk-1/x chk-2/_metadata");
  rig.files.refuse_removal_of_metadata = false;
  rig.Wait(1s);
  rig.AckAll(3);
  CHECK(rig.Stored() == "chk-3/_metadata");
}

TEST_CASE("a failover waits for the metadata write that is under way") {
  const bool lands = GENERATE(true, false);
  Rig rig;
  rig.Run();
  rig.Wait(1s);
  rig.AckAll(1);
  rig.Wait(1s);
  rig.io.held = rig.cleaner.held = true;
  rig.AckAll(2);
  CHECK(rig.Fail(0, "boom") == "cancel");
  CHECK(rig.Report(Phase::CLOSED) == "");
  CHECK(rig.Wait(1s) == "");
  rig.io.held = false;
  rig.files.lose_rename_replies = !lands;
  CHECK(rig.Settle() == (lands ? "deploy from 2" : "deploy from 1"));
  CHECK(rig.files.Stat(rig.job_directory() + "/chk-2/_metadata").has_value() == lands);
  CHECK(rig.job().restart_count() == 1);
}

TEST_CASE("a sweep takes a crashed attempt's orphans, and spares a pending checkpoint's files") {
  Rig rig;
  rig.Run(kIncremental);
  rig.Wait(1s);
  rig.AckAll(1, {"../shared/1-a"});
  rig.Wait(1s);
  rig.Write(rig.job_directory() + "/shared/2-a");
  rig.Write(rig.job_directory() + "/chk-2/x");
  rig.Write(rig.job_directory() + "/shared/notes");
  rig.Fail(0, "boom");
  rig.Report(Phase::CLOSED);
  rig.Wait(100ms);
  CHECK(rig.deploy.restored_files_owned());
  CHECK(rig.Report(Phase::READY) == "start; trigger 3 on 1");
  CHECK(rig.Wait(1s) == "trigger 4 on 1");
  rig.Write(rig.job_directory() + "/shared/4-a");
  rig.Write(rig.job_directory() + "/chk-4/x");
  rig.AckAll(3, {"../shared/1-a"});
  CHECK(rig.Stored() == "chk-3/_metadata chk-4/x shared/1-a shared/4-a shared/notes");
}

TEST_CASE("periodic checkpoints wait while deletion is behind") {
  Rig rig;
  rig.Run();
  rig.cleaner.held = true;
  std::uint64_t taken = 0;
  while (taken < 100 && !rig.Wait(1s).empty()) rig.AckAll(++taken);
  CHECK(taken == 17);
  rig.cleaner.held = false;
  CHECK(rig.Settle() == "trigger 18");
  CHECK(rig.Stored() == "chk-17/_metadata");
}

TEST_CASE("timers do not pile up with checkpoints") {
  Rig rig;
  rig.Run({{kKey + "storage", "jobmanager"}});
  for (std::uint64_t id = 1; id <= 200; ++id) {
    rig.Wait(1s);
    rig.AckAll(id);
  }
  CHECK(rig.loop.size() <= 4);
  CHECK(rig.Stored() == "");
  rig.Fail(0, "boom");
  rig.Report(Phase::CLOSED);
  CHECK(rig.Wait(100ms) == "deploy from 200");
  CHECK_FALSE(rig.deploy.restored_files_owned());
}

TEST_CASE("what stays of the checkpoints depends on the retention and the ending") {
  const auto [retention, cancelled, kept] = GENERATE(table<const char*, bool, bool>({
      {"NO_EXTERNALIZED_CHECKPOINTS", true, false},
      {"NO_EXTERNALIZED_CHECKPOINTS", false, false},
      {"DELETE_ON_CANCELLATION", true, false},
      {"DELETE_ON_CANCELLATION", false, true},
      {"RETAIN_ON_CANCELLATION", true, true},
      {"RETAIN_ON_CANCELLATION", false, true},
  }));
  Rig rig;
  rig.Run({{kKey + "externalized-checkpoint-retention", retention},
           {kKey + "num-retained", "2"},
           {"restart-strategy.type", "none"}});
  for (std::uint64_t id = 1; id <= 3; ++id) {
    rig.Wait(1s);
    rig.AckAll(id, {"../shared/1-a"});
  }
  rig.Wait(1s);
  rig.Write(rig.job_directory() + "/chk-4/unacknowledged");
  CHECK((cancelled ? rig.Cancel() : rig.Fail(0, "boom")) == "cancel");
  rig.cleaner.held = true;
  rig.Report(Phase::CLOSED);
  CHECK(rig.status() == (cancelled ? "CANCELLING" : "FAILING"));
  rig.cleaner.held = false;
  rig.Settle();
  CHECK(rig.status() == (cancelled ? "CANCELED" : "FAILED"));
  CHECK(rig.Stored() == (kept ? "chk-2/_metadata chk-3/_metadata shared/1-a" : ""));
}

TEST_CASE("a failure that is not retried keeps the checkpoints, whatever the retention") {
  Rig rig;
  rig.Run();
  rig.Wait(1s);
  rig.AckAll(1, {"../shared/1-a"});
  rig.Fail(0, "bad row", /*permanent=*/true);
  rig.Report(Phase::CLOSED);
  CHECK(rig.status() == "FAILED");
  CHECK(rig.Stored() == "chk-1/_metadata shared/1-a");
}

TEST_CASE("a failed savepoint leaves nothing behind") {
  Rig rig;
  rig.Run();
  rig.Savepoint();
  rig.Ack(1, 0, {"x"});
  CHECK(rig.Decline(1) == "abort 1");
  CHECK_THAT(*rig.result()->error, Contains("source (2/2) declined it: disk is full"));
  CHECK(rig.Stored(rig.savepoints()) == "");
  rig.Ack(1, 1, {"late"});
  CHECK(rig.Stored(rig.savepoints()) == "");
  CHECK_THROWS_AS(rig.Request({.kind = proto::NATIVE_SAVEPOINT}), UsageError);
}

/// Leaves a cancelled job's savepoint 1, with one file of state.
std::string MakeSavepoint(Rig& rig) {
  rig.Run();
  rig.Savepoint(Purpose::kCancel);
  CHECK(rig.Wait(5s) == "");  // A checkpoint would commit rows that the savepoint repeats.
  CHECK(rig.AckAll(1, {"x"}) == "cancel");
  CHECK_FALSE(rig.result());  // Until the job cannot run again.
  rig.Report(Phase::CLOSED);
  CHECK(rig.status() == "CANCELED");
  return rig.result()->directory;
}

Settings From(const std::string& snapshot, const char* claim_mode = "NO_CLAIM") {
  return {{"execution.state-recovery.path", snapshot},
          {"execution.state-recovery.claim-mode", claim_mode},
          {"execution.state-recovery.ignore-unclaimed-state", "true"},
          {kKey + "incremental", "true"}};
}

TEST_CASE("a snapshot that a job starts from is deleted only if it is claimed and superseded") {
  Rig rig;
  const std::string savepoint = MakeSavepoint(rig);
  SECTION("not claimed") {
    rig.Run(From(savepoint));
    CHECK_FALSE(rig.deploy.restored_files_owned());
    CHECK(rig.Wait(1s) == "trigger 2");
    rig.AckAll(2);
    rig.Cancel();
    rig.Report(Phase::CLOSED);
    CHECK(rig.Stored(savepoint) == "_metadata x");
  }
  SECTION("claimed") {
    rig.Run(From(savepoint, "CLAIM"));
    CHECK(rig.Wait(1s) == "trigger 2 on 1");
    rig.AckAll(2, {savepoint + "/x"});
    CHECK(rig.Stored(savepoint) == "x");
    rig.Wait(1s);
    rig.AckAll(3);
    CHECK(rig.Stored(rig.savepoints()) == "");
  }
  SECTION("claimed by a job that fails at once") {
    rig.Submit(From(savepoint, "CLAIM"));
    rig.Fail(0, "cannot open", true);
    rig.Report(Phase::CLOSED);
    CHECK(rig.status() == "FAILED");
    CHECK(rig.Stored(savepoint) == "_metadata x");
  }
}

TEST_CASE("watermarks are reset only for the snapshot that the job was submitted with") {
  Rig rig;
  Settings settings = From(MakeSavepoint(rig));
  settings["execution.state-recovery.reset-watermarks"] = "true";
  rig.Run(settings);
  CHECK(rig.deploy.reset_watermarks());
  rig.Wait(1s);
  rig.AckAll(2);
  rig.Fail(0, "boom");
  rig.Report(Phase::CLOSED);
  CHECK(rig.Wait(100ms) == "deploy from 2");
  CHECK_FALSE(rig.deploy.reset_watermarks());
}

TEST_CASE("in-flight rows are dropped from the named checkpoint, and from no other") {
  Rig rig;
  rig.Run({{kKey + "unaligned.enabled", "true"},
           {"execution.state-recovery.without-channel-state.checkpoint-id", "1"}});
  rig.Wait(1s);
  for (const int checkpoint : {1, 2}) {
    rig.AckAll(checkpoint);
    rig.Fail(0, "boom");
    rig.Report(Phase::CLOSED);
    rig.Wait(100ms);
    CHECK(rig.deploy.restores(0).operators(0).subtasks(1).in_flight_size() == checkpoint - 1);
    rig.Report(Phase::READY);
  }
}

TEST_CASE("a savepoint is disposed of only when no job needs it") {
  Rig rig;
  const std::string savepoint = MakeSavepoint(rig);
  const auto dispose = [&](const std::string& path) {
    const OperationKey key = rig.manager.DisposeSavepoint(path);
    rig.Settle();
    return rig.manager.operations().Find(key)->value().error.value_or("");
  };
  rig.Run(From(savepoint));
  CHECK_THAT(dispose(savepoint), Contains("still needs"));
  rig.Wait(1s);
  rig.AckAll(2);
  CHECK_THAT(dispose(rig.job_directory()), Contains("is a checkpoint"));
  CHECK(dispose("file:" + savepoint) == "");
  CHECK(rig.Stored(rig.savepoints()) == "");
}

TEST_CASE("a submission that cannot work is refused before the job exists") {
  Rig rig;
  CHECK_THROWS_WITH(rig.Submit(From(rig.savepoints() + "/none")), Contains("does not exist"));
  const std::string id(32, 'a');
  rig.Write(rig.directory.path() + "/checkpoints/" + id + "/chk-7/_metadata");
  CHECK_THROWS_WITH(rig.Submit(Submission{rig.Graph(), id}), Contains("an earlier job"));
  CHECK(rig.manager.jobs().empty());
}

}  // namespace
}  // namespace weir::jobmanager
