#include "taskmanager/task/operator_context.h"

#include "common/config/options/checkpoint_options.h"
#include "common/job_graph.h"
#include "common/library/factories.h"
#include "state/custom/store_backend.h"
#include "state/hashmap/hashmap_backend.h"

namespace weir::taskmanager {
namespace {

std::unique_ptr<state::KeyedBackend> MakeBackend(const TaskEnvironment& environment,
                                                 const proto::OperatorNode& node,
                                                 OperatorMetrics& metrics) {
  std::vector<StateSpec> specs = KeyedStatesOf(node);
  const config::Configuration& configuration = environment.deployment->configuration;
  const bool is_keyed = !specs.empty();
  const Registry libraries = is_keyed ? environment.LoadLibraries() : Registry();
  if (const auto factory = is_keyed ? FindStateBackend(configuration, libraries) : nullptr) {
    const proto::Deploy& deploy = environment.deployment->message;
    const auto make_store = [&](const std::string& name) {
      return factory({AsSetting(configuration), deploy.job_id(), deploy.attempt(), node.id(),
                      environment.subtask(), name});
    };
    return state::MakeStoreBackend(std::move(specs), environment.subtask(), make_store);
  }
  state::BackendProvider* rocksdb = environment.services.rocksdb;
  if (is_keyed && rocksdb != nullptr && configuration.Get(config::kStateBackend) != "hashmap") {
    const std::string& directory = environment.deployment->message.working_directory();
    return rocksdb->Make(
        {std::move(specs), environment.subtask(), configuration,
         environment.deployment->message.job_id(), node.id(),
         [&](std::string_view name) -> Counter& { return metrics.metrics.Get(name); },
         FindOptionsFactory(configuration, libraries),
         directory.empty() ? nullptr : environment.MakeWorkingFiles(directory)});
  }
  return state::MakeHashMapBackend(std::move(specs), environment.subtask(),
                                   configuration.Get(config::kIncrementalCheckpoints));
}

}  // namespace

OperatorContext::OperatorContext(const TaskEnvironment& environment,
                                 const proto::OperatorNode& node, JobLink& job,
                                 TaskChangelog& changelog, OperatorMetrics& metrics)
    : environment_(environment),
      node_(node),
      job_(job),
      metrics_(metrics),
      store_(environment.subtask(),
             changelog.Wrap(MakeBackend(environment, node, metrics), node, metrics)) {
  Restore();
}

void OperatorContext::Restore() {
  std::optional<CheckpointId> owned;
  if (deploy().restored_files_owned()) owned = CheckpointId{deploy().restored_checkpoint_id()};
  const TaskAddress& address = environment_.address;
  for (const proto::TaskRestore& restore : deploy().restores()) {
    if (restore.vertex() != address.vertex || restore.subtask() != address.subtask) continue;
    for (const proto::OperatorState& state : restore.operators()) {
      if (state.id() != node_.id()) continue;
      const Services& services = environment_.services;
      state::RestoreSource source{services.files, state, deploy().restored_max_parallelism(),
                                  owned};
      if (services.rocksdb != nullptr) {
        services.rocksdb->AddNativeReader(environment_.deployment->configuration, source);
      }
      store_.Restore(source, deploy().reset_watermarks());
    }
  }
}

}  // namespace weir::taskmanager
