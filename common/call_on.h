#pragma once

#include <future>
#include <memory>

#include "common/executor.h"

namespace weir {

/// Posts `work`, for another thread to wait for. The future gives what it returned or threw, or
/// throws std::future_error if the executor dropped it.
template <typename Work>
auto CallOn(Executor& executor, Work work) {
  auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
  auto result = task->get_future();
  executor.Post([task = std::move(task)] { (*task)(); });
  return result;
}

}  // namespace weir
