// Preloaded under ThreadSanitizer, which crashes in a thread that it did not see start. librdkafka
// starts its own through C11's calls, which glibc does not route through POSIX's.
#include <pthread.h>
#include <threads.h>

#include <cstdint>

int thrd_create(thrd_t* thread, thrd_start_t run, void* argument) {
  // The result comes back in the same register.
  const auto start = reinterpret_cast<void* (*)(void*)>(run);
  return pthread_create(thread, nullptr, start, argument) == 0 ? thrd_success : thrd_error;
}

int thrd_join(thrd_t thread, int* result) {
  void* returned = nullptr;
  if (pthread_join(thread, &returned) != 0) return thrd_error;
  if (result != nullptr) *result = static_cast<int>(reinterpret_cast<std::intptr_t>(returned));
  return thrd_success;
}

int thrd_detach(thrd_t thread) { return pthread_detach(thread) == 0 ? thrd_success : thrd_error; }
