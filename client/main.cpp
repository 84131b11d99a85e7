#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "api/error.h"
#include "api/setting.h"
#include "client/commands/commands.h"
#include "common/ids.h"
#include "common/secrets.h"
#include "common/version.h"

namespace weir::client {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("weir {}", Version()));
    app_.require_subcommand(1);
    app_.footer("Exit status: 0 done; 1 the job or request failed; 2 bad usage, job or settings.");
    AddClusterCommands();
    AddDescriptorCommands();
    AddJobCommands();
    AddStateCommands();
    AddConfigCommands();
    AddCertificatesCommand();
    AddLeaderCommand();
    AddHealthCommand();
  }

  int Run(std::vector<std::string> words) {
    const CLI::App& command = CommandNamedBy(words);
    if (words.empty()) {
      fmt::print(stderr, "{}", app_.help());
      return kBadUsage;
    }
    if (words[0] == "help") words[0] = "--help";
    if (words[0] == "--complete") {  // For the shells.
      for (const std::string& word : WordsAfter(command)) fmt::print("{}\n", word);
      return 0;
    }
    try {
      app_.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      RequireKnownWords(command);
      app_.exit(error);
      return kBadUsage;
    }
    return 0;
  }

 private:
  using Command = void(const Arguments&);

  const CLI::App& CommandNamedBy(const std::vector<std::string>& words) const {
    const CLI::App* command = &app_;
    for (const std::string& word : words) {
      for (const CLI::App* next : command->get_subcommands({})) {
        if (next->get_name() == word) command = next;
      }
    }
    return *command;
  }

  /// The commands and options that may follow.
  static std::vector<std::string> WordsAfter(const CLI::App& command) {
    std::vector<std::string> words;
    for (const CLI::App* next : command.get_subcommands({})) words.push_back(next->get_name());
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_snames()) words.push_back("-" + name);
      for (const std::string& name : option->get_lnames()) words.push_back("--" + name);
    }
    return words;
  }

  /// CLI11 would blame what follows a misspelt word.
  void RequireKnownWords(const CLI::App& command) const {
    const std::vector<std::string> unknown = app_.remaining(/*recurse=*/true);
    if (unknown.empty()) return;
    const std::string word = unknown[0].substr(0, unknown[0].find('='));  // No secret's value.
    const bool is_option = word.starts_with('-');
    if (!is_option && command.get_subcommands({}).empty()) return;
    const std::string advice = DidYouMean(word, WordsAfter(command));
    throw UsageError(fmt::format("unknown {} '{}'.{}", is_option ? "option" : "command", word,
                                 advice.empty() ? " See --help." : advice));
  }

  CLI::App& Add(CLI::App& parent, const char* name, const char* summary, Command* command) {
    return *parent.add_subcommand(name, summary)->callback([this, command] { command(args_); });
  }

  void AddConf(CLI::App& command) {
    command.add_option("--conf", args_.conf, "The cluster's configuration")->type_name("FILE|DIR");
  }

  static void AddPairs(CLI::App& command, const char* flag, std::vector<std::string>& pairs,
                       const char* help) {
    command.add_option(flag, pairs, help)->type_name("KEY=VALUE")->allow_extra_args(false);
  }

  void AddCluster(CLI::App& command) {
    AddConf(command);
    command.add_option("-m,--jobmanager", args_.jobmanager, "In place of the configured address")
        ->type_name("HOST:PORT[,...]");
  }

  /// A command that talks to a JobManager, and has no job of its own to configure.
  CLI::App& AddRemote(const char* name, const char* summary, Command* run) {
    CLI::App& command = Add(app_, name, summary, run);
    AddCluster(command);
    AddPairs(command, "-D", args_.settings, "Override a setting of the client");
    return command;
  }

  CLI::App& AddForJob(const char* name, const char* summary, Command* run) {
    CLI::App& command = AddRemote(name, summary, run);
    const auto check = [](std::string& id) -> std::string {
      id = CLI::detail::to_lower(id);
      if (IsHexId(id)) return {};
      return fmt::format("'{}' is not 32 hex digits; see weir list", id);
    };
    command.add_option("JOB_ID", args_.job, "As weir list shows it")
        ->required()
        ->transform(CLI::Validator(check, ""));
    return command;
  }

  CLI::Option* AddParallelism(CLI::App& command) {
    return command
        .add_option("-p,--parallelism", args_.parallelism, "For operators that state none")
        ->check(CLI::Range(1, 32768));
  }

  void AddFormat(CLI::App& command) {
    command.add_option("--type", args_.format, "The savepoint's format; canonical by default")
        ->transform(CLI::IsMember({"CANONICAL", "NATIVE"}, CLI::ignore_case));
  }

  void AddDescriptor(CLI::App& command) {
    command.add_option("JOB.yaml", args_.file, "The job's descriptor")->required();
    AddParallelism(command);
    AddPairs(command, "-D", args_.job_settings, "Override a setting of the job");
    AddPairs(command, "--param", args_.parameters, "Give one of the descriptor's parameters");
  }

  void AddClusterCommands() {
    CLI::App& cluster = *app_.add_subcommand("cluster", "Manage a cluster on this machine");
    cluster.require_subcommand(1);
    CLI::App& start = Add(cluster, "start", "Start daemons in the background", StartCluster);
    AddConf(start);
    start.add_option("--taskmanagers", args_.taskmanagers, "How many; 1 by default")
        ->check(CLI::Range(0, 256));
    AddPairs(start, "-D", args_.settings, "Override a setting");
    // These two take --conf so that one set of options serves all three.
    AddConf(Add(cluster, "stop", "Stop them", StopCluster));
    CLI::App& status = Add(cluster, "status", "Show them, their logs and their slots", ShowCluster);
    AddConf(status);
    AddPairs(status, "-D", args_.settings, "A secret that start was given in this way");
    status.add_flag("--json", args_.json, "Print JSON");
  }

  void AddDescriptorCommands() {
    CLI::App& run = Add(app_, "run", "Submit a job and follow it to its end", RunJob);
    AddCluster(run);
    AddDescriptor(run);
    run.add_flag("-d,--detached", args_.detached, "Return once it is submitted");
    run.add_option("-s,--fromSavepoint", args_.snapshot, "Start from a savepoint or checkpoint")
        ->type_name("SNAPSHOT");
    run.add_flag("-n,--allowNonRestoredState", args_.allow_unclaimed_state,
                 "Drop the snapshot's state that no operator claims");
    run.add_option("--claimMode", args_.claim_mode, "With CLAIM the job owns the snapshot")
        ->transform(CLI::IsMember({"CLAIM", "NO_CLAIM"}, CLI::ignore_case));
    run.add_flag("--local", args_.local, "Run it on a private cluster, then stop that")
        ->excludes("-d", "-m");

    CLI::App& check = Add(app_, "check", "Validate a job; show its schemas and chains", CheckJob);
    AddConf(check);
    AddDescriptor(check);
  }

  void AddJobCommands() {
    CLI::App& list = AddRemote("list", "List jobs", ListJobs);
    list.add_flag("-a,--all", args_.all, "Ended ones too");
    CLI::Option* running = list.add_flag("-r,--running", args_.running, "Those that have started");
    CLI::Option* waiting = list.add_flag("-s,--scheduled", args_.scheduled, "Those that have not");
    list.add_flag("--json", args_.json, "Print JSON")->excludes(running, waiting);
    AddForJob("cancel", "End a job without a savepoint", CancelJob);

    CLI::App& stop = AddForJob("stop", "End a job with a savepoint", StopJob);
    stop.add_option("-p,--savepointPath", args_.directory, "In place of the configured directory")
        ->type_name("DIR");
    stop.add_flag("-d,--drain", args_.drain, "Close every window first, as at the end of input");
    AddFormat(stop);

    CLI::App& savepoint = AddForJob("savepoint", "Take a savepoint", TakeSavepoint);
    savepoint.add_option("DIR", args_.directory, "In place of the configured directory");
    AddFormat(savepoint);

    AddForJob("checkpoint", "Take a checkpoint now", TakeCheckpoint)
        .add_flag("--full", args_.full, "Even if the job's checkpoints are incremental");
    AddForJob("checkpoints", "Show recent checkpoints, and why any were slow", ShowCheckpoints)
        .add_flag("--json", args_.json, "Print JSON");
    AddParallelism(AddForJob("rescale", "Change a running job's parallelism", RescaleJob))
        ->required();
  }

  void AddStorageSettings(CLI::App& command) {
    AddConf(command);
    AddPairs(command, "-D", args_.settings, "A setting of S3 or HDFS, over the file's");
  }

  void AddSnapshot(CLI::App& command, const char* json_help) {
    AddStorageSettings(command);
    command
        .add_option("SNAPSHOT", args_.snapshot, "A savepoint, a checkpoint or a job's directory")
        ->required();
    command.add_option("--operator", args_.operator_id, "Only this operator")->type_name("ID");
    command.add_flag("--json", args_.json, json_help);
  }

  void AddStateCommands() {
    CLI::App& state = *app_.add_subcommand("state", "Look into snapshots, without a cluster");
    state.require_subcommand(1);
    AddSnapshot(Add(state, "inspect", "Show sizes by operator and state", InspectState),
                "Print JSON");
    AddSnapshot(Add(state, "verify", "Check every checksum", VerifyState), "Print JSON");
    AddSnapshot(Add(state, "dump", "Print keys and values", DumpState),
                "Print JSON lines, as always");
    CLI::App& gc = Add(state, "gc", "List the files that no checkpoint needs", CollectGarbage);
    AddStorageSettings(gc);
    gc.add_option("DIR", args_.directory, "A stopped job's checkpoint directory")->required();
    gc.add_flag("--delete", args_.delete_files, "Delete them. Never while the job runs");
  }

  void AddConfigCommands() {
    CLI::App& config = *app_.add_subcommand("config", "Work with configuration files");
    config.require_subcommand(1);
    CLI::App& check = Add(config, "check", "Show how a file is read", CheckConfig);
    check.add_option("FILE", args_.conf, "A file or its directory; by default the cluster's");
    check.add_flag("--json", args_.json, "Print JSON");
    Add(config, "reference", "Print every option, as Markdown", PrintConfigReference);
  }

  void AddCertificatesCommand() {
    CLI::App& command =
        Add(app_, "certificates", "Make a cluster's certificates and tokens", MakeCertificates);
    command.add_option("DIR", args_.directory, "Where to put them")->required();
    command
        .add_option("--host", args_.hosts, "A name or address of a JobManager, as clients know it")
        ->type_name("NAME")
        ->allow_extra_args(false);
    command.add_option("--days", args_.days, "How long they are valid; 730 by default")
        ->check(CLI::Range(1, 36500));
  }

  void AddLeaderCommand() {
    CLI::App& command = Add(app_, "leader", "Print the address of the leader's REST", ShowLeader);
    AddConf(command);
    AddPairs(command, "-D", args_.settings, "Override a setting");
  }

  void AddHealthCommand() {
    CLI::App& command = Add(app_, "health", "Probe a daemon on this machine", ProbeHealth);
    command.add_option("PROBE", args_.probe, "Whether it responds, or is also fit for work")
        ->required()
        ->check(CLI::IsMember({"live", "ready"}));
    AddConf(command);
    AddPairs(command, "-D", args_.settings, "Override a setting");
  }

  CLI::App app_{"Runs and manages Weir's jobs.", "weir"};
  Arguments args_;
};

}  // namespace
}  // namespace weir::client

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  // A script that reads a pipe sees the job's id while the job runs.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    return weir::client::CommandLine().Run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weir: %s\n", weir::HideUrlPasswords(error.what()).c_str());
    return dynamic_cast<const weir::UsageError*>(&error) ? weir::client::kBadUsage
                                                         : weir::client::kFailed;
  }
}
