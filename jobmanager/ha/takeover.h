#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "jobmanager/deferred.h"
#include "jobmanager/ha/job_files.h"

namespace weir::jobmanager {

/// Reads the jobs that earlier leaders left. What cannot be read is tried again for as long as the
/// term lasts, and holds up no other job.
///
/// Ownership: held by the JobManager. Threading: the event loop.
class Takeover {
 public:
  /// Throws Error if it cannot use the job.
  using Adopt = std::function<void(const StoredJob&, std::shared_ptr<JobFiles>)>;

  /// Starts at once. Without high availability there is nothing to do.
  Takeover(const Environment& environment, Adopt adopt);

  /// Throws Unavailable until every job has been tried once.
  void RequireDone() const;
  /// The same, and for as long as any job has not been read.
  void RequireDoneWithAll() const;
  /// The same, but only for as long as that job has not been read.
  void RequireDoneWith(std::string_view job_id) const;

 private:
  struct Unread {
    std::string entry;
    std::vector<std::string> files;
    std::string obstacle;  // Empty until a try has failed.
  };

  void ReadEntries();
  void Read(const std::string& job_id);
  void RemoveStrays(const std::vector<std::string>& names);
  void Retry();

  Environment environment_;
  Adopt adopt_;
  bool has_entries_ = false;
  std::string obstacle_;  // To reading the entries.
  std::map<std::string, Unread, std::less<>> unread_;
  std::vector<std::function<void()>> retries_;
  Backoff backoff_;
  Offloader io_;
  Alarm alarm_;
};

}  // namespace weir::jobmanager
