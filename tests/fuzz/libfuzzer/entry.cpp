#include "../targets.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  weir::fuzz::WEIR_FUZZ_TARGET({data, size});
  return 0;
}
