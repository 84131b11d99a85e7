#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/registry.h"
#include "common/config/configuration.h"
#include "state/keyed/backend.h"

namespace weir::state {

class WorkingFiles;

/// One subtask of one operator, in one attempt of a job.
struct BackendRequest {
  std::vector<StateSpec> specs;
  Subtask subtask;
  /// The job's settings over the TaskManager's.
  const config::Configuration& configuration;
  std::string job_id;
  std::string operator_id;
  /// The operator's metrics, which outlive the backend.
  std::function<Counter&(std::string_view name)> metric;
  RocksDbOptionsFactory options_factory = nullptr;
  /// Null if the job has no remote place for working state.
  std::shared_ptr<WorkingFiles> working_files;
};

/// The backends that need a local disk and threads, which only a real TaskManager has.
///
/// Ownership: one per process; it outlives its backends. Threading: thread-safe.
class BackendProvider {
 public:
  virtual ~BackendProvider() = default;

  virtual std::unique_ptr<KeyedBackend> Make(const BackendRequest& request) = 0;
  /// Sets `source.read_native`, so that any backend can restore from this one's files.
  virtual void AddNativeReader(const config::Configuration& configuration,
                               RestoreSource& source) = 0;
};

}  // namespace weir::state
