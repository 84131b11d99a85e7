#include <algorithm>

#include "../targets.h"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  const std::string text = weir::fuzz::MutateSnapshot({data, size}, seed, [](std::string& bytes) {
    const std::size_t old_size = bytes.size();
    bytes.resize(old_size + 32);
    bytes.resize(LLVMFuzzerMutate(bytes.data(), old_size, bytes.size()));
  });
  return text.size() > max_size ? size : text.copy(data, max_size);
}
