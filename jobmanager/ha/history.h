#pragma once

#include "jobmanager/checkpoint/statistics.h"
#include "proto/ha.pb.h"

/// A job's checkpoint statistics, as far as they outlive a JobManager.
namespace weir::jobmanager {

proto::CheckpointHistory DescribeHistory(const CheckpointStatistics& statistics,
                                         const proto::JobGraph& graph);

/// Into `statistics`, which are empty. A checkpoint that was in progress has completed if it is one
/// of the record's recovery points, and else has failed.
void RecallHistory(const proto::JobRecord& record, Timestamp now, CheckpointStatistics& statistics);

}  // namespace weir::jobmanager
