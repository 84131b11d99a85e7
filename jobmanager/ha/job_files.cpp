#include "jobmanager/ha/job_files.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "api/error.h"
#include "common/config/keys.h"
#include "common/fs/path.h"
#include "common/library/library_store.h"
#include "common/log.h"
#include "state/storage/blocks.h"

namespace weir::jobmanager {
namespace {

constexpr std::uint32_t kJobFormatVersion = 1;

/// The cluster's secrets and the daemons' options are never stored: the next JobManager has its
/// own.
void LeaveOutInherited(proto::JobPlan& plan, const config::Configuration& cluster) {
  auto& settings = *plan.mutable_graph()->mutable_config();
  for (const auto& [key, value] : cluster.entries()) {
    const auto found = settings.find(key);
    if (found == settings.end() || found->second != value) continue;
    if (!config::IsSecret(key) && config::Classify(key) != config::KeyKind::kDaemon) continue;
    settings.erase(found);
    plan.add_inherited_keys(key);
  }
}

void PutBackInherited(proto::JobPlan& plan, const config::Configuration& cluster) {
  for (const std::string& key : plan.inherited_keys()) {
    const auto found = cluster.entries().find(key);
    if (found == cluster.entries().end()) continue;
    (*plan.mutable_graph()->mutable_config())[key] = found->second;
  }
  plan.clear_inherited_keys();
}

}  // namespace

JobFiles::JobFiles(const Environment& environment, std::string job_id)
    : environment_(environment), ha_(*environment.ha), job_id_(std::move(job_id)) {}

template <typename Message>
Message JobFiles::ReadMessage(const std::string& name) {
  const std::string path = PathOf(name);
  FileSystem& files = environment_.files;
  Message message;
  if (!state::ReadMessage(files, path, files.Open(path)->size_bytes(), message)) {
    throw Error(fmt::format("cannot read {}: it is empty or damaged", path));
  }
  if (message.version() != kJobFormatVersion) {
    throw Error(fmt::format("cannot read {}: its format, version {}, is from a later Weir", path,
                            message.version()));
  }
  return message;
}

StoredJob JobFiles::Load(const std::string& entry, const std::vector<std::string>& found) {
  auto record = ReadMessage<proto::JobRecord>(entry);
  auto plan = ReadMessage<proto::JobPlan>(record.plan());
  PutBackInherited(plan, ha_.configuration);
  library_names_.assign(record.libraries().begin(), record.libraries().end());
  for (int i = 0; i < std::min(record.libraries_size(), plan.graph().libraries_size()); ++i) {
    LoadLibrary(record.libraries(i), plan.graph().libraries(i).sha256());
  }
  plan_name_ = record.plan();
  plan_ = std::make_shared<const proto::JobPlan>(std::move(plan));

  std::set<std::string> needed(library_names_.begin(), library_names_.end());
  needed.insert({entry, plan_name_});
  written_.insert(found.begin(), found.end());
  KeepOnly(needed);
  return {job_id_, std::move(record), plan_};
}

void JobFiles::LoadLibrary(const std::string& name, const std::string& sha256) {
  const auto file = environment_.files.Open(PathOf(name));
  const auto content = [&](const LibraryFile::Append& append) {
    std::string piece(LibraryStore::kPieceBytes, '\0');
    file->WillRead(0, file->size_bytes());
    for (std::uint64_t offset = 0; offset < file->size_bytes(); offset += piece.size()) {
      append({piece.data(), file->ReadAt(offset, piece)});
    }
  };
  try {
    libraries_.push_back(environment_.libraries->Add(content, sha256));
  } catch (const UsageError& error) {
    throw Error(fmt::format("cannot read {}: {}", PathOf(name), error.what()));
  }
}

void JobFiles::Store(proto::JobRecord record, const std::shared_ptr<const proto::JobPlan>& plan) {
  StoreLibraries(plan->graph());
  if (plan != plan_) StorePlan(plan);
  record.set_version(kJobFormatVersion);
  record.set_plan(plan_name_);
  record.mutable_libraries()->Add(library_names_.begin(), library_names_.end());
  const std::string name = WriteMessage("record", record);
  ha_.term.Write(job_id_, name);

  std::set<std::string> needed(library_names_.begin(), library_names_.end());
  needed.insert({name, plan_name_});
  KeepOnly(needed);
}

void JobFiles::StorePlan(const std::shared_ptr<const proto::JobPlan>& plan) {
  proto::JobPlan stored = *plan;
  stored.set_version(kJobFormatVersion);
  LeaveOutInherited(stored, ha_.configuration);
  plan_name_ = WriteMessage("plan", stored);
  plan_ = plan;
}

void JobFiles::StoreLibraries(const proto::JobGraph& graph) {
  // A job's libraries stay the same, until it ends and has none.
  if (graph.libraries().empty()) {
    library_names_.clear();
    libraries_.clear();
  }
  for (auto i = static_cast<int>(library_names_.size()); i < graph.libraries_size(); ++i) {
    const auto library = environment_.libraries->Find(graph.libraries(i).sha256());
    if (!library) throw Error("the JobManager has no library " + graph.libraries(i).name());
    library_names_.push_back(Write("library", [&](const LibraryFile::Append& append) {
      for (std::uint64_t at = 0; at < library->size_bytes(); at += LibraryStore::kPieceBytes) {
        append(library->Read(at, LibraryStore::kPieceBytes));
      }
    }));
  }
}

std::string JobFiles::WriteMessage(std::string_view kind,
                                   const google::protobuf::MessageLite& message) {
  const auto block = state::ToBlock(message);
  if (!block) throw Error("what is kept of the job exceeds 2 GiB");
  return Write(kind, [&](const LibraryFile::Append& append) { append(*block); });
}

std::string JobFiles::Write(std::string_view kind, const LibraryFile::Content& content) {
  std::string name =
      fmt::format("{}-{}-{}-{:016x}", job_id_, ha_.term.epoch(), kind, environment_.ids.Next());
  garbage_.push_back(name);  // Unless it is written whole.
  const auto file = environment_.files.Create(PathOf(name));
  content([&](std::string_view bytes) { file->Append(bytes); });
  file->Close();
  garbage_.pop_back();
  written_.insert(name);
  return name;
}

void JobFiles::Erase() {
  ha_.term.Erase(job_id_);
  KeepOnly({});
}

void JobFiles::KeepOnly(const std::set<std::string>& needed) {
  std::ranges::set_difference(written_, needed, std::back_inserter(garbage_));
  written_ = needed;
}

void JobFiles::Tidy() {
  if (garbage_.empty()) return;
  try {
    std::vector<std::string> paths;
    paths.reserve(garbage_.size());
    for (const std::string& name : garbage_) paths.push_back(PathOf(name));
    ha_.term.Confirm();
    environment_.files.RemoveAll(paths);
    garbage_.clear();
  } catch (const Error& error) {
    log::Debug("Outdated files of job {} stay for now: {}", job_id_, error.what());
  }
}

std::string JobFiles::PathOf(const std::string& name) const {
  if (!name.starts_with(job_id_ + '-') || name.find('/') != std::string::npos) {
    throw Error(fmt::format("'{}' is not the name of a file of job {}", name, job_id_));
  }
  return fs::Join(ha_.directory, name);
}

std::map<std::string, std::vector<std::string>> ListEarlierFiles(const Environment& environment) {
  std::map<std::string, std::vector<std::string>> names;
  for (const FileInfo& file : environment.files.List(environment.ha->directory)) {
    const std::vector<std::string> parts = absl::StrSplit(file.name, '-');
    std::uint64_t epoch = 0;
    if (parts.size() == 4 && absl::SimpleAtoi(parts[1], &epoch) &&
        epoch < environment.ha->term.epoch()) {
      names[parts[0]].push_back(file.name);
    }
  }
  return names;
}

}  // namespace weir::jobmanager
