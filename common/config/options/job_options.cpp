#include "common/config/options/job_options.h"
#include "common/config/declaration.h"

namespace weir::config {
namespace {

using enum ValueType;

Section network{"In-flight data"};
Section jobs{"Jobs"};
Section restarts{"Restarts"};

}  // namespace

Sections JobSections() { return {&network, &jobs, &restarts}; }

// In-flight data.
const Option<std::int64_t> kSegmentSize = {network.Add(
    {.key = "taskmanager.memory.segment-size",
     .type = kSize,
     .default_value = "32 kb",
     .min = "1 kb",
     .max = "1 gb",
     .description = "The size of a buffer, the unit in which in-flight data is budgeted."})};
const Option<std::int64_t> kMinSegmentSize = {
    network.Add({.key = "taskmanager.memory.min-segment-size",
                 .type = kSize,
                 .default_value = "256 b",
                 .min = "1 b",
                 .max = "1 gb",
                 .description = "Debloating never shrinks a buffer below this."})};
const Option<std::int64_t> kStartingSegmentSize = {
    network.Add({.key = "taskmanager.memory.starting-segment-size",
                 .type = kSize,
                 .default_value = "1 kb",
                 .min = "1 b",
                 .max = "1 gb",
                 .description = "The buffer size that debloating starts from."})};
const Option<std::int64_t> kBuffersPerChannel = {
    network.Add({.key = "taskmanager.network.memory.buffers-per-channel",
                 .type = kInt,
                 .default_value = "2",
                 .min = "0",
                 .max = "65536",
                 .description = "Buffers that each incoming channel adds to a task's budget."})};
const Option<std::int64_t> kFloatingBuffersPerGate = {
    network.Add({.key = "taskmanager.network.memory.floating-buffers-per-gate",
                 .type = kInt,
                 .default_value = "8",
                 .min = "1",
                 .max = "65536",
                 .description = "Buffers that each input adds, whatever its number of channels."})};
const Option<bool> kDebloatEnabled = {
    network.Add({.key = "taskmanager.network.memory.buffer-debloat.enabled",
                 .type = kBool,
                 .default_value = "false",
                 .description = "Fit the in-flight data to the measured throughput."})};
const Option<Duration> kDebloatTarget = {
    network.Add({.key = "taskmanager.network.memory.buffer-debloat.target",
                 .type = kDuration,
                 .default_value = "1 s",
                 .min = "1 ms",
                 .description = "How long a task should need to consume its in-flight data."})};
const Option<Duration> kDebloatPeriod = {
    network.Add({.key = "taskmanager.network.memory.buffer-debloat.period",
                 .type = kDuration,
                 .default_value = "200 ms",
                 .min = "1 ms",
                 .description = "How often throughput is measured."})};
const Option<std::int64_t> kDebloatSamples = {
    network.Add({.key = "taskmanager.network.memory.buffer-debloat.samples",
                 .type = kInt,
                 .default_value = "20",
                 .min = "1",
                 .description = "How many measurements are averaged."})};
const Option<std::int64_t> kDebloatThresholdPercent = {
    network.Add({.key = "taskmanager.network.memory.buffer-debloat.threshold-percentages",
                 .type = kInt,
                 .default_value = "25",
                 .min = "0",
                 .max = "100",
                 .description = "A change smaller than this percentage is not applied."})};
const Option<Duration> kBufferTimeout = {
    network.Add({.key = "execution.buffer-timeout.interval",
                 .type = kDuration,
                 .default_value = "100 ms",
                 .old_keys = "execution.buffer-timeout",
                 .description = "The longest that a busy task holds back a partly filled frame."})};
const Option<bool> kBufferTimeoutEnabled = {
    network.Add({.key = "execution.buffer-timeout.enabled",
                 .type = kBool,
                 .default_value = "true",
                 .description = "If false, a busy task sends only full frames."})};

// Jobs.
const Option<std::int64_t> kDefaultParallelism = {
    jobs.Add({.key = "parallelism.default",
              .type = kInt,
              .default_value = "1",
              .min = "1",
              .max = "32768",
              .description = "Subtasks per operator, unless the job says otherwise."})};
const Option<std::int64_t> kMaxParallelism = {
    jobs.Add({.key = "pipeline.max-parallelism",
              .type = kInt,
              .default_value = "720",
              .min = "1",
              .max = "32768",
              .aliases = "-1=720",
              .description = "The number of key groups, which bounds the parallelism."})};
const Option<std::string> kPipelineName = {
    jobs.Add({.key = "pipeline.name", .description = "The job's name."})};
const Option<bool> kOperatorChaining = {
    jobs.Add({.key = "pipeline.operator-chaining.enabled",
              .type = kBool,
              .default_value = "true",
              .old_keys = "pipeline.operator-chaining",
              .description = "Run operators joined by a forward edge in one task."})};
const Option<Duration> kSlotRequestTimeout = {
    jobs.Add({.key = "slot.request.timeout",
              .type = kDuration,
              .default_value = "5 min",
              .description = "How long a job waits for slots before that counts as a failure."})};
const Option<std::int64_t> kCheckpointHistorySize = {
    jobs.Add({.key = "web.checkpoints.history",
              .type = kInt,
              .default_value = "10",
              .min = "0",
              .old_keys = "jobmanager.web.checkpoints.history",
              .description = "How many checkpoints of a job keep their statistics."})};
const Option<std::int64_t> kExceptionHistorySize = {
    jobs.Add({.key = "web.exception-history-size",
              .type = kInt,
              .default_value = "16",
              .min = "1",
              .description = "How many failures of a job are remembered."})};

// Restarts.
const Option<std::string> kRestartStrategy = {
    restarts.Add({.key = "restart-strategy.type",
                  .type = kChoice,
                  .choices = "none fixed-delay exponential-delay failure-rate",
                  .aliases = "off=none disable=none fixeddelay=fixed-delay "
                             "exponentialdelay=exponential-delay failurerate=failure-rate",
                  .old_keys = "restart-strategy",
                  .description = "What follows a failure. By default `exponential-delay` if there "
                                 "is a checkpoint interval, and else `none`."})};
const Option<std::int64_t> kFixedDelayAttempts = {
    restarts.Add({.key = "restart-strategy.fixed-delay.attempts",
                  .type = kInt,
                  .default_value = "1",
                  .min = "0",
                  .description = "Restarts before the job fails."})};
const Option<Duration> kFixedDelayDelay = {
    restarts.Add({.key = "restart-strategy.fixed-delay.delay",
                  .type = kDuration,
                  .default_value = "1 s",
                  .description = "The wait before each."})};
const Option<Duration> kExponentialInitialBackoff = {
    restarts.Add({.key = "restart-strategy.exponential-delay.initial-backoff",
                  .type = kDuration,
                  .default_value = "1 s",
                  .min = "1 ms",
                  .description = "The first wait."})};
const Option<Duration> kExponentialMaxBackoff = {
    restarts.Add({.key = "restart-strategy.exponential-delay.max-backoff",
                  .type = kDuration,
                  .default_value = "1 min",
                  .min = "1 ms",
                  .description = "The longest wait."})};
const Option<double> kExponentialMultiplier = {
    restarts.Add({.key = "restart-strategy.exponential-delay.backoff-multiplier",
                  .type = kDouble,
                  .default_value = "1.5",
                  .min = "1",
                  .description = "Each wait is this many times the last."})};
const Option<double> kExponentialJitter = {
    restarts.Add({.key = "restart-strategy.exponential-delay.jitter-factor",
                  .type = kDouble,
                  .default_value = "0.1",
                  .min = "0",
                  .max = "1",
                  .description = "The share by which a wait varies at random."})};
const Option<Duration> kExponentialResetThreshold = {restarts.Add(
    {.key = "restart-strategy.exponential-delay.reset-backoff-threshold",
     .type = kDuration,
     .default_value = "1 h",
     .min = "1 ms",
     .description = "After this long without a failure, the wait and the count start again."})};
const Option<std::int64_t> kExponentialAttempts = {
    restarts.Add({.key = "restart-strategy.exponential-delay.attempts-before-reset-backoff",
                  .type = kInt,
                  .default_value = "2147483647",
                  .min = "1",
                  .description = "Restarts in a row before the job fails."})};
const Option<std::int64_t> kFailureRateMaxFailures = {
    restarts.Add({.key = "restart-strategy.failure-rate.max-failures-per-interval",
                  .type = kInt,
                  .default_value = "1",
                  .min = "1",
                  .description = "One failure more than this within the interval fails the job."})};
const Option<Duration> kFailureRateInterval = {
    restarts.Add({.key = "restart-strategy.failure-rate.failure-rate-interval",
                  .type = kDuration,
                  .default_value = "1 min",
                  .min = "1 ms",
                  .description = "That interval."})};
const Option<Duration> kFailureRateDelay = {
    restarts.Add({.key = "restart-strategy.failure-rate.delay",
                  .type = kDuration,
                  .default_value = "1 s",
                  .description = "The wait before each restart."})};

}  // namespace weir::config
