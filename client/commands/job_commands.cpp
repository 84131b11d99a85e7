#include <fmt/core.h>

#include <algorithm>

#include "client/commands/cluster_config.h"
#include "client/commands/commands.h"
#include "client/commands/terminal.h"
#include "client/rest/poller.h"
#include "client/rest/rest_client.h"
#include "common/fs/path.h"

// Where Flink's CLI has the command, these print its lines, which scripts parse.
namespace weir::client {
namespace {

void PrintJobs(std::string_view heading, std::span<const JobSummary> jobs,
               std::string_view if_none) {
  if (jobs.empty()) return fmt::print("{}", if_none);
  fmt::print("{}\n", heading);
  for (const JobSummary& job : jobs) {
    fmt::print("{} : {} : {} ({})\n", LocalTime(job.start_time, "%d.%m.%Y %H:%M:%S"), job.id,
               Printable(job.name), job.state);
  }
  fmt::print("{:-<62}\n", "");
}

/// On standard error, which leaves Flink's lines as they are.
void ExplainWaiting(RestClient& rest, std::span<const JobSummary> jobs) {
  for (const JobSummary& job : jobs) {
    if (job.state == "RUNNING") continue;
    const std::string waiting = rest.Status(job.id).waiting;
    if (!waiting.empty()) fmt::print(stderr, "Job {} is waiting: {}.\n", job.id, waiting);
  }
}

/// The JobManager has another working directory.
std::string TargetDirectory(const Arguments& arguments) {
  return arguments.directory.empty() ? "" : fs::Normalize(arguments.directory);
}

std::string AwaitEnd(RestClient& rest, const std::string& job) {
  for (const Poller poller;; poller.Pause()) {
    if (std::string state = rest.Status(job).state; HasEnded(state)) return state;
  }
}

}  // namespace

void ListJobs(const Arguments& arguments) {
  RestClient rest(ClusterOf(arguments));
  if (arguments.json) return fmt::print("{}\n", rest.JobsAsJson(arguments.all));
  fmt::print("Waiting for response...\n");
  std::vector<JobSummary> jobs = rest.Jobs();
  std::ranges::stable_sort(jobs, {}, &JobSummary::start_time);
  std::vector<JobSummary> running, scheduled, ended;
  for (JobSummary& job : jobs) {
    const bool waiting = job.state == "CREATED" || job.state == "INITIALIZING";
    (waiting ? scheduled : HasEnded(job.state) ? ended : running).push_back(std::move(job));
  }

  const bool both = arguments.all || arguments.running == arguments.scheduled;
  if (both || arguments.running) {
    PrintJobs("------------------ Running/Restarting Jobs -------------------", running,
              "No running jobs.\n");
  }
  if (both || arguments.scheduled) {
    PrintJobs("----------------------- Scheduled Jobs -----------------------", scheduled,
              "No scheduled jobs.\n");
  }
  if (arguments.all) {
    PrintJobs("---------------------- Terminated Jobs -----------------------", ended, "");
  }
  ExplainWaiting(rest, running);
  ExplainWaiting(rest, scheduled);
}

void CancelJob(const Arguments& arguments) {
  RestClient rest(ClusterOf(arguments));
  fmt::print("Cancelling job {}.\n", arguments.job);
  rest.Cancel(arguments.job);
  if (const std::string state = AwaitEnd(rest, arguments.job); state != "CANCELED") {
    throw Error(fmt::format("job {} had already ended as {}", arguments.job, state));
  }
  fmt::print("Cancelled job {}.\n", arguments.job);
}

void StopJob(const Arguments& arguments) {
  RestClient rest(ClusterOf(arguments));
  const std::string directory = TargetDirectory(arguments);
  fmt::print("{} job \"{}\" with a {} savepoint.\n", arguments.drain ? "Draining" : "Suspending",
             arguments.job, arguments.format);
  fmt::print("Triggering stop-with-savepoint for job {}.\nWaiting for response...\n",
             arguments.job);
  fmt::print("Savepoint completed. Path: {}\n",
             rest.Stop(arguments.job, directory, arguments.format, arguments.drain));
}

void TakeSavepoint(const Arguments& arguments) {
  RestClient rest(ClusterOf(arguments));
  const std::string directory = TargetDirectory(arguments);
  fmt::print("Triggering savepoint for job {}.\nWaiting for response...\n", arguments.job);
  fmt::print("Savepoint completed. Path: {}\n",
             rest.Savepoint(arguments.job, directory, arguments.format));
  fmt::print("You can resume your program from this savepoint with the run command.\n");
}

void TakeCheckpoint(const Arguments& arguments) {
  RestClient rest(ClusterOf(arguments));
  fmt::print("Triggering checkpoint for job {}.\nWaiting for response...\n", arguments.job);
  fmt::print("Checkpoint{} {} for job {} completed.\n", arguments.full ? "(FULL)" : "",
             rest.Checkpoint(arguments.job, arguments.full), arguments.job);
  fmt::print("You can resume your program from this checkpoint with the run command.\n");
}

void RescaleJob(const Arguments& arguments) {
  RestClient rest(ClusterOf(arguments));
  const std::uint32_t parallelism = *arguments.parallelism;
  fmt::print("Rescaling job {} to parallelism {}.\n", arguments.job, parallelism);
  rest.Rescale(arguments.job, parallelism);
  std::string waiting;
  for (const Poller poller;; poller.Pause()) {
    const JobStatus status = rest.Status(arguments.job);
    if (status.state == "RUNNING" && status.all_tasks_started &&
        status.parallelism == parallelism) {
      break;
    }
    if (HasEnded(status.state)) {
      throw Error(fmt::format("job {} ended as {} instead", arguments.job, status.state));
    }
    if (!status.rescaling && status.parallelism != parallelism) {
      throw Error(fmt::format(
          "job {0} runs on at parallelism {1}, since the checkpoint to rescale from failed; "
          "'weir checkpoints {0}' says why",
          arguments.job, status.parallelism));
    }
    std::string reason = status.waiting;
    if (status.rescaling && status.state == "RUNNING" && poller.Elapsed() > Millis(2000)) {
      reason = "It waits for a checkpoint to rescale from. Backpressure slows an aligned one.";
    }
    if (!reason.empty() && reason != waiting) fmt::print(stderr, "{}\n", waiting = reason);
  }
  fmt::print("Job {} runs at parallelism {}.\n", arguments.job, parallelism);
}

}  // namespace weir::client
