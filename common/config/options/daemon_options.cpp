#include "common/config/options/daemon_options.h"
#include "common/config/declaration.h"
#include "common/config/options/file_system_options.h"
#include "common/config/reporters.h"

namespace weir::config {
namespace {

using enum ValueType;
using enum Scope;

Section addresses{"Addresses"};
Section daemons{"Daemons"};
Section logs{"Logs"};
Section memory{"Memory"};

}  // namespace

Sections DaemonSections() {
  return {&addresses, &daemons, &logs, &ReporterSection(), &memory, &FileSystemSection()};
}

// Addresses.
const Option<std::string> kRestAddress = {
    addresses.Add({.key = "rest.address",
                   .default_value = "127.0.0.1",
                   .fallback_key = "jobmanager.rpc.address",
                   .scope = kDaemon,
                   .description = "Where clients find the JobManager's REST API."})};
const Option<std::int64_t> kRestPort = {
    addresses.Add({.key = "rest.port",
                   .type = kInt,
                   .default_value = "8081",
                   .min = "0",
                   .max = "65535",
                   .old_keys = "web.port",
                   .scope = kDaemon,
                   .description = "The port that clients use."})};
const Option<std::string> kRestBindAddress = {
    addresses.Add({.key = "rest.bind-address",
                   .default_value = "127.0.0.1",
                   .old_keys = "jobmanager.web.address web.address",
                   .scope = kDaemon,
                   .description = "The interface that REST listens on. Beyond loopback it needs "
                                  "[authentication](security.md)."})};
const Option<std::string> kRestBindPort = {
    addresses.Add({.key = "rest.bind-port",
                   .type = kPortRange,
                   .default_value = "8081",
                   .old_keys = "web.port jobmanager.web.port",
                   .fallback_key = "rest.port",
                   .scope = kDaemon,
                   .description = "REST listens on the first of these ports that is free."})};
const Option<std::string> kJobManagerAddress = {
    addresses.Add({.key = "jobmanager.rpc.address",
                   .default_value = "127.0.0.1",
                   .scope = kDaemon,
                   .description = "Where TaskManagers find the JobManager."})};
const Option<std::int64_t> kJobManagerPort = {
    addresses.Add({.key = "jobmanager.rpc.port",
                   .type = kInt,
                   .default_value = "6123",
                   .min = "0",
                   .max = "65535",
                   .scope = kDaemon,
                   .description = "The port that TaskManagers use."})};
const Option<std::string> kJobManagerBindHost = {addresses.Add(
    {.key = "jobmanager.bind-host",
     .default_value = "127.0.0.1",
     .scope = kDaemon,
     .description = "The interface on which the JobManager listens for TaskManagers."})};
const Option<std::int64_t> kJobManagerBindPort = {
    addresses.Add({.key = "jobmanager.rpc.bind-port",
                   .type = kInt,
                   .default_value = "6123",
                   .min = "0",
                   .max = "65535",
                   .fallback_key = "jobmanager.rpc.port",
                   .scope = kDaemon,
                   .description = "The port on which it listens for them."})};
const Option<std::string> kTaskManagerHost = {
    addresses.Add({.key = "taskmanager.host",
                   .default_value = "127.0.0.1",
                   .scope = kDaemon,
                   .description = "Where other TaskManagers find this one. One that listens "
                                  "beyond loopback [finds its own](deployment.md#addresses)."})};
const Option<std::int64_t> kTaskManagerDataPort = {addresses.Add(
    {.key = "taskmanager.data.port",
     .type = kInt,
     .default_value = "0",
     .min = "0",
     .max = "65535",
     .scope = kDaemon,
     .description = "The port that they send rows to. With 0 it is whichever was bound."})};
const Option<std::string> kTaskManagerBindHost = {
    addresses.Add({.key = "taskmanager.bind-host",
                   .default_value = "127.0.0.1",
                   .scope = kDaemon,
                   .description = "The interface on which a TaskManager listens for rows."})};
const Option<std::string> kTaskManagerDataBindPort = {addresses.Add(
    {.key = "taskmanager.data.bind-port",
     .type = kPortRange,
     .default_value = "0",
     .fallback_key = "taskmanager.data.port",
     .scope = kDaemon,
     .description = "It listens on the first of these ports that is free; 0 is any port."})};

// Daemons.
const Option<std::string> kTaskManagerResourceId = {daemons.Add(
    {.key = "taskmanager.resource-id",
     .scope = kDaemon,
     .description = "A TaskManager's name in logs and REST. It makes one up if this is not set."})};
const Option<std::int64_t> kTaskSlots = {daemons.Add(
    {.key = "taskmanager.numberOfTaskSlots",
     .type = kInt,
     .default_value = "1",
     .min = "1",
     .max = "32768",
     .scope = kDaemon,
     .description = "Slots per TaskManager. A slot runs one subtask of each operator of a job."})};
const Option<std::string> kTmpDirs = {
    daemons.Add({.key = "io.tmp.dirs",
                 .default_value = "/tmp",
                 .old_keys = "taskmanager.tmp.dirs",
                 .scope = kDaemon,
                 .description = "Local directories for scratch files, separated by `,` or `:`."})};
const Option<Duration> kHeartbeatInterval = {
    daemons.Add({.key = "heartbeat.interval",
                 .type = kDuration,
                 .default_value = "10 s",
                 .min = "1 ms",
                 .scope = kDaemon,
                 .description = "How often daemons show each other that they are alive."})};
const Option<Duration> kHeartbeatTimeout = {
    daemons.Add({.key = "heartbeat.timeout",
                 .type = kDuration,
                 .default_value = "50 s",
                 .min = "1 ms",
                 .scope = kDaemon,
                 .description = "A daemon that is silent for this long counts as dead."})};
const Option<Duration> kTaskCancellationTimeout = {
    daemons.Add({.key = "task.cancellation.timeout",
                 .type = kDuration,
                 .default_value = "3 min",
                 .scope = kDaemon,
                 .description = "A TaskManager exits if a cancelled task has not stopped by then. "
                                "With 0 it waits for ever."})};
const Option<std::int64_t> kHealthPort = {daemons.Add(
    {.key = "health.port",
     .type = kInt,
     .default_value = "0",
     .min = "0",
     .max = "65535",
     .scope = kDaemon,
     .description =
         "The loopback port for [probes](deployment.md#probes). With 0 there is none."})};

// Logs.
const Option<std::string> kLogLevel = {
    logs.Add({.key = "log.level",
              .type = kChoice,
              .default_value = "INFO",
              .choices = "DEBUG INFO WARN ERROR",
              .aliases = "warning=WARN",
              .scope = kDaemon,
              .description = "The least severe messages that are logged."})};
const Option<std::string> kLogFormat = {
    logs.Add({.key = "log.format",
              .type = kChoice,
              .default_value = "text",
              .choices = "text json",
              .scope = kDaemon,
              .description = "Each event is a line of text, or a line with a JSON object."})};
const Option<std::string> kLogFile = {logs.Add(
    {.key = "log.file",
     .scope = kDaemon,
     .description = "A file that takes the place of standard error. Each daemon needs its own, and "
                    "`weir cluster start` gives it one."})};
const Option<std::int64_t> kLogMaxSize = {
    logs.Add({.key = "log.max-file-size",
              .type = kSize,
              .default_value = "100 mb",
              .min = "1 kb",
              .scope = kDaemon,
              .description = "At this size `NAME.log` becomes `NAME.1.log`, and so on."})};
const Option<std::int64_t> kLogMaxFiles = {
    logs.Add({.key = "log.max-files",
              .type = kInt,
              .default_value = "10",
              .min = "0",
              .max = "1000",
              .scope = kDaemon,
              .description = "How many of those older files are kept."})};

// Memory.
const Option<std::int64_t> kProcessMemory = {memory.Add(
    {.key = "taskmanager.memory.process.size",
     .type = kSize,
     .default_value = "1728 mb",
     .scope = kDaemon,
     .description = "A TaskManager's whole budget, from which the others are derived."})};
const Option<std::int64_t> kFlinkMemory = {
    memory.Add({.key = "taskmanager.memory.flink.size",
                .type = kSize,
                .old_keys = "taskmanager.heap.size",
                .scope = kDaemon,
                .description = "The budget that the fractions below apply to. By default, the "
                               "process size less what Flink would set aside for the JVM."})};
const Option<std::int64_t> kTaskHeapMemory = {memory.Add(
    {.key = "taskmanager.memory.task.heap.size",
     .type = kSize,
     .scope = kDaemon,
     .description =
         "The share left to operators and `hashmap` state. It only enters the derivation."})};
const Option<std::int64_t> kManagedMemory = {memory.Add(
    {.key = "taskmanager.memory.managed.size",
     .type = kSize,
     .old_keys = "taskmanager.memory.size",
     .scope = kDaemon,
     .description = "Memory for state backends that cache. It overrides the fraction."})};
const Option<double> kManagedFraction = {memory.Add({.key = "taskmanager.memory.managed.fraction",
                                                     .type = kDouble,
                                                     .default_value = "0.4",
                                                     .min = "0",
                                                     .max = "1",
                                                     .scope = kDaemon,
                                                     .description = "The same, as a share."})};
const Option<double> kNetworkFraction = {
    memory.Add({.key = "taskmanager.memory.network.fraction",
                .type = kDouble,
                .default_value = "0.1",
                .min = "0",
                .max = "1",
                .old_keys = "taskmanager.network.memory.fraction",
                .scope = kDaemon,
                .description = "The share for in-flight data."})};
const Option<std::int64_t> kNetworkMin = {
    memory.Add({.key = "taskmanager.memory.network.min",
                .type = kSize,
                .default_value = "64 mb",
                .old_keys = "taskmanager.network.memory.min",
                .scope = kDaemon,
                .description = "The least memory for in-flight data."})};
const Option<std::int64_t> kNetworkMax = {
    memory.Add({.key = "taskmanager.memory.network.max",
                .type = kSize,
                .min = "1 mb",
                .old_keys = "taskmanager.network.memory.max",
                .scope = kDaemon,
                .description = "The most memory for in-flight data."})};

}  // namespace weir::config
