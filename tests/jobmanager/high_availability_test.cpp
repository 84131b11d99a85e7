#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>

#include "common/ha/announcement.h"
#include "tests/jobmanager/rig.h"

namespace weir::jobmanager {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Reported = proto::TaskStatus;

const Settings kElected = {{"high-availability.type", "filesystem"}};

/// Runs a job up to its second checkpoint's trigger.
void RunPastOneCheckpoint(Rig& rig, const Settings& settings = {}) {
  rig.Run(settings);
  rig.Wait(1s);
  REQUIRE(rig.AckAll(1, {"first"}) == "complete 1");
  REQUIRE(rig.Wait(1s) == "trigger 2");
}

std::string AllThatIsStoredIn(const std::string& directory) {
  std::string bytes;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (!entry.is_regular_file()) continue;
    std::ifstream file(entry.path(), std::ios::binary);
    bytes.append(std::istreambuf_iterator<char>(file), {});
  }
  return bytes;
}

TEST_CASE("the next leader restores a job, with higher numbers and its history") {
  Rig rig(kElected);
  RunPastOneCheckpoint(rig);
  rig.Ack(2, 0, {"orphan"});
  CHECK(rig.FailOver() == "deploy from 1");
  CHECK(rig.deploy.attempt() == 1);
  CHECK(rig.job().statistics().figures().completed == 1);
  CHECK(rig.job().statistics().figures().latest_completed->Sum().checkpointed_bytes == 200);
  CHECK(rig.Report(Reported::READY) == "start; trigger 22");
  CHECK(rig.AckAll(22) == "complete 22");
  CHECK(rig.Stored() == "chk-22/_metadata");
}

TEST_CASE("a checkpoint whose record may not have landed neither commits nor deletes") {
  Rig rig(kElected);
  RunPastOneCheckpoint(rig);
  const bool landed = GENERATE(true, false);
  (landed ? rig.terms.back().lose_replies : rig.terms.back().refuse_writes) = true;
  CHECK(rig.AckAll(2, {"second"}) == "");
  CHECK(rig.Wait(20min) == "");
  CHECK(rig.Stored() == "chk-1/_metadata chk-1/first chk-2/_metadata chk-2/second");

  SECTION("until a write succeeds") {
    rig.terms.back().lose_replies = rig.terms.back().refuse_writes = false;
    CHECK(rig.Wait(1s) == "complete 2; trigger 3");
    CHECK(rig.Stored() == "chk-2/_metadata chk-2/second");
  }
  SECTION("or the next leader decides, and voids the other") {
    CHECK(rig.FailOver() == (landed ? "deploy from 2" : "deploy from 1"));
    CHECK(rig.Stored() == (landed ? "chk-1/first chk-2/_metadata chk-2/second"
                                  : "chk-1/_metadata chk-1/first chk-2/second"));
  }
}

TEST_CASE("a deposed leader completes no checkpoint and deletes no file") {
  Rig rig(kElected);
  rig.cleaner.held = true;
  RunPastOneCheckpoint(rig, {{"execution.checkpointing.tolerable-failed-checkpoints", "5"}});
  rig.AckAll(2, {"second"});
  rig.Wait(1s);
  // As on a network file system that has given the lock to another.
  std::filesystem::remove(rig.ha_directory() + "/leader");
  const FaultyTerm successor(rig.ha_directory());
  rig.cleaner.held = false;

  CHECK(rig.AckAll(3, {"third"}) == "abort 3");
  rig.Cancel();
  rig.Report(Reported::CLOSED);
  CHECK(rig.status() == "CANCELLING");
  CHECK(rig.Stored() == "chk-1/_metadata chk-1/first chk-2/_metadata chk-2/second chk-3/third");
  CHECK_THROWS_AS(rig.terms.back().Write("key", "value"), ha::Deposed);
}

TEST_CASE("checkpoints that keep failing still get ids of their own") {
  Rig rig(kElected);
  rig.Run({{"execution.checkpointing.tolerable-failed-checkpoints", "100"}});
  for (std::uint64_t id = 1; id <= 50; ++id) {
    REQUIRE(rig.Wait(1s) == "trigger " + std::to_string(id));
    rig.Decline(id);
  }
  rig.FailOver();
  rig.Report(Reported::READY);
  CHECK(rig.triggers.rbegin()->first > 50);
}

TEST_CASE("a job that has begun to end never runs again") {
  Rig rig(kElected);
  rig.Run();
  rig.Report(Reported::ENDED);
  rig.AckAll(1, {"state"});
  rig.Committed(1, 0);
  rig.Committed(1, 1);
  const Submission again{rig.Graph(), rig.job().id()};
  SECTION("while its tasks close") {}
  SECTION("while it cleans up") {
    rig.cleaner.held = true;
    rig.Report(Reported::CLOSED);
    rig.cleaner.RunOne();
  }
  SECTION("afterwards") { rig.Report(Reported::CLOSED); }
  CHECK(rig.FailOver() == "");
  rig.cleaner.held = false;
  CHECK(rig.Submit(again) == "");
  CHECK(rig.manager.jobs().size() == 1);
  CHECK(rig.status() == "FINISHED");
  CHECK(rig.Stored() == "");
  CHECK(rig.job().attempt().Accumulators().at("rows") == 21);
}

TEST_CASE("a submission is answered once it is recorded, and a retry runs it once") {
  Rig rig(kElected);
  const Submission submission{rig.Graph(), std::string(32, 'a')};
  rig.terms.back().lose_replies = true;
  CHECK_THROWS_AS(rig.Submit(submission), Unavailable);
  CHECK(rig.Wait(1s) == "");
  CHECK(rig.FailOver() == "deploy");
  CHECK(rig.Submit(submission) == "");
  CHECK(rig.manager.jobs().size() == 1);
}

TEST_CASE("a stop whose savepoint is complete is finished by the next leader") {
  Rig rig(kElected);
  rig.Run();
  rig.Savepoint(CheckpointRequest::Purpose::kStop);
  CHECK(rig.AckAll(1) == "complete 1 reply");
  CHECK(rig.FailOver() == "deploy from 1");
  CHECK(rig.Report(Reported::READY) == "complete 1 reply");
  rig.Committed(1, 0);
  rig.Committed(1, 1);
  rig.Report(Reported::CLOSED);
  CHECK(rig.status() == "FINISHED");
  rig.FailOver();
  CHECK(rig.result()->directory == rig.triggers.at(1).directory());
}

TEST_CASE("a rescale that was accepted survives its leader") {
  Rig rig(kElected);
  rig.Run();
  rig.job().Rescale(rig.Graph(1));
  CHECK(rig.Settle() == "trigger 1");
  rig.job().Rescale(rig.Graph(1));
  CHECK_THROWS_WITH(rig.job().Rescale(rig.Graph(2)), Contains("already rescaling"));
  rig.FailOver();
  CHECK(rig.deploy.slots_size() == 1);
}

TEST_CASE("a job waits for its latest checkpoint, and takes no older one instead") {
  Rig rig(kElected);
  RunPastOneCheckpoint(rig, {{"execution.checkpointing.num-retained", "2"}});
  rig.AckAll(2);
  const std::string latest = rig.job_directory() + "/chk-2";
  std::filesystem::rename(latest, latest + "-away");
  CHECK(rig.FailOver() == "");
  CHECK(rig.Wait(10min) == "");
  CHECK_THAT(rig.job().waiting(), Contains("chk-2"));
  SECTION("until it is back") {
    std::filesystem::rename(latest + "-away", latest);
    CHECK(rig.Wait(1s) == "deploy from 2");
  }
  SECTION("or the job is cancelled, which deletes nothing") {
    rig.Cancel();
    rig.Wait(1s);
    CHECK(rig.status() == "CANCELED");
    CHECK(rig.Stored() == "chk-1/_metadata chk-1/first chk-2-away/_metadata");
  }
}

TEST_CASE("a record that cannot be read holds up no other job, and its id stays taken") {
  Rig rig(kElected);
  rig.Run();
  const std::string damaged = rig.job().id();
  rig.Submit();
  const std::string path = rig.ha_directory() + "/jobs/" + rig.terms.back().ReadAll().at(damaged);
  std::filesystem::resize_file(path, 40);
  CHECK(rig.FailOver() == "deploy");
  CHECK(rig.job().id() != damaged);
  CHECK_THROWS_WITH(rig.Submit(Submission{rig.Graph(), damaged}), Contains(path));
  // That job may need the snapshot.
  CHECK_THROWS_AS(rig.manager.DisposeSavepoint(rig.savepoints()), Unavailable);
  CHECK_THROWS_AS(rig.Submit({{"execution.state-recovery.claim-mode", "claim"}}), Unavailable);
}

TEST_CASE("the cluster's secrets are never stored, and a job's own only until it ends") {
  Rig rig({*kElected.begin(), {"s3.secret-key", "of-the-cluster"}});
  rig.Submit(Submission{.graph = rig.Graph(2, {{"my.password", "in-the-config"}}),
                        .descriptor = "in-the-descriptor"});
  CHECK_THAT(AllThatIsStoredIn(rig.ha_directory()), !Contains("of-the-cluster"));
  rig.FailOver();
  CHECK(rig.deploy.graph().config().at("s3.secret-key") == "of-the-cluster");
  CHECK(rig.deploy.graph().config().at("my.password") == "in-the-config");
  CHECK(rig.job().descriptor() == "in-the-descriptor");
  rig.Cancel();
  rig.Report(Reported::CLOSED);
  CHECK_THAT(AllThatIsStoredIn(rig.ha_directory()), !Contains("in-the-"));
}

TEST_CASE("a job that leaves the history leaves the store") {
  Rig rig(kElected);
  for (std::size_t i = 0; i <= JobManager::kJobHistorySize; ++i) {
    rig.Submit(Submission{rig.Graph(3, {{"execution.checkpointing.storage", "jobmanager"}})});
    rig.Cancel();
  }
  CHECK(rig.manager.jobs().size() == JobManager::kJobHistorySize);
  CHECK(rig.terms.back().ReadAll().size() == JobManager::kJobHistorySize);
  CHECK(rig.files.List(rig.ha_directory() + "/jobs").size() == 2 * JobManager::kJobHistorySize);
}

TEST_CASE("a leader's announcement is read back, unless it is from a later Weir") {
  const ha::Leader leader{7, "jm-1", 6123, "::1", 8081};
  const std::string stored = R"({"control_host":"jm-1","control_port":6123,"epoch":7,)"
                             R"("rest_host":"::1","rest_port":8081,"version":1})";
  CHECK(ha::EncodeLeader(leader) == stored);
  CHECK(ha::DecodeLeader(stored) == leader);
  CHECK_FALSE(ha::DecodeLeader(stored.substr(0, stored.size() - 2) + "2}"));
  CHECK_FALSE(ha::DecodeLeader(stored.substr(0, 20)));
}

}  // namespace
}  // namespace weir::jobmanager
