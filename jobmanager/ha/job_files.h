#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/library/library_file.h"
#include "jobmanager/environment.h"
#include "proto/ha.pb.h"

namespace weir::jobmanager {

/// What one JobManager leaves the next of a job.
struct StoredJob {
  std::string id;
  proto::JobRecord record;
  std::shared_ptr<const proto::JobPlan> plan;
};

/// One job in the store of high availability (docs/formats.md): immutable files, and an entry that
/// names the one which counts. Failures throw Error.
///
/// Threading: one call at a time, and calls block.
class JobFiles {
 public:
  /// The environment has high availability.
  JobFiles(const Environment& environment, std::string job_id);

  /// Reads what the job's entry names, and puts its libraries into the process's store. `found` are
  /// the job's files from earlier terms.
  StoredJob Load(const std::string& entry, const std::vector<std::string>& found);
  /// Makes `record` the one that counts. If it throws, it may have done so all the same.
  void Store(proto::JobRecord record, const std::shared_ptr<const proto::JobPlan>& plan);
  void Erase();
  /// Removes the files that no entry can name any more. Does not throw; the next call tries again.
  void Tidy();

 private:
  void StorePlan(const std::shared_ptr<const proto::JobPlan>& plan);
  void StoreLibraries(const proto::JobGraph& graph);
  /// Returns the new file's name.
  std::string Write(std::string_view kind, const LibraryFile::Content& content);
  std::string WriteMessage(std::string_view kind, const google::protobuf::MessageLite& message);
  template <typename Message>
  Message ReadMessage(const std::string& name);
  void LoadLibrary(const std::string& name, const std::string& sha256);
  /// The entry is now known to name these files, and so no others.
  void KeepOnly(const std::set<std::string>& needed);
  std::string PathOf(const std::string& name) const;

  Environment environment_;
  const HighAvailability& ha_;
  std::string job_id_;
  std::shared_ptr<const proto::JobPlan> plan_;  // What plan_name_ holds.
  std::string plan_name_;
  std::vector<std::string> library_names_;
  std::vector<std::shared_ptr<const LibraryFile>> libraries_;  // Keeps them in the process's store.
  std::set<std::string> written_;
  std::vector<std::string> garbage_;
};

/// The names of the files that earlier terms wrote, by job id.
std::map<std::string, std::vector<std::string>> ListEarlierFiles(const Environment& environment);

}  // namespace weir::jobmanager
