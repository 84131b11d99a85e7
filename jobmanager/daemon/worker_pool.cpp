#include "jobmanager/daemon/worker_pool.h"

#include "common/thread_executor.h"

namespace weir::jobmanager {

WorkerPool::~WorkerPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  if (retired_.joinable()) retired_.join();
}

void WorkerPool::PostAfter(Duration delay, std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  queue_.emplace(Instant::clock::now() + delay, std::move(work));
  if (!stopping_ && threads_.size() < std::min(busy_ + queue_.size(), kMaxThreads)) {
    const auto self = threads_.emplace(threads_.end());
    *self = std::thread([this, self] { Run(self); });
  }
  changed_.notify_one();
}

void WorkerPool::Run(std::list<std::thread>::iterator self) {
  NameThisThread(thread_name_);
  std::unique_lock lock(mutex_);
  while (true) {
    if (!queue_.empty() && queue_.begin()->first <= Instant::clock::now()) {
      auto next = queue_.extract(queue_.begin());
      ++busy_;
      lock.unlock();
      next.mapped()();
      next = {};
      lock.lock();
      --busy_;
    } else if (stopping_) {
      return;
    } else if (!queue_.empty()) {
      changed_.wait_until(lock, Instant(queue_.begin()->first));
    } else if (!changed_.wait_for(lock, kIdleLife,
                                  [this] { return stopping_ || !queue_.empty(); }) &&
               threads_.size() > 1) {
      if (retired_.joinable()) retired_.join();
      retired_ = std::move(*self);
      threads_.erase(self);
      return;
    }
  }
}

}  // namespace weir::jobmanager
