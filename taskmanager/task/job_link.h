#pragma once

#include <string>

#include "taskmanager/task/environment.h"

namespace weir::taskmanager {

/// What a task's operators exchange with the rest of the job through the JobManager: printed lines
/// and the watermarks of sources that limit drift. Threading: the task's thread.
class JobLink {
 public:
  explicit JobLink(const TaskEnvironment& environment)
      : environment_(environment), attached_(environment.deployment->message.print_to_client()) {}

  void Print(std::string lines);
  /// False while the client is too far behind; no slice starts then.
  bool HasRoom() const;
  void OnPrintCredit(std::uint64_t bytes) { unread_bytes_ -= std::min(bytes, unread_bytes_); }
  void OnDetach() { attached_ = false; }

  Timestamp ExchangeSlowest(Timestamp own);
  void OnSlowest(Timestamp watermark) { slowest_ = watermark; }
  /// Sends the task's own watermark if it is due, and returns when to call again.
  Instant ReportWatermark(Instant now);

 private:
  const TaskEnvironment& environment_;
  bool attached_;
  std::uint64_t unread_bytes_ = 0;

  std::optional<Timestamp> own_;
  std::optional<Timestamp> reported_;
  Instant next_report_;
  Timestamp slowest_ = kMinTimestamp;
};

}  // namespace weir::taskmanager
