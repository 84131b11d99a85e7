#include "jobmanager/metrics.h"

namespace weir::jobmanager {
namespace {

using Status = Job::Status;
using Totals = CheckpointRecord::Totals;
using Figures = CheckpointStatistics::Figures;
using M = const JobManager&;
using J = const JobAt&;

const Figures& FiguresOf(J j) { return j.job.statistics().figures(); }

auto TimeIn(Status status) {
  return [status](J j) {
    return j.job.status() == status ? j.now - j.job.status_times().at(status) : 0;
  };
}

Timestamp Uptime(J j) {
  const Timestamp started = j.job.attempt().started_at();
  return j.job.status() == Status::kRunning && started >= 0 ? j.now - started : 0;
}

auto Last(std::int64_t Totals::*total) {
  return [total](J j) {
    const auto& last = FiguresOf(j).latest_completed;
    return last ? last->Sum().*total : -1;
  };
}

const metrics::Table<JobManager>& ClusterTable() {
  static const metrics::Table<JobManager> kTable = {
      "Cluster",
      "flink_jobmanager_",
      {},
      {{"numRegisteredTaskManagers", "", "TaskManagers that are registered.",
        [](M m) { return m.slots().workers().size(); }},
       {"numRunningJobs", "", "Jobs that have not ended.",
        [](M m) { return std::ranges::count(m.jobs(), false, &Job::has_ended); }},
       {"taskSlotsTotal", "", "Slots of all TaskManagers.",
        [](M m) { return m.slots().total_slots(); }},
       {"taskSlotsAvailable", "", "Slots that no job holds.",
        [](M m) { return m.slots().free_slots(); }}}};
  return kTable;
}

const metrics::Table<PhaseHistograms>& VertexTable() {
  static const metrics::Table<PhaseHistograms> kTable = {
      "Checkpoint phases, with one observation for each subtask and snapshot",
      "weir_",
      {"job_id", "job_name", "task_id", "task_name"},
      {{"weir_checkpoint_start_delay_seconds",
        "s",
        "From the trigger to the first barrier.",
        {},
        &PhaseHistograms::start_delay},
       {"weir_checkpoint_alignment_seconds",
        "s",
        "From the first barrier to the last.",
        {},
        &PhaseHistograms::alignment},
       {"weir_checkpoint_sync_seconds",
        "s",
        "The synchronous part, in which no row moves.",
        {},
        &PhaseHistograms::sync},
       {"weir_checkpoint_async_seconds",
        "s",
        "The asynchronous part, which writes to storage.",
        {},
        &PhaseHistograms::async}}};
  return kTable;
}

}  // namespace

const metrics::Table<JobAt>& JobTable() {
  static const metrics::Table<JobAt> kTable = {
      "Job",
      "flink_jobmanager_job_",
      {"job_id", "job_name"},
      {{"numRestarts", "", "Restarts after a failure.", [](J j) { return j.job.restart_count(); }},
       {"numRescales", "", "Restarts for a rescale.", [](J j) { return j.job.rescale_count(); }},
       {"uptime", "ms", "How long all tasks have been running, or 0.", Uptime},
       {"allSubTasksRunningOrFinishedTime", "ms", "As uptime.", Uptime},
       {"downtime", "ms", "As restartingTime.", TimeIn(Status::kRestarting)},
       {"createdTime", "ms", "How long the job has waited for its first slots, or 0.",
        TimeIn(Status::kCreated)},
       {"deployingTime", "ms", "How long its tasks have been restoring and opening, or 0.",
        [](J j) {
          const bool deploying = j.job.phase() == Job::Phase::kDeploying;
          return deploying ? j.now - j.job.attempt().deployed_at() : 0;
        }},
       {"runningTime", "ms", "How long it has been RUNNING, or 0.", TimeIn(Status::kRunning)},
       {"restartingTime", "ms", "How long it has been RESTARTING, or 0.",
        TimeIn(Status::kRestarting)},
       {"cancellingTime", "ms", "How long it has been CANCELLING, or 0.",
        TimeIn(Status::kCancelling)},
       {"failingTime", "ms", "How long it has been FAILING, or 0.", TimeIn(Status::kFailing)},
       {"totalNumberOfCheckpoints", "", "Checkpoints and savepoints triggered.",
        [](J j) { return FiguresOf(j).triggered; }},
       {"numberOfInProgressCheckpoints", "", "Checkpoints and savepoints under way.",
        [](J j) { return FiguresOf(j).in_progress(); }},
       {"numberOfCompletedCheckpoints", "", "Checkpoints and savepoints completed.",
        [](J j) { return FiguresOf(j).completed; }},
       {"numberOfFailedCheckpoints", "", "Checkpoints and savepoints that failed or were aborted.",
        [](J j) { return FiguresOf(j).failed; }},
       {"lastCompletedCheckpointId", "", "The newest completed checkpoint, or -1.",
        [](J j) {
          const auto& last = FiguresOf(j).latest_completed;
          return last ? static_cast<double>(Number(last->id())) : -1;
        }},
       {"lastCheckpointCompletedTimestamp", "epoch ms", "Its last acknowledgement, or -1.",
        Last(&Totals::last_acknowledged_at)},
       {"lastCheckpointDuration", "ms", "From its trigger to its last acknowledgement, or -1.",
        Last(&Totals::duration_ms)},
       {"lastCheckpointSize", "bytes", "What it wrote, in-flight data included, or -1.",
        Last(&Totals::checkpointed_bytes)},
       {"lastCheckpointFullSize", "bytes", "What a restore from it reads, or -1.",
        Last(&Totals::state_bytes)},
       {"lastCheckpointProcessedData", "bytes", "What tasks consumed while they aligned it, or -1.",
        Last(&Totals::processed_bytes)},
       {"lastCheckpointPersistedData", "bytes", "Its in-flight data, or -1.",
        Last(&Totals::persisted_bytes)},
       {"lastCheckpointMetadataSize", "bytes",
        "The recovery point's metadata with its inline state, before framing, or -1.",
        [](J j) {
          const CompletedCheckpoint* latest = j.job.store().latest();
          return latest ? static_cast<double>(latest->snapshot->metadata.ByteSizeLong()) : -1;
        }},
       {"lastCheckpointRestoreTimestamp", "epoch ms", "When the job last restored, or -1.",
        [](J j) {
          const auto& restore = FiguresOf(j).latest_restore;
          return restore ? restore->at : -1;
        }},
       {"weir_checkpoint_duration_seconds",
        "s",
        "From the trigger to the last acknowledgement, of each snapshot that completed.",
        {},
        [](J j) { return FiguresOf(j).durations; }}}};
  return kTable;
}

metrics::Scrape CollectMetrics(const JobManager& manager, Timestamp now) {
  metrics::Scrape scrape;
  scrape.Add(ClusterTable(), {}, manager);
  for (const auto& job : manager.jobs()) {
    if (job->has_ended()) continue;
    const proto::JobGraph& graph = job->attempt().graph();
    scrape.Add(JobTable(), {job->id(), graph.name()}, {*job, now});
    const auto& phases = job->statistics().figures().phases;
    for (const proto::Vertex& vertex : graph.vertices()) {
      // Empty histograms too, so that `rate` sees the first observation.
      const auto found = phases.find(vertex.id());
      scrape.Add(VertexTable(), {job->id(), graph.name(), vertex.id(), vertex.name()},
                 found == phases.end() ? PhaseHistograms() : found->second);
    }
  }
  return scrape;
}

std::string DescribeMetrics() {
  return Describe(ClusterTable()) + Describe(JobTable()) + Describe(VertexTable());
}

}  // namespace weir::jobmanager
