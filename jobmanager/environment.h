#pragma once

#include <cstdint>

#include "api/file_system.h"
#include "api/time.h"
#include "common/config/configuration.h"
#include "common/executor.h"
#include "common/ha/term.h"
#include "common/ids.h"
#include "proto/control.pb.h"

namespace weir {
class LibraryStore;
}

namespace weir::jobmanager {

/// One connection of one TaskManager. Never reused.
enum class StreamId : std::uint64_t {};

/// The JobManager's end of the control streams. Calls neither block nor call back, and do nothing
/// for a stream that has ended.
class Streams {
 public:
  virtual ~Streams() = default;
  virtual void Send(StreamId stream, proto::ToTaskManager message) = 0;
  /// Messages that have not left yet may be lost.
  virtual void Close(StreamId stream) = 0;
};

/// What a JobManager has that was elected, and will have a successor.
struct HighAvailability {
  ha::Term& term;
  /// Holds the files that the term's entries name.
  std::string directory;
  /// The cluster's.
  const config::Configuration& configuration;
};

/// All that the JobManager knows of the outside. Each part outlives it and the work that it posts.
struct Environment {
  Clock& clock;
  /// The only thread that touches the JobManager.
  Executor& loop;
  /// For the file work that a checkpoint or a submission waits for. It and the next may run any
  /// number of pieces at once; an Offloader keeps its own in order.
  Executor& io;
  /// For deletion, so that it delays no checkpoint. May be `io` itself.
  Executor& cleaner;
  FileSystem& files;
  IdGenerator& ids;
  Streams& streams;
  /// Null in a simulation.
  LibraryStore* libraries = nullptr;
  /// Null if the jobs end with this JobManager.
  const HighAvailability* ha = nullptr;

  /// Comes before every deletion. Blocks, and throws Error unless this JobManager still leads.
  void ConfirmLeadership() const {
    if (ha != nullptr) ha->term.Confirm();
  }
};

}  // namespace weir::jobmanager
