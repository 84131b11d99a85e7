#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jobmanager/environment.h"

namespace weir::jobmanager {

/// A registered TaskManager.
struct Worker {
  proto::Register registration;
  Timestamp last_heartbeat = 0;
  /// The owner of each slot that is in use.
  std::vector<std::string> owners;

  std::size_t free_slots() const { return registration.slots() - owners.size(); }
};

struct Slot {
  StreamId stream{};
  proto::Slot address;
};

/// The registered TaskManagers, and who holds their slots. Threading: the event loop.
class SlotPool {
 public:
  void Add(StreamId stream, Worker worker) { workers_.emplace(stream, std::move(worker)); }
  /// Its slots go with it, whoever holds them.
  void Remove(StreamId stream) { workers_.erase(stream); }
  Worker* Find(StreamId stream);
  std::optional<StreamId> StreamOf(const std::string& taskmanager_id) const;

  /// Takes all `count` slots, each from the least loaded TaskManager, or else none.
  std::optional<std::vector<Slot>> Acquire(const std::string& owner, std::size_t count);
  void Release(const std::string& owner);
  void Release(const std::string& owner, const std::vector<Slot>& slots);

  std::size_t HeldBy(const std::string& owner) const;
  std::size_t total_slots() const;
  std::size_t free_slots() const;
  const std::map<StreamId, Worker>& workers() const { return workers_; }

 private:
  std::map<StreamId, Worker> workers_;
};

}  // namespace weir::jobmanager
