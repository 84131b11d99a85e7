#include "common/config/options/checkpoint_options.h"
#include "common/config/declaration.h"

namespace weir::config {
namespace {

using enum ValueType;

Section checkpoints{"Checkpoints"};
Section recovery{"State and recovery"};

}  // namespace

Sections CheckpointSections() { return {&checkpoints, &recovery}; }

// Checkpoints.
const Option<Duration> kCheckpointInterval = {checkpoints.Add(
    {.key = "execution.checkpointing.interval",
     .type = kDuration,
     .min = "10 ms",
     .description = "How often a checkpoint starts. Without it there are no periodic ones."})};
const Option<Duration> kCheckpointMinPause = {checkpoints.Add(
    {.key = "execution.checkpointing.min-pause",
     .type = kDuration,
     .default_value = "0 ms",
     .description = "The least time from the end of one checkpoint to the start of the next."})};
const Option<Duration> kCheckpointTimeout = {
    checkpoints.Add({.key = "execution.checkpointing.timeout",
                     .type = kDuration,
                     .default_value = "10 min",
                     .min = "10 ms",
                     .description = "A checkpoint that takes longer is aborted."})};
const Option<std::string> kCheckpointMode = {checkpoints.Add(
    {.key = "execution.checkpointing.mode",
     .type = kChoice,
     .default_value = "EXACTLY_ONCE",
     .choices = "EXACTLY_ONCE AT_LEAST_ONCE",
     .description =
         "With `AT_LEAST_ONCE` no input waits for a barrier, and a restore may repeat rows."})};
const Option<std::int64_t> kMaxConcurrentCheckpoints = {
    checkpoints.Add({.key = "execution.checkpointing.max-concurrent-checkpoints",
                     .type = kInt,
                     .default_value = "1",
                     .min = "1",
                     .description = "How many may be in progress at once, aligned or not."})};
const Option<std::int64_t> kTolerableFailedCheckpoints = {
    checkpoints.Add({.key = "execution.checkpointing.tolerable-failed-checkpoints",
                     .type = kInt,
                     .default_value = "0",
                     .min = "0",
                     .description = "How many may fail in a row before the job restarts."})};
const Option<std::int64_t> kRetainedCheckpoints = {
    checkpoints.Add({.key = "execution.checkpointing.num-retained",
                     .type = kInt,
                     .default_value = "1",
                     .min = "1",
                     .old_keys = "state.checkpoints.num-retained",
                     .description = "How many complete ones are kept."})};
const Option<std::string> kCheckpointRetention = {checkpoints.Add(
    {.key = "execution.checkpointing.externalized-checkpoint-retention",
     .type = kChoice,
     .default_value = "NO_EXTERNALIZED_CHECKPOINTS",
     .choices = "NO_EXTERNALIZED_CHECKPOINTS DELETE_ON_CANCELLATION RETAIN_ON_CANCELLATION",
     .description =
         "Whether they outlive the job: never, if it fails, or if it fails or is cancelled."})};
const Option<std::string> kCheckpointDir = {checkpoints.Add(
    {.key = "execution.checkpointing.dir",
     .old_keys = "state.checkpoints.dir state.backend.fs.checkpointdir",
     .description = "Where checkpoints go. Every daemon must see the same directory."})};
const Option<std::string> kSavepointDir = {
    checkpoints.Add({.key = "execution.checkpointing.savepoint-dir",
                     .old_keys = "state.savepoints.dir savepoints.state.backend.fs.dir",
                     .description = "Where a savepoint goes if its request names no directory."})};
const Option<std::string> kCheckpointStorage = {
    checkpoints.Add({.key = "execution.checkpointing.storage",
                     .type = kChoice,
                     .choices = "filesystem jobmanager",
                     .old_keys = "state.checkpoint-storage",
                     .description = "Keep state in the checkpoint directory or in the JobManager's "
                                    "memory. By default the first, if a directory is set."})};
const Option<bool> kIncrementalCheckpoints = {checkpoints.Add(
    {.key = "execution.checkpointing.incremental",
     .type = kBool,
     .default_value = "false",
     .old_keys = "state.backend.incremental",
     .description = "Write only the state that changed since the last checkpoint."})};
const Option<std::int64_t> kInlineThreshold = {checkpoints.Add(
    {.key = "execution.checkpointing.data-inline-threshold",
     .type = kSize,
     .default_value = "20 kb",
     .max = "1 mb",
     .old_keys = "state.storage.fs.memory-threshold state.backend.fs.memory-threshold",
     .description = "Smaller state is stored inside `_metadata`."})};
const Option<std::int64_t> kWriteBufferSize = {checkpoints.Add(
    {.key = "execution.checkpointing.write-buffer-size",
     .type = kSize,
     .default_value = "4 kb",
     .min = "1 b",
     .max = "1 gb",
     .old_keys = "state.storage.fs.write-buffer-size state.backend.fs.write-buffer-size",
     .description = "The least that is gathered for one write to a checkpoint file."})};
const Option<bool> kUnalignedCheckpoints = {checkpoints.Add(
    {.key = "execution.checkpointing.unaligned.enabled",
     .type = kBool,
     .default_value = "false",
     .old_keys = "execution.checkpointing.unaligned",
     .description = "Store in-flight rows instead of waiting for them to be processed."})};
const Option<Duration> kAlignedCheckpointTimeout = {checkpoints.Add(
    {.key = "execution.checkpointing.aligned-checkpoint-timeout",
     .type = kDuration,
     .default_value = "0 ms",
     .old_keys = "execution.checkpointing.alignment-timeout",
     .description = "With unaligned checkpoints, start aligned and switch at this age."})};

// State and recovery.
const Option<std::string> kStateBackend = {recovery.Add(
    {.key = "state.backend.type",
     .type = kChoice,
     .default_value = "hashmap",
     .choices = "hashmap rocksdb forst",
     .or_library_name = true,
     .aliases =
         "filesystem=hashmap jobmanager=hashmap "
         "org.apache.flink.runtime.state.hashmap.HashMapStateBackendFactory=hashmap "
         "org.apache.flink.runtime.state.filesystem.FsStateBackendFactory=hashmap "
         "org.apache.flink.runtime.state.memory.MemoryStateBackendFactory=hashmap "
         "org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackendFactory=rocksdb "
         "org.apache.flink.contrib.streaming.state.EmbeddedRocksDBStateBackendFactory=rocksdb "
         "org.apache.flink.contrib.streaming.state.RocksDBStateBackendFactory=rocksdb "
         "org.apache.flink.state.forst.ForStStateBackendFactory=forst",
     .old_keys = "state.backend",
     .description =
         "Where working state lives. A name with a dot is a backend in one of the job's libraries. "
         "Flink's factory class names are understood, "
         "and `filesystem` and `jobmanager` mean `hashmap`."})};
const Option<std::string> kRecoveryPath = {
    recovery.Add({.key = "execution.state-recovery.path",
                  .old_keys = "execution.savepoint.path",
                  .description = "The savepoint or checkpoint to start from (`weir run -s`)."})};
const Option<bool> kIgnoreUnclaimedState = {recovery.Add(
    {.key = "execution.state-recovery.ignore-unclaimed-state",
     .type = kBool,
     .default_value = "false",
     .old_keys = "execution.savepoint.ignore-unclaimed-state",
     .description = "Drop state whose operator is gone, instead of refusing the job (`-n`)."})};
const Option<std::string> kClaimMode = {recovery.Add(
    {.key = "execution.state-recovery.claim-mode",
     .type = kChoice,
     .default_value = "NO_CLAIM",
     .choices = "NO_CLAIM CLAIM",
     .old_keys = "execution.savepoint-restore-mode",
     .description =
         "With `CLAIM` the job owns that snapshot, and deletes it once it is not needed."})};
const Option<std::int64_t> kRecoverWithoutChannelState = {
    recovery.Add({.key = "execution.state-recovery.without-channel-state.checkpoint-id",
                  .type = kLong,
                  .default_value = "-1",
                  .min = "-1",
                  .old_keys = "execution.checkpointing.recover-without-channel-state.checkpoint-"
                              "id recover-without-channel-state.checkpoint-id",
                  .description = "A last resort that loses rows: restore this one checkpoint "
                                 "without its in-flight data."})};
const Option<bool> kResetWatermarks = {
    recovery.Add({.key = "execution.state-recovery.reset-watermarks",
                  .type = kBool,
                  .default_value = "false",
                  .description = "Forget the snapshot's watermarks, for when a row with a wrong "
                                 "date has pushed them ahead."})};
const Option<bool> kRecoverFromLocal = {recovery.Add(
    {.key = "execution.state-recovery.from-local",
     .type = kBool,
     .default_value = "false",
     .old_keys = "state.backend.local-recovery",
     .description = "After a restart on the same TaskManager, reuse its local files."})};

}  // namespace weir::config
