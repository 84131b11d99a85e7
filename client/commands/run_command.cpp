#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "client/commands/attached_job.h"
#include "client/commands/cluster_config.h"
#include "client/commands/commands.h"
#include "client/commands/terminal.h"
#include "client/launch/launcher.h"
#include "common/config/conf_file.h"
#include "common/config/reporters.h"
#include "common/fs/path.h"
#include "common/library/library_store.h"
#include "common/open_file.h"
#include "common/variable.h"
#include "plan/plan.h"

namespace weir::client {
namespace {

plan::Descriptor LoadDescriptor(const Arguments& arguments) {
  plan::LoadOptions options{.file = arguments.file};
  for (const std::string& parameter : arguments.parameters) {
    auto [name, value] = config::SplitSetting("--param", parameter);
    options.parameters[name] = std::move(value);
  }
  plan::Descriptor descriptor =
      plan::Descriptor::Load(ReadTextFile(arguments.file, plan::kMaxDescriptorBytes), options);
  for (const std::string& setting : arguments.job_settings) {
    const auto [key, value] = config::SplitSetting("-D", setting);
    descriptor.SetConfig(key, value);
  }
  if (!arguments.snapshot.empty()) {
    descriptor.SetConfig("execution.state-recovery.path", fs::Normalize(arguments.snapshot));
  }
  if (arguments.allow_unclaimed_state) {
    descriptor.SetConfig("execution.state-recovery.ignore-unclaimed-state", "true");
  }
  if (!arguments.claim_mode.empty()) {
    descriptor.SetConfig("execution.state-recovery.claim-mode", arguments.claim_mode);
  }
  if (arguments.parallelism) descriptor.SetParallelism(*arguments.parallelism);
  PrintWarnings(descriptor.warnings());
  return descriptor;
}

/// Not in the cluster's `io.tmp.dirs`, which this user may be unable to write.
LibraryStore ClientLibraries() {
  config::Configuration own;
  if (const std::string directory = FromEnvironment({"TMPDIR"}); !directory.empty()) {
    own.Set("io.tmp.dirs", directory);
  }
  return LibraryStore(own);
}

/// The configured cluster, but on free loopback ports and with just the slots that the job needs.
std::unique_ptr<Launcher> StartLocalCluster(const Arguments& arguments,
                                            const proto::JobGraph& graph) {
  std::uint32_t slots = 1;
  for (const proto::Vertex& vertex : graph.vertices())
    slots = std::max(slots, vertex.parallelism());
  const std::string loopback = "127.0.0.1";
  const std::vector<int> ports = FreePorts(loopback, {{0}, {0}});

  std::vector<std::string> words = {"--parent", std::to_string(getpid())};
  const config::Configuration configuration = ClusterConfiguration(arguments);
  if (const auto file = config::FindConfFile(arguments.conf); !file.empty()) {
    words.push_back("--conf=" + file.string());
  }
  const auto set = [&](std::initializer_list<const char*> keys, const auto& value) {
    for (const char* key : keys) words.push_back(fmt::format("-D{}={}", key, value));
  };
  set({"rest.address", "rest.bind-address", "jobmanager.rpc.address", "jobmanager.bind-host",
       "taskmanager.host", "taskmanager.bind-host"},
      loopback);
  set({"rest.port", "rest.bind-port"}, ports[0]);
  set({"jobmanager.rpc.port", "jobmanager.rpc.bind-port"}, ports[1]);
  set({"taskmanager.data.port", "taskmanager.data.bind-port", "health.port"}, 0);
  set({"taskmanager.numberOfTaskSlots"}, slots);
  set({"high-availability.type"}, "none");
  for (const config::Reporter& reporter : config::Reporters(configuration)) {
    words.push_back(fmt::format("-Dmetrics.reporter.{}.bind-address={}", reporter.name, loopback));
  }

  auto launcher = std::make_unique<Launcher>(Address{loopback, ports[0]}, configuration, words);
  for (const int taskmanagers : {0, 1}) {
    File log(std::tmpfile());
    if (!log) throw Error(fmt::format("create a temporary log: {}", strerror(errno)));
    launcher->Start(taskmanagers == 0 ? "weir-jobmanager" : "weir-taskmanager", {}, std::move(log));
    launcher->AwaitReady(taskmanagers);
  }
  return launcher;
}

}  // namespace

void RunJob(const Arguments& arguments) {
  plan::Descriptor descriptor = LoadDescriptor(arguments);
  LibraryStore libraries = ClientLibraries();
  descriptor.ImportLibraries(libraries);
  // The JobManager checks it too, but only here are the file's name and lines known.
  const proto::JobGraph graph = plan::Plan(descriptor, ClusterConfiguration(arguments), &libraries);
  // Another cluster's settings may differ from this client's.
  if (arguments.local) PrintWarnings(plan::DefeatedSettings(graph));

  Attachment attachment;
  for (const proto::OperatorNode& node : graph.operators()) {
    if (node.inputs().empty()) attachment.sources.push_back(node.id());
    attachment.prints |= node.type() == "print-sink";
  }
  // Without this client, such a job would have nowhere to run or to print.
  attachment.cancel_on_interrupt = arguments.local || attachment.prints;
  const auto local = arguments.local ? StartLocalCluster(arguments, graph) : nullptr;
  if (local) attachment.check_cluster = [&] { local->RequireAlive(); };

  RestClient rest(local ? local->cluster() : ClusterOf(arguments));
  std::vector<std::shared_ptr<const LibraryFile>> files;
  for (const proto::Library& library : graph.libraries()) {
    files.push_back(libraries.Find(library.sha256()));
  }
  attachment.job =
      rest.Submit(descriptor.Serialize(), files, attachment.prints && !arguments.detached);
  fmt::print("Job has been submitted with JobID {}\n", attachment.job);
  if (!arguments.detached) Follow(rest, attachment);
}

void CheckJob(const Arguments& arguments) {
  plan::Descriptor descriptor = LoadDescriptor(arguments);
  LibraryStore libraries = ClientLibraries();
  descriptor.ImportLibraries(libraries);
  const proto::JobGraph graph = plan::Plan(descriptor, ClusterConfiguration(arguments), &libraries);
  PrintWarnings(plan::DefeatedSettings(graph));
  fmt::print("{}", plan::Explain(graph, &libraries));
}

}  // namespace weir::client
