#include "jobmanager/job/attempt.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/job_graph.h"
#include "state/snapshot/assignment.h"

namespace weir::jobmanager {

std::size_t SlotsNeeded(const proto::JobGraph& graph) { return WholeJob(graph).end_subtask; }

Attempt::Attempt(const Environment& environment, proto::JobGraph graph, bool in_regions,
                 std::uint32_t number)
    : environment_(environment), graph_(std::move(graph)), number_(number) {
  for (const auto& vertex : graph_.vertices()) {
    const auto index = static_cast<std::uint32_t>(first_task_.size());
    first_task_.push_back(tasks_.size());
    for (std::uint32_t subtask = 0; subtask < vertex.parallelism(); ++subtask) {
      tasks_.push_back({.vertex = index, .subtask = subtask});
    }
  }
  for (RegionShape& shape : in_regions ? FindRegions(graph_) : std::vector{WholeJob(graph_)}) {
    regions_.push_back({.shape = std::move(shape)});
    Schedule(regions_.size() - 1);
  }
}

std::vector<Task*> Attempt::TasksIn(const Region& region) {
  std::vector<Task*> tasks;
  for (const std::uint32_t vertex : region.shape.vertices) {
    const std::size_t end = std::min<std::size_t>(region.shape.end_subtask, TasksOf(vertex).size());
    for (std::size_t subtask = region.shape.first_subtask; subtask < end; ++subtask) {
      tasks.push_back(&tasks_[first_task_[vertex] + subtask]);
    }
  }
  return tasks;
}

void Attempt::Schedule(std::size_t index) {
  Region& region = regions_[index];
  region_by_id_.erase(region.id);
  region = {.shape = region.shape, .id = AttemptId{environment_.ids.Next()}, .number = number_};
  region_by_id_[region.id] = index;
  for (Task* task : TasksIn(region)) {
    *task = {.vertex = task->vertex, .subtask = task->subtask, .region = index};
  }
}

std::vector<std::string> Attempt::Reschedule(std::uint32_t number) {
  number_ = number;
  deployed_at_ = started_at_ = -1;
  slowest_watermark_ = kMinTimestamp;  // So that the new tasks hear of it.
  std::vector<std::string> held;
  for (const Task& task : tasks_) {
    if (IsCancelled(task)) held.insert(held.end(), task.held_files.begin(), task.held_files.end());
  }
  for (std::size_t index = 0; index < regions_.size(); ++index) {
    if (regions_[index].phase == Region::Phase::kCancelled) Schedule(index);
  }
  return held;
}

std::size_t Attempt::MissingSlots() const {
  if (slots_.empty()) return SlotsNeeded(graph_);
  return std::ranges::count_if(slots_, [&](const Slot& s) { return !streams_.contains(s.stream); });
}

void Attempt::Deploy(std::vector<Slot> slots, const proto::Deploy& deploy,
                     const state::StoredSnapshot* restored) {
  if (slots_.empty()) {
    slots_ = std::move(slots);
  } else {
    auto next = slots.begin();
    for (Slot& slot : slots_) {
      if (!streams_.contains(slot.stream)) slot = std::move(*next++);
    }
  }
  for (const Slot& slot : slots_) streams_.insert(slot.stream);
  deployed_at_ = environment_.clock.WallTime();
  for (Region& region : regions_) {
    if (region.phase == Region::Phase::kScheduled) Deploy(region, deploy, restored);
  }
}

void Attempt::Deploy(Region& region, proto::Deploy deploy, const state::StoredSnapshot* restored) {
  region.phase = Region::Phase::kDeployed;
  region.number = number_;
  region.deployed_at = deployed_at_;
  deploy.set_attempt(number_);
  *deploy.mutable_graph() = graph_;
  deploy.mutable_vertices()->Add(region.shape.vertices.begin(), region.shape.vertices.end());
  for (std::uint32_t index = 0; index < slots_.size(); ++index) {
    proto::Slot& address = *deploy.add_slots();
    if (index < region.shape.first_subtask || index >= region.shape.end_subtask) continue;
    address = slots_[index].address;
    region.streams.insert(slots_[index].stream);
  }
  const std::vector<Task*> tasks = TasksIn(region);
  for (const StreamId stream : region.streams) {
    proto::ToTaskManager message;
    message.set_attempt_id(Number(region.id));
    *message.mutable_deploy() = deploy;
    for (Task* task : tasks) {
      if (slots_[task->subtask].stream != stream) continue;
      task->phase = Task::Phase::kDeploying;
      task->latest.at = task->previous.at = environment_.clock.Now();
      task->latest.report.set_watermark(kMinTimestamp);
      if (restored == nullptr) continue;
      *message.mutable_deploy()->add_restores() =
          state::AssignState(*restored, graph_, task->vertex, task->subtask);
    }
    environment_.streams.Send(stream, std::move(message));
  }
}

void Attempt::Start() {
  started_at_ = environment_.clock.WallTime();
  for (Task& task : tasks_) task.phase = std::max(task.phase, Task::Phase::kRunning);
  proto::ToTaskManager message;
  message.mutable_start();
  for (Region& region : regions_) {
    if (region.phase != Region::Phase::kDeployed) continue;
    region.phase = Region::Phase::kStarted;
    region.started_at = started_at_;
    Send(region, message);
  }
}

void Attempt::Drain() {
  if (std::exchange(drained_, true)) return;
  proto::ToTaskManager message;
  message.mutable_drain();
  Broadcast(std::move(message));
}

void Attempt::Cancel() {
  for (Region& region : regions_) Cancel(region);
}

void Attempt::Cancel(Region& region) {
  if (std::exchange(region.phase, Region::Phase::kCancelled) == Region::Phase::kCancelled) return;
  for (Task* task : TasksIn(region)) {
    if (task->phase == Task::Phase::kScheduled) Stop(*task, Task::Phase::kClosed);
  }
  proto::ToTaskManager message;
  message.mutable_cancel();
  Send(region, message);
}

void Attempt::Broadcast(proto::ToTaskManager message) {
  for (const Region& region : regions_) {
    if (region.phase != Region::Phase::kCancelled) Send(region, message);
  }
}

void Attempt::Send(const Region& region, proto::ToTaskManager& message) {
  message.set_attempt_id(Number(region.id));
  for (const StreamId stream : region.streams) environment_.streams.Send(stream, message);
}

void Attempt::GrantPrintCredit(const proto::TaskId& task, std::uint64_t size_bytes) {
  const auto found = region_by_id_.find(AttemptId{task.attempt_id()});
  if (found == region_by_id_.end() || regions_[found->second].phase == Region::Phase::kCancelled) {
    return;
  }
  proto::ToTaskManager message;
  message.set_attempt_id(task.attempt_id());
  message.mutable_print_credit()->set_vertex(task.vertex());
  message.mutable_print_credit()->set_subtask(task.subtask());
  message.mutable_print_credit()->set_bytes(size_bytes);
  environment_.streams.Send(slots_[task.subtask()].stream, std::move(message));
}

Task* Attempt::Find(const proto::TaskId& id, StreamId sender) {
  if (slots_.empty() || id.vertex() >= first_task_.size() ||
      id.subtask() >= TasksOf(id.vertex()).size() || slots_[id.subtask()].stream != sender) {
    return nullptr;
  }
  Task& task = tasks_[first_task_[id.vertex()] + id.subtask()];
  return task.stopped() || Number(RegionOf(task).id) != id.attempt_id() ? nullptr : &task;
}

void Attempt::OnStatus(Task& task, const proto::TaskStatus& status) {
  if (status.has_report()) OnReport(task, status.report());
  switch (status.phase()) {
    case proto::TaskStatus::READY:
      task.phase = std::max(task.phase, Task::Phase::kReady);
      break;
    case proto::TaskStatus::ENDED:
      task.phase = Task::Phase::kEnded;
      break;
    case proto::TaskStatus::CLOSED:
      Stop(task, IsCancelled(task) ? Task::Phase::kClosed : Task::Phase::kFailed);
      break;
    default:
      Stop(task, Task::Phase::kFailed);
  }
}

void Attempt::OnReport(Task& task, const proto::TaskReport& report) {
  task.previous = std::exchange(task.latest, {report, environment_.clock.Now()});
}

void Attempt::OnSourceWatermark(Task& task, Timestamp watermark) {
  task.source_watermark = watermark;
  Timestamp slowest = kMaxTimestamp;
  for (const Task& each : tasks_) {
    slowest = std::min(slowest, each.source_watermark.value_or(kMaxTimestamp));
  }
  if (std::exchange(slowest_watermark_, slowest) == slowest) return;
  proto::ToTaskManager message;
  message.mutable_slowest_watermark()->set_watermark(slowest);
  Broadcast(std::move(message));
}

std::vector<const Task*> Attempt::OnStreamLost(StreamId stream) {
  std::vector<const Task*> lost;
  if (streams_.erase(stream) == 0) return lost;
  for (Region& region : regions_) {
    if (region.streams.erase(stream) == 0) continue;
    for (Task* task : TasksIn(region)) {
      if (slots_[task->subtask].stream != stream || task->stopped()) continue;
      Stop(*task, Task::Phase::kFailed);
      lost.push_back(task);
    }
  }
  return lost;
}

void Attempt::Stop(Task& task, Task::Phase phase) {
  task.phase = phase;
  task.stopped_at = environment_.clock.WallTime();
}

bool Attempt::AllReached(Task::Phase phase) const {
  return std::ranges::all_of(tasks_, [&](const Task& task) { return task.phase >= phase; });
}

bool Attempt::AllCommitted(CheckpointId checkpoint) const {
  return std::ranges::all_of(tasks_,
                             [&](const Task& task) { return task.committed >= checkpoint; });
}

bool Attempt::AllCancelled() const {
  return std::ranges::count(regions_, Region::Phase::kCancelled, &Region::phase) ==
         std::ssize(regions_);
}

bool Attempt::AnyCancelled() const {
  return std::ranges::count(regions_, Region::Phase::kCancelled, &Region::phase) > 0;
}

bool Attempt::IsCancelled(const Task& task) const {
  return RegionOf(task).phase == Region::Phase::kCancelled;
}

bool Attempt::CancelledHaveStopped() const {
  return std::ranges::all_of(tasks_, [&](const Task& t) { return t.stopped() || !IsCancelled(t); });
}

std::map<std::string, std::uint64_t> Attempt::Accumulators() const {
  std::map<std::string, std::uint64_t> sums;
  for (const Task& task : tasks_) {
    for (const auto& [name, value] : task.latest.report.accumulators()) sums[name] += value;
  }
  return sums;
}

void Attempt::RecallAccumulators(const google::protobuf::Map<std::string, std::uint64_t>& sums) {
  *tasks_.front().latest.report.mutable_accumulators() = sums;
}

std::string Attempt::NameOf(const Task& task) const {
  return TaskName(graph_.vertices(static_cast<int>(task.vertex)), task.subtask);
}

const proto::Slot* Attempt::SlotOf(const Task& task) const {
  return slots_.empty() ? nullptr : &slots_[task.subtask].address;
}

std::span<const Task> Attempt::TasksOf(std::uint32_t vertex) const {
  return std::span(tasks_).subspan(first_task_[vertex],
                                   graph_.vertices(static_cast<int>(vertex)).parallelism());
}

}  // namespace weir::jobmanager
