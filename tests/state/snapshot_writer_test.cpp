#include "state/storage/snapshot_writer.h"

#include <catch2/catch.hpp>

#include "common/fs/local_file_system.h"
#include "tests/support/temporary_directory.h"

namespace weir::testing {
namespace {

TEST_CASE("a task deletes the files that it wrote, unless it has handed them over") {
  const bool finished = GENERATE(false, true);
  const TemporaryDirectory directory;
  FileSystem& files = fs::LocalFileSystem();
  IdGenerator ids(0);
  const std::atomic<bool> aborted = false;
  {
    state::SnapshotWriter writer(files, ids, {CheckpointId{1}, directory.path(), 0, 1}, aborted);
    writer.BeginExtent(state::Scope::kExclusive);
    writer.Append("rows");
    writer.EndExtent();
    REQUIRE(files.List(directory.path()).size() == 1);
    if (finished) writer.Finish();
  }
  CHECK(files.List(directory.path()).size() == (finished ? 1 : 0));
}

}  // namespace
}  // namespace weir::testing
