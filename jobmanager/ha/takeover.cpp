#include "jobmanager/ha/takeover.h"

#include <utility>

#include "common/fs/path.h"
#include "common/log.h"

namespace weir::jobmanager {

Takeover::Takeover(const Environment& environment, Adopt adopt)
    : environment_(environment),
      adopt_(std::move(adopt)),
      has_entries_(environment.ha == nullptr),
      io_(environment.loop, environment.io, Offloader::Order::kAny),
      alarm_(environment, [this] {
        for (const auto& retry : std::exchange(retries_, {})) retry();
      }) {
  if (!has_entries_) ReadEntries();
}

void Takeover::ReadEntries() {
  struct Found {
    std::map<std::string, std::string> entries;
    std::map<std::string, std::vector<std::string>> files;
  };
  const auto found = std::make_shared<Found>();
  const auto read = [found, environment = environment_] {
    found->entries = environment.ha->term.ReadAll();
    found->files = ListEarlierFiles(environment);
  };
  io_.Run(read, [this, found](const std::exception_ptr& error) {
    if (error) {
      if (obstacle_.empty()) log::Warn("Cannot read the jobs; still trying: {}", Describe(error));
      obstacle_ = ": " + Describe(error);
      retries_.emplace_back([this] { ReadEntries(); });
      return Retry();
    }
    has_entries_ = true;
    obstacle_.clear();
    for (const auto& [job_id, entry] : found->entries) {
      unread_[job_id] = {entry, std::exchange(found->files[job_id], {})};
      Read(job_id);
    }
    for (const auto& [job_id, names] : found->files) RemoveStrays(names);
  });
}

void Takeover::Read(const std::string& job_id) {
  const auto files = std::make_shared<JobFiles>(environment_, job_id);
  const auto stored = std::make_shared<StoredJob>();
  const auto read = [files, stored, job = unread_.at(job_id)] {
    *stored = files->Load(job.entry, job.files);
  };
  io_.Run(read, [this, job_id, files, stored](const std::exception_ptr& error) {
    try {
      if (error) std::rethrow_exception(error);
      adopt_(*stored, files);
      unread_.erase(job_id);
    } catch (const std::exception& failure) {
      if (std::exchange(unread_.at(job_id).obstacle, failure.what()).empty()) {
        log::About{job_id}.Warn("cannot be recovered; still trying: {}", failure.what());
      }
      retries_.emplace_back([this, job_id] { Read(job_id); });
      Retry();
    }
  });
}

// They are of a submission that was never recorded, or of a job that has been forgotten.
void Takeover::RemoveStrays(const std::vector<std::string>& names) {
  if (names.empty()) return;
  const auto remove = [names, environment = environment_] {
    environment.ha->term.Confirm();
    for (const std::string& name : names) {
      environment.files.Remove(fs::Join(environment.ha->directory, name));
    }
  };
  io_.Run(remove, [](const std::exception_ptr& error) {
    if (error) log::Warn("Could not delete the files of an unknown job: {}", Describe(error));
  });
}

void Takeover::Retry() {
  if (retries_.size() == 1) alarm_.Set(environment_.clock.Now() + backoff_.Next());
}

void Takeover::RequireDone() const {
  const auto is_untried = [](const auto& entry) { return entry.second.obstacle.empty(); };
  if (has_entries_ && std::ranges::none_of(unread_, is_untried)) return;
  throw Unavailable("this JobManager has been elected, and is still reading its jobs" + obstacle_);
}

void Takeover::RequireDoneWithAll() const {
  RequireDoneWith(unread_.empty() ? "" : std::string_view(unread_.begin()->first));
}

void Takeover::RequireDoneWith(std::string_view job_id) const {
  RequireDone();
  if (const auto found = unread_.find(job_id); found != unread_.end()) {
    throw Unavailable(
        fmt::format("job {} cannot be recovered yet: {}", job_id, found->second.obstacle));
  }
}

}  // namespace weir::jobmanager
