#include "tests/simulation/simulation.h"

#include <sstream>

#include "api/error.h"
#include "common/log.h"
#include "plan/plan.h"
#include "tests/simulation/cluster.h"
#include "tests/simulation/storage_audit.h"

namespace weir::simulation {
namespace {

using jobmanager::CheckpointRequest;
using jobmanager::Job;
using Settings = std::map<std::string, std::string>;

/// How long a job may take once faults have stopped.
constexpr Duration kPatience = std::chrono::seconds(20);

config::Configuration ClusterConfiguration() {
  config::Configuration configuration;
  configuration.Set("heartbeat.interval", "50 ms");
  configuration.Set("heartbeat.timeout", "200 ms");
  configuration.Set("task.cancellation.timeout", "5 s");
  configuration.Set("restart-strategy.type", "fixed-delay");
  configuration.Set("restart-strategy.fixed-delay.attempts", "100000");
  configuration.Set("restart-strategy.fixed-delay.delay", "2 ms");
  return configuration;
}

void ChooseCheckpointing(Random& random, Settings& settings) {
  const auto choose = [&](const std::string& key, std::initializer_list<const char*> values) {
    settings["execution.checkpointing." + key] = random.Pick(values);
  };
  choose("interval", {"10 ms", "10 ms", "15 ms", "40 ms"});
  choose("unaligned.enabled", {"true", "true", "true", "false"});
  choose("aligned-checkpoint-timeout", {"0 ms", "0 ms", "2 ms", "15 ms"});
  choose("max-concurrent-checkpoints", {"1", "2", "4"});
  choose("incremental", {"true", "false"});
  choose("data-inline-threshold", {"0 b", "100 b", "20 kb"});
  choose("num-retained", {"1", "1", "3"});
  choose("storage", {"filesystem", "filesystem", "filesystem", "filesystem", "jobmanager"});
  choose("dir", {"/checkpoints"});
  choose("externalized-checkpoint-retention", {"RETAIN_ON_CANCELLATION"});
  choose("tolerable-failed-checkpoints", {"1000000"});
  // Backpressure alone can expire checkpoints, so a job that minded that might never end.
  if (random.OneIn(3)) {
    choose("timeout", {"25 ms"});
  } else {
    choose("tolerable-failed-checkpoints", {"0", "2", "1000000"});
  }
}

void ChooseChangelog(Random& random, Settings& settings) {
  const auto choose = [&](const std::string& key, std::initializer_list<const char*> values) {
    settings["state.changelog." + key] = random.Pick(values);
  };
  choose("enabled", {"true"});
  choose("storage", {"filesystem", "filesystem", "filesystem", "memory"});
  choose("periodic-materialize.interval", {"3 ms", "15 ms", "40 ms", "1 h"});
  choose("max-failures-allowed", {"0", "3"});
  choose("dstl.dfs.base-path", {"/checkpoints", "/changelogs"});
  choose("dstl.dfs.preemptive-persist-threshold", {"50 b", "300 b", "5 mb"});
  choose("dstl.dfs.upload.max-in-flight", {"1 b", "500 b", "100 mb"});
  choose("dstl.dfs.upload.num-threads", {"1", "3"});
  choose("dstl.dfs.upload.retry-policy", {"fixed", "none"});
  choose("dstl.dfs.upload.next-attempt-delay", {"1 ms"});
}

Settings ChooseSettings(Random& random) {
  Settings settings;
  ChooseCheckpointing(random, settings);
  if (random.OneIn(3)) settings["state.backend.type"] = "forst";
  if (random.OneIn(2)) ChooseChangelog(random, settings);
  if (random.OneIn(8)) settings["jobmanager.execution.failover-strategy"] = "full";
  settings["pipeline.operator-chaining.enabled"] = random.OneIn(8) ? "false" : "true";
  settings["execution.buffer-timeout.interval"] = random.Pick({"0 ms", "2 ms", "100 ms"});
  const std::string memory = "taskmanager.network.memory.";
  if (!random.OneIn(6)) {
    settings["taskmanager.memory.segment-size"] = "1 kb";
    settings[memory + "buffers-per-channel"] = random.Pick({"0", "0", "1"});
    settings[memory + "floating-buffers-per-gate"] = random.Pick({"1", "2"});
  }
  if (random.OneIn(3)) {
    settings[memory + "buffer-debloat.enabled"] = "true";
    settings[memory + "buffer-debloat.target"] = random.Pick({"2 ms", "20 ms"});
    settings[memory + "buffer-debloat.period"] = "5 ms";
    settings[memory + "buffer-debloat.samples"] = "2";
  }
  return settings;
}

Mount::Odds ChooseOdds(Random& random) {
  return {.failure = random.Pick({0, 0, 40, 300}),
          .failure_in_clean_up = random.Pick({0, 0, 0, 10}),
          .crash = random.Pick({0, 0, 150})};
}

/// Plays the user and the bad luck. The user resumes the job whenever it was stopped or cancelled.
class Simulation {
 public:
  explicit Simulation(World& world)
      : world_(world),
        random_(world.random),
        duration_(random_.Between(Millis(40), Millis(120))),
        workload_(MakeWorkload(random_, duration_)),
        descriptor_(plan::Descriptor::Load("operators:\n" + workload_.operators)),
        odds_(ChooseOdds(random_)),
        probes_(world),
        protocol_(world, probes_, disk_, ballot_),
        storage_(world, disk_, workload_),
        cluster_({world, disk_, ballot_, probes_, protocol_, ClusterConfiguration(), odds_,
                  random_.OneIn(2)}) {
    storage_.on_savepoint = [this](const state::StoredSnapshot& savepoint) {
      probes_.CheckSavepoint(disk_, savepoint, job_->attempt().graph());
    };
  }

  void Run() {
    std::istringstream lines(workload_.operators);
    for (std::string line; std::getline(lines, line);) log::Info("simulator: {}", line);
    const Instant calm_at = world_.Now() + random_.Between(duration_, 3 * duration_);
    world_.At(calm_at, [this] { world_.calm = true; });
    ChooseKeyGroups();
    leader_ = cluster_.leader();
    Submit();
    Disturb(Millis(random_.Pick({10, 25, 60})));

    while (world_.violation().empty() && (!finished_ || cluster_.HasTasks())) {
      world_.Step();
      cluster_.WakeTasks();
      FollowLeader();
      if (job_ != nullptr && job_->phase() == Job::Phase::kEnded) OnEnded();
      if (world_.Now() > calm_at + kPatience) world_.Fail("the job makes no progress");
    }
    if (!world_.violation().empty()) return;
    storage_.CheckResults();
    if (odds_.failure_in_clean_up != 0 || disk_.away_until != Instant()) return;
    // A new leader knows neither of a savepoint in progress nor of all that a claim had left.
    storage_.CheckNoLeaks(cluster_.has_changed_leader() ? submission_.job_id : "/",
                          submission_.job_id);
  }

 private:
  void ChooseKeyGroups() { key_groups_ = random_.Pick({kMaxParallelism, 7, 16}); }

  proto::JobGraph Plan() {
    plan::Descriptor descriptor = descriptor_;
    for (const auto& [key, value] : settings_) descriptor.SetConfig(key, value);
    WEIR_CHECK(descriptor.warnings().empty());
    const int parallelism = random_.Between(1, kMaxParallelism);
    log::Info("simulator: parallelism {}", parallelism);
    descriptor.SetParallelism(parallelism);
    proto::JobGraph graph = plan::Plan(descriptor, ClusterConfiguration());
    Probes::Declare(graph);
    return graph;
  }

  void Submit() {
    settings_ = ChooseSettings(random_);
    settings_["pipeline.max-parallelism"] = std::to_string(key_groups_);
    const bool claim = !resume_from_.empty() && random_.OneIn(2);
    if (!resume_from_.empty()) {
      settings_["execution.state-recovery.path"] = resume_from_;
      settings_["execution.state-recovery.claim-mode"] = claim ? "CLAIM" : "NO_CLAIM";
    }
    for (const auto& [key, value] : settings_) log::Info("simulator: {}: {}", key, value);

    submission_ = {Plan(), IdGenerator(random_.Next()).NextHex()};
    if (!resume_from_.empty()) claim_ = claim;
    awaits_job_ = true;
    Send();
  }

  /// As often as the answer is lost or the leader changes, and so also after the job has ended.
  void Send() {
    if (leader_ == nullptr) return;
    if (job_ != nullptr) world_.Note(Path::kResubmitted);
    leader_->manager().Submit(submission_,
                              [this, asked = leader_](const std::string& id, auto error) {
                                if (!error || asked != leader_) return;
                                const std::string reason = jobmanager::Describe(error);
                                if (reason.find("injected failure") == std::string::npos &&
                                    reason.find("still reading") == std::string::npos) {
                                  return world_.Fail("the job is refused: " + reason);
                                }
                                world_.After(Millis(2), [this, id] {
                                  if (id == submission_.job_id) Send();
                                });
                              });
  }

  void FollowLeader() {
    if (leader_ != cluster_.leader()) {
      leader_ = cluster_.leader();
      storage_.job = job_ = nullptr;
      Send();
    }
    if (leader_ == nullptr || job_ != nullptr || !awaits_job_) return;
    const auto& jobs = leader_->manager().jobs();
    const auto found = std::ranges::find(jobs, submission_.job_id, &Job::id);
    if (found == jobs.end()) return;
    storage_.job = job_ = found->get();
    if (job_->ending()) world_.Note(Path::kRecoveredEnding);
    if (const auto record = ballot_.RecordOf(disk_, job_->id()); record && record->has_stop()) {
      world_.Note(Path::kRecoveredStop);
    }
    if (const auto claim = std::exchange(claim_, {})) {
      storage_.OnResumed(resume_from_, *claim);
      world_.Note(*claim ? Path::kClaim : Path::kNoClaim);
    }
  }

  void Disturb(Duration longest_pause) {
    world_.After(random_.Between(Duration(), longest_pause), [this, longest_pause] {
      if (world_.calm || finished_) return;
      if (random_.OneIn(3)) {
        cluster_.InjectFault();
      } else if (job_ != nullptr && !leader_->is_paused()) {
        Request();
      }
      Disturb(longest_pause);
    });
  }

  void Request() {
    const auto savepoint = random_.Pick({proto::CANONICAL_SAVEPOINT, proto::NATIVE_SAVEPOINT});
    switch (random_.Between(0, 9)) {
      case 0:
        return Snapshot({.full = random_.OneIn(2)});
      case 1:
        return Snapshot({.purpose = CheckpointRequest::Purpose::kStop, .kind = savepoint});
      case 2:
        // Without files there would be nothing to resume from.
        if (!job_->settings().checkpoints.directory.empty()) job_->Cancel();
        return;
      case 3:
      case 4:
      case 5:
        return Snapshot({.kind = savepoint});
      default:
        return Rescale();
    }
  }

  void Snapshot(CheckpointRequest request) {
    request.target_directory = "/savepoints";
    const jobmanager::OperationKey key = leader_->manager().Snapshot(*job_, request);
    if (request.is_savepoint()) savepoints_.emplace_back(key, request.runs_alone());
  }

  void Rescale() {
    if (job_->phase() > Job::Phase::kRestarting) return;
    proto::JobGraph graph = Plan();
    try {
      job_->Rescale(std::move(graph));
    } catch (const Error& refusal) {
      log::Info("simulator: {}", refusal.what());
    }
  }

  /// Returns the directory of the savepoint that stopped the job, if one did.
  std::string KeepSavepoints() {
    std::string stop;
    for (const auto& [key, stops] : std::exchange(savepoints_, {})) {
      const auto* known = leader_->manager().operations().Find(key);
      if (known == nullptr && cluster_.has_changed_leader()) continue;
      const auto& result = *known;
      if (!result) world_.Fail("a request for a savepoint has outlived its job");
      if (!result || result->directory.empty()) continue;
      storage_.Keep(result->directory);
      if (stops) stop = result->directory;
    }
    return stop;
  }

  void OnEnded() {
    const Job& job = *std::exchange(job_, nullptr);
    storage_.job = nullptr;
    awaits_job_ = false;
    for (std::uint64_t i = 0; i < job.rescale_count(); ++i) world_.Note(Path::kRescale);
    if (job.status() == Job::Status::kFailed) {
      return world_.Fail("the job failed for good: " + job.failures().front().message);
    }
    const std::string stop = KeepSavepoints();
    storage_.KeepRetained(job);
    if (!stop.empty()) {
      world_.Note(Path::kStop);
      resume_from_ = stop;
      const int before = key_groups_;
      if (random_.OneIn(3)) ChooseKeyGroups();
      if (key_groups_ != before) world_.Note(Path::kRegroup);
    } else if (job.status() == Job::Status::kFinished) {
      finished_ = true;
      return;
    } else if (const auto* retained = job.store().latest()) {
      world_.Note(Path::kCancel);
      resume_from_ = retained->snapshot->directory;
    }
    Submit();
  }

  World& world_;
  Random& random_;
  Duration duration_;
  Workload workload_;
  plan::Descriptor descriptor_;
  Mount::Odds odds_;
  Disk disk_;
  Ballot ballot_;
  Probes probes_;
  ProtocolAudit protocol_;
  StorageAudit storage_;
  Cluster cluster_;

  Settings settings_;
  int key_groups_ = 0;
  std::string resume_from_;
  jobmanager::Submission submission_;  // The latest.
  std::optional<bool> claim_;          // How it resumes, until a leader has been seen to have it.
  bool awaits_job_ = false;
  Leader* leader_ = nullptr;
  Job* job_ = nullptr;  // Null between jobs, and until the leader has it.
  std::vector<std::pair<jobmanager::OperationKey, bool>> savepoints_;  // True if it stops the job.
  bool finished_ = false;
};

}  // namespace

Verdict Simulate(std::uint64_t seed, Coverage& coverage) {
  World world(seed, coverage);
  try {
    Simulation(world).Run();
  } catch (const std::exception& error) {
    return {fmt::format("an exception escaped: {}", error.what()), world.digest()};
  }
  return {world.violation(), world.digest()};
}

}  // namespace weir::simulation
