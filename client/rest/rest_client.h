#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/error.h"
#include "api/time.h"
#include "client/rest/jobmanager_link.h"

namespace weir {
class LibraryFile;
}

namespace weir::client {

struct ClusterOverview {
  int taskmanagers;
  int slots;
  int free_slots;
  int running_jobs;
};

struct JobSummary {
  std::string id;
  std::string name;
  std::string state;
  Timestamp start_time;
};

struct JobStatus {
  std::string state;
  std::string waiting;  ///< What it lacks, if it has too few slots.
  bool rescaling;
  Millis age;
  std::uint32_t parallelism;  ///< Of the operators that state none.
  bool all_tasks_started;
  std::vector<std::string> vertices;
};

/// Whether a job in this state will never run again.
bool HasEnded(std::string_view state);

struct Failure {
  Timestamp time;
  std::string cause;
};

/// Lines of a job's print-sinks.
struct Output {
  std::string lines;
  std::uint64_t next;
};

/// The JobManager's REST API. Calls block, and throw Unreachable or, with the JobManager's own
/// message, Error. They wait for a JobManager that has answered before, or may be about to take
/// over, and what they then repeat takes effect once. For one thread.
class RestClient {
 public:
  /// Throws as JobManagerLink does.
  explicit RestClient(Cluster cluster);
  ~RestClient();

  /// `hook` is called between tries while no JobManager answers, with whether it is the first time
  /// since one did. It may throw, to give up.
  void WhileAway(std::function<void(bool first)> hook);

  ClusterOverview Overview();
  std::vector<JobSummary> Jobs();
  JobStatus Status(const std::string& job);
  /// Newest first.
  std::vector<Failure> Failures(const std::string& job);
  /// A metric of those of `operators` that are in a vertex, counted since the last restart.
  std::uint64_t Sum(const std::string& job, const std::string& vertex,
                    std::span<const std::string> operators, const std::string& metric);
  int CompletedCheckpoints(const std::string& job);
  /// The JobManager's own answers about its jobs, and about one's checkpoints.
  std::string JobsAsJson(bool ended_too);
  std::string CheckpointsAsJson(const std::string& job);
  /// Asking from a position lets the JobManager forget all that is before it.
  Output ReadOutput(const std::string& job, std::uint64_t from);

  /// Uploads those of `libraries` that the JobManager lacks, and returns the job's id. Throws
  /// UsageError if the descriptor or its settings are refused.
  std::string Submit(const std::string& descriptor,
                     std::span<const std::shared_ptr<const LibraryFile>> libraries, bool attach);
  void Cancel(const std::string& job);
  void Rescale(const std::string& job, std::uint32_t parallelism);

  /// These wait for the snapshot, and return its id or path. An empty `directory` means the
  /// configured one; `format` is CANONICAL or NATIVE.
  std::int64_t Checkpoint(const std::string& job, bool full);
  std::string Savepoint(const std::string& job, const std::string& directory,
                        const std::string& format);
  std::string Stop(const std::string& job, const std::string& directory, const std::string& format,
                   bool drain);

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace weir::client
