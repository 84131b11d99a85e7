#include "jobmanager/job_manager.h"

#include <algorithm>
#include <utility>

#include "api/error.h"
#include "api/units.h"
#include "common/config/keys.h"
#include "common/config/options/daemon_options.h"
#include "common/fs/path.h"
#include "common/library/library_store.h"
#include "common/log.h"
#include "jobmanager/checkpoint/directory.h"
#include "jobmanager/job/admission.h"

namespace weir::jobmanager {
namespace {

/// The task that a message is about, or null.
const proto::TaskId* SubjectOf(const proto::FromTaskManager& message) {
  if (message.has_status()) return &message.status().task();
  if (message.has_acknowledge()) return &message.acknowledge().task();
  if (message.has_decline()) return &message.decline().task();
  if (message.has_file_hold()) return &message.file_hold().task();
  if (message.has_committed()) return &message.committed().task();
  if (message.has_printed()) return &message.printed().task();
  if (message.has_source_watermark()) return &message.source_watermark().task();
  return nullptr;
}

std::string ReasonToRefuse(const proto::Register& registration) {
  if (registration.protocol_version() != kProtocolVersion) {
    return fmt::format("the TaskManager speaks protocol version {}, and the JobManager {}",
                       registration.protocol_version(), kProtocolVersion);
  }
  if (registration.taskmanager_id().empty()) return "the TaskManager has no id";
  return registration.slots() == 0 ? "the TaskManager has no slots" : "";
}

bool Claims(const proto::JobGraph& graph) {
  const auto mode = graph.config().find("execution.state-recovery.claim-mode");
  return mode != graph.config().end() && mode->second == "CLAIM";
}

}  // namespace

JobManager::JobManager(const Environment& environment, const config::Configuration& configuration)
    : environment_(environment),
      heartbeat_timeout_(configuration.Get(config::kHeartbeatTimeout)),
      io_(environment.loop, environment.io, Offloader::Order::kAny),
      cleaner_(environment.loop, environment.cleaner, Offloader::Order::kAny),
      alarm_(environment, [this] { Tend(); }),
      takeover_(environment, [this](const StoredJob& stored, std::shared_ptr<JobFiles> files) {
        Adopt(stored, std::move(files));
      }) {}

Job::Cluster JobManager::ClusterOfJobs() {
  return {slots_, operations_, [this] { alarm_.Set(environment_.clock.Now()); }};
}

void JobManager::Adopt(const StoredJob& stored, std::shared_ptr<JobFiles> files) {
  const proto::JobPlan& plan = *stored.plan;
  auto job = std::make_unique<Job>(
      environment_, ClusterOfJobs(),
      Submission{plan.graph(), stored.id, stored.record.attached(), plan.descriptor_text()},
      config::FromEntries(plan.graph().config()), std::nullopt);
  job->Recover(stored, std::move(files));
  const auto place = std::ranges::upper_bound(jobs_, job->submitted_at(), {}, &Job::submitted_at);
  (*jobs_.insert(place, std::move(job)))->Step();
}

void JobManager::OnStreamOpened(StreamId stream) {
  alarm_.Set(After(last_heard_[stream] = environment_.clock.Now(), heartbeat_timeout_));
}

void JobManager::OnMessage(StreamId stream, const proto::FromTaskManager& message) {
  const auto open = last_heard_.find(stream);
  if (open == last_heard_.end()) return;
  open->second = environment_.clock.Now();
  if (message.has_registration() == (slots_.Find(stream) != nullptr)) {
    return Drop(stream, "it did not register first, and once only");
  }
  if (message.has_registration()) return Register(stream, message.registration());
  if (message.has_heartbeat()) return OnHeartbeat(stream, message.heartbeat());
  if (message.has_fetch_library()) return SendLibraryPiece(stream, message.fetch_library());

  const proto::TaskId* subject = SubjectOf(message);
  Job* job = subject != nullptr ? OwnerOf(*subject) : nullptr;
  if (job == nullptr) return;
  if (Task* task = job->attempt().Find(*subject, stream)) job->OnMessage(*task, message);
}

void JobManager::OnStreamClosed(StreamId stream) { Drop(stream, "its connection broke"); }

void JobManager::Register(StreamId stream, const proto::Register& registration) {
  const std::string& id = registration.taskmanager_id();
  const std::string refusal = ReasonToRefuse(registration);
  proto::ToTaskManager reply;
  reply.mutable_registered()->set_refusal(refusal);
  environment_.streams.Send(stream, std::move(reply));
  if (!refusal.empty()) {
    log::Warn("Refused TaskManager {}: {}", id, refusal);
    return Drop(stream, refusal);
  }
  if (const auto older = slots_.StreamOf(id)) Drop(*older, "it registered again");
  slots_.Add(stream, {registration, environment_.clock.WallTime()});
  log::Info("TaskManager {} at {}:{} registered {} slots", id, registration.data_host(),
            registration.data_port(), registration.slots());
  StepJobs();
}

void JobManager::OnHeartbeat(StreamId stream, const proto::Heartbeat& heartbeat) {
  slots_.Find(stream)->last_heartbeat = environment_.clock.WallTime();
  for (const proto::TaskReport& report : heartbeat.tasks()) {
    Job* job = OwnerOf(report.task());
    if (job == nullptr) continue;
    if (Task* task = job->attempt().Find(report.task(), stream)) {
      job->attempt().OnReport(*task, report);
    }
  }
  proto::ToTaskManager reply;
  reply.mutable_heartbeat_reply();
  environment_.streams.Send(stream, std::move(reply));
}

void JobManager::SendLibraryPiece(StreamId stream, const proto::FetchLibrary& request) {
  const auto reply = std::make_shared<proto::ToTaskManager>();
  reply->mutable_library_piece()->set_sha256(request.sha256());
  reply->mutable_library_piece()->set_offset(request.offset());
  const auto read = [reply, store = environment_.libraries] {
    proto::LibraryPiece& piece = *reply->mutable_library_piece();
    const auto file = store != nullptr ? store->Find(piece.sha256()) : nullptr;
    if (!file) throw Error("the JobManager does not have it");
    piece.set_content(file->Read(piece.offset(), LibraryStore::kPieceBytes));
  };
  io_.Run(read, [this, stream, reply](const std::exception_ptr& error) {
    if (error) reply->mutable_library_piece()->set_error(Describe(error));
    environment_.streams.Send(stream, std::move(*reply));
  });
}

Job* JobManager::OwnerOf(const proto::TaskId& task) {
  for (const auto& job : jobs_) {
    if (job->attempt().Has(AttemptId{task.attempt_id()})) return job.get();
  }
  return nullptr;
}

void JobManager::Drop(StreamId stream, const std::string& cause) {
  if (last_heard_.erase(stream) == 0) return;
  environment_.streams.Close(stream);
  const Worker* worker = slots_.Find(stream);
  if (worker == nullptr) return;
  const std::string description =
      fmt::format("lost TaskManager {}: {}", worker->registration.taskmanager_id(), cause);
  log::Info("The cluster {}", description);
  slots_.Remove(stream);
  for (const auto& job : jobs_) job->OnTaskManagerLost(stream, description);
  StepJobs();
}

void JobManager::StepJobs() {
  for (const auto& job : jobs_) job->Step();
}

void JobManager::Tend() {
  const Instant now = environment_.clock.Now();
  for (const auto& [stream, heard] : std::map(last_heard_)) {
    const Instant deadline = After(heard, heartbeat_timeout_);
    if (now < deadline) continue;
    Drop(stream, fmt::format("no heartbeat for {}", FormatDuration(heartbeat_timeout_)));
  }
  StepJobs();
  ForgetOldJobs();
  if (last_heard_.empty()) return;
  const auto heard = &decltype(last_heard_)::value_type::second;
  alarm_.Set(After(std::ranges::min_element(last_heard_, {}, heard)->second, heartbeat_timeout_));
}

void JobManager::ForgetOldJobs() {
  std::vector<Job*> ended;
  for (const auto& job : jobs_) {
    if (job->has_ended()) ended.push_back(job.get());
  }
  if (ended.size() <= kJobHistorySize) return;
  std::ranges::stable_sort(ended, {},
                           [](Job* job) { return job->status_times().at(job->status()); });
  ended.resize(ended.size() - kJobHistorySize);
  for (Job* old : ended) {
    if (old->Forget()) std::erase_if(jobs_, [&](const auto& job) { return job.get() == old; });
  }
}

void JobManager::Submit(Submission submission, SubmitCallback done) {
  if (submission.job_id.empty()) submission.job_id = environment_.ids.NextHex();
  const std::string id = submission.job_id;
  const auto answer_when_durable = [id](Job& job, SubmitCallback callback) {
    job.WhenDurable([id, callback = std::move(callback)](auto error) { callback(id, error); });
  };
  Job* known = nullptr;
  try {
    known = FindJob(id);
    if (known == nullptr && Claims(submission.graph)) takeover_.RequireDoneWithAll();
  } catch (const Unavailable&) {
    return done(id, std::current_exception());
  }
  if (known != nullptr) return answer_when_durable(*known, std::move(done));
  admissions_[id].push_back(std::move(done));
  if (admissions_[id].size() > 1) return;

  auto admission = std::make_shared<Admission>(Admission{.submission = std::move(submission)});
  io_.Run([admission, &files = environment_.files] { admission->Prepare(files); },
          [this, id, admission, answer_when_durable](std::exception_ptr error) {
            const std::vector<SubmitCallback> waiting = std::move(admissions_.extract(id).mapped());
            if (!error) error = admission->FindConflict(jobs_);
            if (error) {
              for (const SubmitCallback& callback : waiting) callback(id, error);
              return;
            }
            log::About{id}.Info("submitted as '{}'", admission->submission.graph.name());
            Job& job = *jobs_.emplace_back(std::make_unique<Job>(
                environment_, ClusterOfJobs(), std::move(admission->submission),
                admission->configuration, std::move(admission->start_from)));
            StepJobs();
            for (const SubmitCallback& callback : waiting) answer_when_durable(job, callback);
          });
}

Job* JobManager::FindJob(std::string_view job_id) {
  takeover_.RequireDoneWith(job_id);
  for (const auto& job : jobs_) {
    if (job->id() == job_id) return job.get();
  }
  return nullptr;
}

OperationKey JobManager::Snapshot(Job& job, CheckpointRequest request, std::string trigger_id) {
  if (request.is_savepoint()) {
    std::string& target = request.target_directory;
    if (target.empty()) target = job.settings().savepoint_directory;
    if (target.empty()) {
      throw UsageError(
          "name a directory for the savepoint, or set execution.checkpointing.savepoint-dir");
    }
    target = fs::Normalize(target);
  }
  using enum OperationKey::Kind;
  OperationKey key{request.is_savepoint() ? kSavepoint : kCheckpoint, job.id(),
                   trigger_id.empty() ? environment_.ids.NextHex() : std::move(trigger_id)};
  request.operation = key;
  if (operations_.Begin(key)) job.Snapshot(std::move(request));
  return key;
}

OperationKey JobManager::DisposeSavepoint(const std::string& location) {
  takeover_.RequireDoneWithAll();  // Any of them may need it.
  OperationKey key{OperationKey::Kind::kDisposal, "", environment_.ids.NextHex()};
  operations_.Begin(key);
  auto savepoint = std::make_shared<state::StoredSnapshot>();
  io_.Run(
      [savepoint, location, &files = environment_.files] {
        *savepoint = state::LoadSnapshot(files, fs::Normalize(location));
      },
      [this, key, savepoint](const std::exception_ptr& error) {
        if (error) return operations_.Finish(key, {.error = Describe(error)});
        Dispose(key, savepoint);
      });
  return key;
}

void JobManager::Dispose(const OperationKey& key,
                         const std::shared_ptr<state::StoredSnapshot>& savepoint) {
  const std::string& directory = savepoint->directory;
  if (savepoint->metadata.kind() == proto::CHECKPOINT) {
    return operations_.Finish(key, {.error = directory + " is a checkpoint, not a savepoint"});
  }
  for (const auto& job : jobs_) {
    if (job->has_ended() || !job->Needs(directory)) continue;
    return operations_.Finish(
        key, {.error = fmt::format("job {} still needs {}", job->id(), directory)});
  }
  cleaner_.Run(
      [savepoint, environment = environment_] {
        std::vector<std::string> paths = state::ReferencedFiles(*savepoint);
        std::erase_if(paths, [&](const auto& p) { return fs::Parent(p) != savepoint->directory; });
        paths.push_back(savepoint->directory);
        environment.ConfirmLeadership();
        RemoveMetadata(environment.files, savepoint->directory);
        RemoveFiles(environment.files, paths);
      },
      [this, key](const std::exception_ptr& error) {
        operations_.Finish(key, error ? OperationResult{Describe(error)} : OperationResult{});
      });
}

}  // namespace weir::jobmanager
