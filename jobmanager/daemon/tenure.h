#pragma once

#include <memory>
#include <optional>

#include "common/ha/election.h"
#include "jobmanager/daemon/worker_pool.h"
#include "jobmanager/job_manager.h"
#include "jobmanager/rest/api.h"
#include "jobmanager/rpc/control_server.h"

namespace weir::jobmanager {

/// What the daemon has for as long as it runs.
struct Premises {
  const config::Configuration& configuration;
  Executor& loop;
  FileSystem& files;
  IdGenerator& ids;
  LibraryStore& libraries;
  /// HighAvailability::directory, or empty.
  std::string jobs_directory;
};

/// A JobManager at work, for one term or, without high availability, for the daemon's life.
///
/// Ownership: shared with the REST requests in progress. Threading: any thread but the event loop.
class Tenure {
 public:
  /// `office` is null without high availability.
  Tenure(const Premises& premises, std::unique_ptr<ControlServer> control,
         std::shared_ptr<ha::Office> office);
  Tenure(const Tenure&) = delete;
  Tenure& operator=(const Tenure&) = delete;

  /// Leaves the jobs as they are, lets the TaskManagers go, resigns, and waits for file work.
  /// Requests are refused from then on. It must be called, and once.
  void End();

  rest::Response Handle(const rest::Request& request) { return rest::Handle(backend_, request); }
  /// On the event loop. Null once the tenure has ended.
  const JobManager* manager() const { return loop_.is_open() ? &*manager_ : nullptr; }

 private:
  /// The event loop, until it is closed. From then on work is dropped, also what was posted before.
  class Gate final : public Executor {
   public:
    explicit Gate(Executor& loop) : loop_(loop) {}
    void Post(std::function<void()> work) override { PostAfter({}, std::move(work)); }
    void PostAfter(Duration delay, std::function<void()> work) override;
    /// These two on the event loop.
    void Close() { *open_ = false; }
    bool is_open() const { return *open_; }

   private:
    Executor& loop_;
    std::shared_ptr<bool> open_ = std::make_shared<bool>(true);
  };

  JobManager& MakeManager();
  void AwaitOnLoop(const std::function<void()>& work);

  const Premises& premises_;
  std::unique_ptr<ControlServer> control_;
  std::shared_ptr<ha::Office> office_;
  std::optional<HighAvailability> ha_;
  Gate loop_;
  std::optional<WorkerPool> io_{"io"};
  std::optional<WorkerPool> cleaner_{"cleaner"};
  std::optional<JobManager> manager_;
  rest::Backend backend_;
};

}  // namespace weir::jobmanager
