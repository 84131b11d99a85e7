#pragma once

#include "state/operator_store.h"
#include "taskmanager/task/checkpoint/changelog.h"
#include "taskmanager/task/environment.h"
#include "taskmanager/task/job_link.h"
#include "taskmanager/task/task_metrics.h"

namespace weir::taskmanager {

/// One operator's restored state, and its view of the task.
class OperatorContext final : public Context {
 public:
  /// Restores, so it blocks and may throw.
  OperatorContext(const TaskEnvironment& environment, const proto::OperatorNode& node, JobLink& job,
                  TaskChangelog& changelog, OperatorMetrics& metrics);

  state::OperatorStore& store() { return store_; }

  const std::string& job_id() const override { return deploy().job_id(); }
  const std::string& operator_id() const override { return node_.id(); }
  std::uint32_t attempt() const override { return deploy().attempt(); }
  Subtask subtask() const override { return environment_.subtask(); }
  Clock& clock() override { return environment_.services.clock; }
  FileSystem& files() override { return environment_.services.files; }

  KeyedState& GetKeyedState(std::string_view name) override {
    return store_.keyed().GetKeyedState(name);
  }
  Timers& GetTimers(std::string_view name) override { return store_.keyed().GetTimers(name); }
  OperatorState TakeRestored(std::string_view name) override { return store_.TakeRestored(name); }
  bool is_restored() const override { return store_.is_restored(); }
  bool watermarks_reset() const override { return deploy().reset_watermarks(); }

  Timestamp watermark() const override { return store_.watermark().lowest(); }
  Timestamp WatermarkOf(Lane lane) const override { return store_.watermark().Of(lane); }
  Timestamp highest_watermark() const override { return store_.watermark().highest(); }
  Timestamp ExchangeSlowestWatermark(Timestamp own) override { return job_.ExchangeSlowest(own); }

  Counter& Accumulator(std::string_view name) override { return metrics_.accumulators.Get(name); }
  Counter& Metric(std::string_view name) override { return metrics_.metrics.Get(name); }
  void Print(std::string lines) override { job_.Print(std::move(lines)); }

 private:
  const proto::Deploy& deploy() const { return environment_.deployment->message; }
  void Restore();

  const TaskEnvironment& environment_;
  const proto::OperatorNode& node_;
  JobLink& job_;
  OperatorMetrics& metrics_;
  state::OperatorStore store_;
};

}  // namespace weir::taskmanager
