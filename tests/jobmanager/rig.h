#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/ha/election.h"
#include "jobmanager/job_manager.h"
#include "testing/operator_harness.h"
#include "tests/support/temporary_directory.h"

namespace weir::jobmanager {

using Settings = std::map<std::string, std::string>;
using Strings = std::vector<std::string>;

/// Runs work only when asked to.
class ManualExecutor final : public Executor {
 public:
  explicit ManualExecutor(Clock& clock) : clock_(clock) {}
  void Post(std::function<void()> work) override { PostAfter({}, std::move(work)); }
  void PostAfter(Duration delay, std::function<void()> work) override;

  /// Runs one piece that is due, unless it is held, and returns whether it did.
  bool RunOne();
  Instant next() const { return queue_.empty() ? kNever : queue_.begin()->first; }
  std::size_t size() const { return queue_.size(); }

  bool held = false;

 private:
  Clock& clock_;
  std::multimap<Instant, std::function<void()>> queue_;
};

/// Local files, with faults.
class FaultyFileSystem final : public FileSystem {
 public:
  std::unique_ptr<ReadableFile> Open(const std::string& path) override;
  std::unique_ptr<WritableFile> Create(const std::string& path) override;
  void MakeDirectories(const std::string& path) override;
  std::optional<FileInfo> Stat(const std::string& path) override;
  std::vector<FileInfo> List(const std::string& directory) override;
  bool Rename(const std::string& from, const std::string& to) override;
  void Remove(const std::string& path) override;

  /// A rename takes effect and then throws.
  bool lose_rename_replies = false;
  bool refuse_removal_of_metadata = false;
};

/// A term of the real file election, whose writes can go wrong.
class FaultyTerm final : public ha::Term {
 public:
  explicit FaultyTerm(const std::string& directory);

  std::uint64_t epoch() const override { return office->epoch(); }
  std::map<std::string, std::string> ReadAll() override { return office->ReadAll(); }
  void Write(const std::string& key, const std::string& value) override;
  void Erase(const std::string& key) override { office->Erase(key); }
  void Confirm() override { office->Confirm(); }

  std::shared_ptr<ha::Office> office;
  bool refuse_writes = false;
  /// A write takes effect and then throws.
  bool lose_replies = false;
};

/// A JobManager and two scripted TaskManagers of one slot each, on this thread.
///
/// An event runs all the work that follows from it, and returns what the JobManager sent meanwhile,
/// such as `complete 1; trigger 2`. A message that went to several TaskManagers appears once.
class Rig final : public Streams {
 public:
  /// Jobs checkpoint every second into a temporary directory, and restart after 100 ms. Any
  /// `high-availability.type` makes the JobManager a leader.
  explicit Rig(const Settings& settings = {});

  /// One operator, so subtask i is all that slot i runs.
  proto::JobGraph Graph(std::uint32_t parallelism = 2, const Settings& settings = {}) const;
  /// Throws what the JobManager refuses the job with.
  std::string Submit(Submission submission);
  std::string Submit(const Settings& settings = {}) {
    return Submit(Submission{Graph(2, settings)});
  }
  /// Submits a job and makes its tasks ready.
  void Run(const Settings& settings = {});

  std::string Register(const std::string& taskmanager, std::uint32_t slots = 1);
  std::string Break(const std::string& taskmanager);
  std::string Tell(const std::string& taskmanager, const proto::FromTaskManager& message);
  /// The TaskManagers send heartbeats meanwhile, except for `silent`.
  std::string Wait(Duration duration, const std::string& silent = "");
  std::string Settle();
  /// Replaces the JobManager with its successor. Its file work stays queued.
  std::string FailOver();

  /// From every task that still runs, or from one.
  std::string Report(proto::TaskStatus::Phase phase, std::optional<std::uint32_t> subtask = {});
  std::string Fail(std::uint32_t subtask, const std::string& error, bool permanent = false);
  /// An unaligned checkpoint gets a row in flight.
  /// Writes those of `files` that are missing. They are relative to the checkpoint's directory.
  std::string Ack(std::uint64_t checkpoint, std::uint32_t subtask, const Strings& files = {});
  /// From both subtasks; the files are the first's.
  std::string AckAll(std::uint64_t checkpoint, const Strings& files = {});
  std::string Decline(std::uint64_t checkpoint);
  std::string Committed(std::uint64_t checkpoint, std::uint32_t subtask);
  std::string Print(std::uint32_t subtask, const std::string& lines);
  std::string ReportWatermark(std::uint32_t subtask, Timestamp watermark);

  std::string Request(CheckpointRequest request);
  std::string Savepoint(CheckpointRequest::Purpose purpose = {}, bool drain = false);
  std::string Cancel();

  /// The latest job, and the result of the latest request.
  Job& job() { return *manager.jobs().back(); }
  std::string status() { return std::string(NameOf(job().status())); }
  const std::optional<OperationResult>& result() { return *manager.operations().Find(operation_); }
  std::string job_directory() { return directory.path() + "/checkpoints/" + job().id(); }
  std::string savepoints() const { return directory.path() + "/savepoints"; }
  std::string ha_directory() const { return directory.path() + "/ha"; }
  /// The files and empty `chk-N` directories below `root` (default: the job's), sorted, joined by
  /// spaces.
  std::string Stored(std::string root = "");
  void Write(const std::string& path);

  void Send(StreamId stream, proto::ToTaskManager message) override;
  void Close(StreamId stream) override;

  testing::TemporaryDirectory directory;
  testing::ManualClock clock;
  ManualExecutor loop{clock};
  ManualExecutor io{clock};
  ManualExecutor cleaner{clock};
  FaultyFileSystem files;
  IdGenerator ids{1};
  config::Configuration configuration;
  std::deque<FaultyTerm> terms;
  std::deque<HighAvailability> leaderships;
  JobManager manager;
  /// The latest, and every trigger.
  proto::Deploy deploy;
  std::map<std::uint64_t, proto::Trigger> triggers;

 private:
  Environment NextEnvironment();
  proto::TaskId IdOf(std::uint32_t subtask) const;
  std::string TellAs(std::uint32_t subtask, const proto::FromTaskManager& message);
  void Note(std::string effect);

  std::map<std::string, StreamId> streams_;
  std::uint64_t last_stream_ = 0;
  /// By subtask: its TaskManager and its attempt.
  std::map<std::uint32_t, std::pair<std::string, std::uint64_t>> places_;
  Strings effects_;
  OperationKey operation_;
};

}  // namespace weir::jobmanager
