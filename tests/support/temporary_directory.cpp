#include <cstdlib>
#include <filesystem>

#include "api/error.h"
#include "tests/support/temporary_directory.h"

namespace weir::testing {

TemporaryDirectory::TemporaryDirectory()
    : path_(std::filesystem::temp_directory_path() / "weir-test-XXXXXX") {
  WEIR_CHECK(mkdtemp(path_.data()) != nullptr);
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace weir::testing
