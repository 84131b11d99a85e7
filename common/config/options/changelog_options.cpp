#include "common/config/options/changelog_options.h"

#include "common/config/declaration.h"

namespace weir::config {
namespace {

using enum ValueType;

Section changelog{"The changelog"};

}  // namespace

Sections ChangelogSections() { return {&changelog}; }

const Option<bool> kChangelogEnabled = {changelog.Add(
    {.key = "state.changelog.enabled",
     .type = kBool,
     .default_value = "false",
     .old_keys = "state.backend.changelog.enabled",
     .description = "Log changes to keyed state as they happen, so that a checkpoint uploads only "
                    "the log's tail."})};
const Option<std::string> kChangelogStorage = {changelog.Add(
    {.key = "state.changelog.storage",
     .type = kChoice,
     .choices = "filesystem memory",
     .old_keys = "state.backend.changelog.storage",
     .description = "Keep the log in files, or in each checkpoint's metadata. By default the "
                    "first, if checkpoints go to a directory."})};
const Option<std::string> kChangelogBasePath = {
    changelog.Add({.key = "state.changelog.dstl.dfs.base-path",
                   .old_keys = "dstl.dfs.base-path",
                   .description = "The log's files go to `JOB_ID/dstl` below this. By default it "
                                  "is the checkpoint directory."})};
const Option<bool> kMaterializePeriodically = {changelog.Add(
    {.key = "state.changelog.periodic-materialize.enabled",
     .type = kBool,
     .default_value = "true",
     .old_keys = "state.backend.changelog.periodic-materialize.enabled",
     .description = "If false, the backend is materialised only when the log outgrows it."})};
const Option<Duration> kMaterializeInterval = {
    changelog.Add({.key = "state.changelog.periodic-materialize.interval",
                   .type = kDuration,
                   .default_value = "10 min",
                   .min = "1 ms",
                   .old_keys = "state.backend.changelog.periodic-materialize.interval",
                   .description = "How often the backend is stored and the log truncated."})};
const Option<std::int64_t> kMaterializeMaxFailures = {changelog.Add(
    {.key = "state.changelog.max-failures-allowed",
     .type = kInt,
     .default_value = "3",
     .min = "0",
     .old_keys = "state.backend.changelog.max-failures-allowed",
     .description = "How many materialisations may fail in a row before the job restarts."})};
const Option<std::int64_t> kChangelogPersistThreshold = {changelog.Add(
    {.key = "state.changelog.dstl.dfs.preemptive-persist-threshold",
     .type = kSize,
     .default_value = "5 mb",
     .min = "1 b",
     .max = "1 gb",
     .old_keys = "dstl.dfs.preemptive-persist-threshold",
     .description = "An operator's subtask uploads its changes whenever it has this many."})};
const Option<std::int64_t> kChangelogUploadThreads = {
    changelog.Add({.key = "state.changelog.dstl.dfs.upload.num-threads",
                   .type = kInt,
                   .default_value = "5",
                   .min = "1",
                   .max = "256",
                   .old_keys = "dstl.dfs.upload.num-threads",
                   .description = "How many of the log's files a task uploads at once."})};
const Option<std::int64_t> kChangelogUploadBuffer = {
    changelog.Add({.key = "state.changelog.dstl.dfs.upload.buffer-size",
                   .type = kSize,
                   .default_value = "1 mb",
                   .min = "1 b",
                   .max = "1 gb",
                   .old_keys = "dstl.dfs.upload.buffer-size",
                   .description = "How much of a log file is gathered for one write."})};
const Option<std::int64_t> kChangelogMaxInFlight = {changelog.Add(
    {.key = "state.changelog.dstl.dfs.upload.max-in-flight",
     .type = kSize,
     .default_value = "100 mb",
     .min = "1 b",
     .old_keys = "dstl.dfs.upload.max-in-flight",
     .description = "An operator's subtask waits while this much of its log is being uploaded."})};
const Option<std::string> kChangelogRetryPolicy = {
    changelog.Add({.key = "state.changelog.dstl.dfs.upload.retry-policy",
                   .type = kChoice,
                   .default_value = "fixed",
                   .choices = "none fixed",
                   .old_keys = "dstl.dfs.upload.retry-policy",
                   .description = "With `none` an upload has one attempt."})};
const Option<std::int64_t> kChangelogMaxAttempts = {changelog.Add(
    {.key = "state.changelog.dstl.dfs.upload.max-attempts",
     .type = kInt,
     .default_value = "3",
     .min = "1",
     .old_keys = "dstl.dfs.upload.max-attempts",
     .description = "How often an upload is tried before the checkpoint that needs it fails."})};
const Option<Duration> kChangelogNextAttemptDelay = {
    changelog.Add({.key = "state.changelog.dstl.dfs.upload.next-attempt-delay",
                   .type = kDuration,
                   .default_value = "500 ms",
                   .max = "1 h",
                   .old_keys = "dstl.dfs.upload.next-attempt-delay",
                   .description = "The pause after a failed attempt."})};

}  // namespace weir::config
