#include "jobmanager/slot_pool.h"

#include <algorithm>

namespace weir::jobmanager {

Worker* SlotPool::Find(StreamId stream) {
  const auto found = workers_.find(stream);
  return found == workers_.end() ? nullptr : &found->second;
}

std::optional<StreamId> SlotPool::StreamOf(const std::string& taskmanager_id) const {
  for (const auto& [stream, worker] : workers_) {
    if (worker.registration.taskmanager_id() == taskmanager_id) return stream;
  }
  return std::nullopt;
}

std::optional<std::vector<Slot>> SlotPool::Acquire(const std::string& owner, std::size_t count) {
  if (free_slots() < count) return std::nullopt;
  const auto load = [](const auto& entry) {
    return static_cast<double>(entry.second.owners.size()) / entry.second.registration.slots();
  };
  std::vector<Slot> slots(count);
  for (Slot& slot : slots) {
    auto& [stream, worker] = *std::ranges::min_element(workers_, {}, load);
    worker.owners.push_back(owner);
    slot.stream = stream;
    slot.address.set_taskmanager_id(worker.registration.taskmanager_id());
    slot.address.set_data_host(worker.registration.data_host());
    slot.address.set_data_port(worker.registration.data_port());
  }
  return slots;
}

void SlotPool::Release(const std::string& owner) {
  for (auto& [stream, worker] : workers_) std::erase(worker.owners, owner);
}

void SlotPool::Release(const std::string& owner, const std::vector<Slot>& slots) {
  for (const Slot& slot : slots) {
    Worker* worker = Find(slot.stream);
    if (worker != nullptr) worker->owners.erase(std::ranges::find(worker->owners, owner));
  }
}

std::size_t SlotPool::HeldBy(const std::string& owner) const {
  std::size_t held = 0;
  for (const auto& [stream, worker] : workers_) held += std::ranges::count(worker.owners, owner);
  return held;
}

std::size_t SlotPool::total_slots() const {
  std::size_t total = 0;
  for (const auto& [stream, worker] : workers_) total += worker.registration.slots();
  return total;
}

std::size_t SlotPool::free_slots() const {
  std::size_t free = 0;
  for (const auto& [stream, worker] : workers_) free += worker.free_slots();
  return free;
}

}  // namespace weir::jobmanager
