// Flink's keys that no code here reads. A key that comes to life moves to the file of its feature.

#include "common/config/declaration.h"

namespace weir::config {
namespace {

using enum ValueType;
using enum Scope;
using enum Status;

Declaration Warns(std::string_view key, ValueType type, std::string_view old_keys = {}) {
  return {.key = key, .type = type, .old_keys = old_keys, .status = kWarns};
}

}  // namespace

// Of two patterns that match a key, the earlier counts.
std::span<const Section> UnsupportedSections() {
  static const Section kSections[] = {
      UnsupportedHighAvailability(),
      UnsupportedSecurity(),
      {"Other settings of file systems",
       {
           {.key = "s3.*encryption?algorithm", .scope = kDaemon, .status = kRefused},
           {.key = "fs.s3a.*encryption?algorithm", .scope = kDaemon, .status = kRefused},
           {.key = "s3.sse.enabled",
            .type = kBool,
            .default_value = "false",
            .old_keys = "presto.s3.sse.enabled",
            .scope = kDaemon,
            .status = kRefused},
           Warns("s3.*", kText),
           Warns("fs.s3a.*", kText),
           Warns("presto.s3.*", kText),
           {.key = "fs.default-scheme",
            .type = kText,
            .default_value = "file:///",
            .aliases = "file:/=file:/// file://=file:///",
            .status = kRefused},
       }},
      {"More metrics",
       {
           Warns("metrics.reporter.*.filter.*", kText),
           Dormant("metrics.reporter.*.interval", kDuration),
           Dormant("metrics.reporter.*", kText),
           Dormant("metrics.scope.*", kText),
           Warns("metrics.latency.*", kText),
           Warns("metrics.system-resource*", kText),
           Warns("metrics.job.status.enable", kText),
           Warns("taskmanager.network.detailed-metrics", kBool),
           Warns("state.latency-track.*", kText),
           Warns("state.backend.latency-track.*", kText),
           Warns("state.size-track.*", kText),
           Warns("traces.*", kText),
           Warns("events.*", kText),
       }},
      {"Other schedulers",
       {
           {.key = "execution.runtime-mode",
            .type = kChoice,
            .default_value = "STREAMING",
            .choices = "STREAMING BATCH AUTOMATIC",
            .status = kRefused},
           {.key = "jobmanager.scheduler",
            .type = kChoice,
            .default_value = "Default",
            .choices = "Default Adaptive AdaptiveBatch",
            .scope = kDaemon,
            .status = kRefused},
           {.key = "scheduler-mode",
            .type = kChoice,
            .choices = "REACTIVE",
            .scope = kDaemon,
            .status = kRefused},
           {.key = "pipeline.jobvertex-parallelism-overrides", .type = kText, .status = kRefused},
           Dormant("jobmanager.adaptive-scheduler.*", kText),
           Warns("cluster.evenly-spread-out-slots", kBool),
           Warns("taskmanager.load-balance.mode", kText),
       }},
      {"Others",
       {
           {.key = "execution.checkpointing.create-subdir",
            .type = kBool,
            .default_value = "true",
            .old_keys = "state.checkpoints.create-subdir",
            .status = kRefused},
           {.key = "execution.checkpointing.local-backup.enabled",
            .type = kBool,
            .default_value = "false",
            .old_keys = "state.backend.local-recovery",
            .status = kWarns},
           {.key = "execution.state-recovery.approximate-local-recovery",
            .type = kBool,
            .default_value = "false",
            .old_keys = "execution.checkpointing.approximate-local-recovery",
            .status = kRefused},
           {.key = "rest.path", .type = kText, .scope = kDaemon, .status = kRefused},
           {.key = "rest.url-prefix",
            .type = kText,
            .default_value = "/",
            .scope = kDaemon,
            .status = kRefused},
           Dormant("execution.checkpointing.local-backup.dirs", kText,
                   "taskmanager.state.local.root-dirs"),
           Warns("execution.checkpointing.snapshot-compression", kBool),
           Warns("execution.checkpointing.interval-during-backlog", kDuration),
           Warns("pipeline.auto-watermark-interval", kDuration),
           Warns("taskmanager.network.compression.codec", kText),
           Warns("taskmanager.heap.mb", kInt),
           Warns("taskmanager.registration.timeout", kDuration,
                 "taskmanager.maxRegistrationDuration"),
           Warns("jobmanager.archive.fs.dir", kText),
           Warns("jobstore.*", kText),
           Warns("process.*working-dir", kText),
       }},
  };
  return kSections;
}

std::span<const IgnoredGroup> IgnoredGroups() {
  static constexpr IgnoredGroup kGroups[] = {
      {"The JVM and its class loaders",
       "env.* classloader.* plugin.* jmx.* blob.* library-cache-manager.* user.artifacts.* "
       "jobmanager.memory.* jobmanager.heap.* taskmanager.memory.framework.* "
       "taskmanager.memory.jvm-* taskmanager.memory.task.off-heap.size "
       "taskmanager.memory.managed.consumer-weights taskmanager.jvm-exit-on-oom "
       "taskmanager.debug.memory.* taskmanager.system-out.* taskmanager.log.path "
       "cluster.intercept-user-system-exit cluster.thread-dump.* "
       "cluster.uncaught-exception-handling cluster.processes.* rest.flamegraph.* rest.profiling.* "
       "jobmanager.failure-enrichers shuffle-service-factory.class"},
      {"Java programs and their serialisers",
       "pipeline.auto-generate-uids pipeline.auto-type-registration pipeline.cached-files "
       "pipeline.cep.* pipeline.classpaths pipeline.closure-cleaner-level "
       "pipeline.default-kryo-serializers pipeline.force-* pipeline.generic-types "
       "pipeline.global-job-parameters* pipeline.jars pipeline.object-reuse "
       "pipeline.operator-chaining.chain-* pipeline.registered-* pipeline.serialization-config "
       "pipeline.time-characteristic pipeline.vertex-* pipeline.watermark-alignment.* "
       "execution.allow-client-job-configurations execution.attached execution.job-* "
       "execution.program-config.* execution.shutdown-on-* "
       "execution.submit-failed-job-on-application-error execution.target client.* collect-sink.* "
       "taskmanager.collect-sink.port sink.committer.retries source.reader.* minicluster.* "
       "local.number-*"},
      {"Pekko, Netty and Flink's thread pools",
       "akka.* pekko.* taskmanager.exit-on-fatal-akka-error taskmanager.rpc.* taskmanager.net.* "
       "taskmanager.network.netty.* taskmanager.network.bind-policy "
       "taskmanager.network.max-num-tcp-connections taskmanager.network.partition-request-timeout "
       "taskmanager.network.request-backoff.* taskmanager.network.retries "
       "taskmanager.network.tcp-connection.* cluster.io-pool.size jobmanager.*-pool.size "
       "rest.server.numThreads rest.server.thread-priority metrics.internal.* metrics.fetcher.*"},
      {"Resource managers, Hadoop and Kerberos",
       "yarn.* flink.yarn.* flink.hadoop.* kubernetes.* containerized.* resourcemanager.* "
       "slotmanager.* external-resource* cluster.fine-grained-* taskmanager.cpu.cores "
       "fs.allowed-fallback-filesystems fs.output.* fs.overwrite-files security.context.* "
       "security.delegation.* security.kerberos.* security.keytab security.module.* "
       "security.principal zookeeper.sasl.*"},
      {"Batch execution, SQL, PyFlink, queryable state and the history server",
       "table.* sql-client.* sql-gateway.* python.* compiler.* execution.batch* execution.sort* "
       "fine-grained.* job-event.* jobmanager.adaptive-batch-scheduler.* jobmanager.partition.* "
       "slow-task-detector.* taskmanager.network.*-shuffle.* taskmanager.runtime.* query.* "
       "queryable-state.* historyserver.*"},
      {"Flink's web front end and REST client",
       "web.backpressure.* web.cancel.enable web.history web.log.path web.refresh-interval "
       "web.rescale.enable web.submit.enable web.timeout web.tmpdir web.upload.dir "
       "jobmanager.web.* rest.async.* rest.await-leader-timeout rest.cache.* rest.client.* "
       "rest.connection-timeout rest.idleness-timeout rest.retry.*"},
      {"How Flink drives RocksDB",
       "state.backend.rocksdb.bloom-filter.block-based-mode "
       "state.backend.rocksdb.compaction.filter.* "
       "state.backend.rocksdb.incremental-restore-async-compact-after-rescale "
       "state.backend.rocksdb.log.* state.backend.rocksdb.manual-compaction.* "
       "state.backend.rocksdb.rescaling.* state.backend.rocksdb.restore-overlap-fraction-threshold "
       "state.backend.rocksdb.timer-service.cache-size "
       "state.backend.rocksdb.use-ingest-db-restore-mode state.backend.rocksdb.write-batch-size "
       "state.backend.rocksdb.writebuffer.number-to-merge"},
      {"How Flink drives ForSt",
       "state.backend.forst.bloom-filter.block-based-mode "
       "state.backend.forst.cache.lru.promote-limit state.backend.forst.compaction.filter.* "
       "state.backend.forst.executor.inline-* state.backend.forst.executor.write-io-parallelism "
       "state.backend.forst.log.* state.backend.forst.rescaling.* "
       "state.backend.forst.restore-overlap-fraction-threshold "
       "state.backend.forst.sync.enforce-local state.backend.forst.timer-service.cache-size "
       "state.backend.forst.use-ingest-db-restore-mode state.backend.forst.write-batch-size "
       "state.backend.forst.writebuffer.number-to-merge execution.async-state.active-buffer-*"},
      {"How Flink batches, times, compresses, caches and discards its changelog",
       "state.changelog.dstl.dfs.batch.* state.changelog.dstl.dfs.compression.enabled "
       "state.changelog.dstl.dfs.discard.num-threads state.changelog.dstl.dfs.download.* "
       "state.changelog.dstl.dfs.upload.timeout dstl.dfs.batch.* dstl.dfs.compression.enabled "
       "dstl.dfs.discard.num-threads dstl.dfs.download.* dstl.dfs.upload.timeout"},
      {"Mechanisms that Weir does not have, or that are always on",
       "cleanup-strategy* cluster.registration.* cluster.services.* "
       "execution.checkpointing.checkpoints-after-tasks-finish* execution.checkpointing.cleaner.* "
       "execution.checkpointing.file-merging.* execution.checkpointing.force "
       "execution.checkpointing.unaligned.forced "
       "execution.checkpointing.unaligned.interruptible-timers.enabled "
       "execution.checkpointing.unaligned.max-subtasks-per-channel-state-file "
       "heartbeat.rpc-failure-threshold job-manager.max-attempts-history-size "
       "jobmanager.execution.* jobmanager.resource-id jobmanager.retrieve-taskmanager-hostname "
       "jobmanager.task-deployment.* slot.idle.timeout slot.request.max-interval "
       "state.backend.async state.checkpoint.cleaner.* task.cancellation*interval "
       "task.cancellation.timers.timeout timerservice.* taskmanager.*-registration-pause "
       "taskmanager.registration.*-backoff taskmanager.slot.timeout "
       "taskmanager.network.numberOfBuffers taskmanager.network.memory.*request-timeout* "
       "taskmanager.network.memory.max-*buffers-* taskmanager.network.memory.read-buffer.*"},
  };
  return kGroups;
}

}  // namespace weir::config
