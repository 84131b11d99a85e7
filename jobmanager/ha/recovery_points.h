#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jobmanager/checkpoint/store.h"
#include "proto/ha.pb.h"

/// A job's recovery points, as its record has them.
namespace weir::jobmanager {

/// With `restorable`, it has all that LoadRecoveryPoints needs.
proto::RecoveryPoint DescribePoint(const CompletedCheckpoint& checkpoint, bool restorable);
/// Its id and place, and what else the record has. Reads nothing.
CompletedCheckpoint RecallPoint(const proto::RecoveryPoint& point);

/// Reads the record's recovery points, oldest first, and voids the other checkpoints that earlier
/// leaders may have left in `job_directory`. Blocks. One that is missing or damaged is left out,
/// except that the latest throws PermanentError if `needs_latest`: an older one would repeat rows.
std::vector<CompletedCheckpoint> LoadRecoveryPoints(const Environment& environment,
                                                    const proto::JobRecord& record,
                                                    const std::string& job_directory,
                                                    bool needs_latest);

/// The claimed snapshot, if it is still there and is no longer a recovery point. Blocks.
std::optional<CompletedCheckpoint> LoadSupersededClaim(FileSystem& files,
                                                       const proto::JobRecord& record);

}  // namespace weir::jobmanager
