#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "common/library/library_store.h"
#include "taskmanager/task/environment.h"

namespace weir::taskmanager {

/// Fetches the libraries that this process lacks over the control stream, a piece at a time, so
/// that heartbeats and checkpoints pass in between. Thread-safe.
class LibraryFetcher {
 public:
  LibraryFetcher(const config::Configuration& configuration, ControlLink& control);

  /// What the job's libraries offer. Blocks. Throws Error if the stream breaks, and UsageError if
  /// one cannot be loaded or libraries are switched off.
  Registry Load(const proto::JobGraph& graph);

  /// Sees every message. Returns true if it was a piece of a library, which nobody else needs.
  bool OnMessage(proto::ToTaskManager& message);
  void OnDisconnected();

 private:
  void Fetch(const proto::Library& library);
  std::string FetchPiece(const proto::Library& library, std::uint64_t offset);

  const config::Configuration& configuration_;
  ControlLink& control_;
  Duration timeout_;
  LibraryStore store_;
  std::mutex fetching_;  // Held through a whole fetch, so that each library comes once.

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable changed_;
  std::uint64_t streams_ = 0;
  std::uint64_t stream_ = 0;  // The number of the registered stream, or 0.
  std::optional<proto::LibraryPiece> piece_;
};

}  // namespace weir::taskmanager
