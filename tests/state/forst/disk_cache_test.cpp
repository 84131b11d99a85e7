#include "state/forst/disk_cache.h"

#include <catch2/catch.hpp>
#include <random>

#include "state/rocksdb/remote_tables.h"
#include "tests/support/temporary_directory.h"

namespace weir::state {
namespace {

TEST_CASE("a full cache takes in a working set that fits, and ignores scattered reads") {
  constexpr std::size_t kSlots = 24;
  const testing::TemporaryDirectory directory;
  DiskCache cache(directory.path(),
                  {.most_bytes = kSlots * kNativeBlockBytes, .misses_before_promotion = 6});
  DiskCache::Blocks blocks(cache);
  blocks.Extend(5 * kSlots);
  std::mt19937_64 random(1);
  const auto misses_among = [&](std::size_t first, std::size_t count) {
    int misses = 0;
    for (int read = 0; read < 2000; ++read) {
      const std::size_t block = first + random() % count;
      char byte = static_cast<char>(block);
      if (blocks.Read(block, 0, {&byte, 1})) {
        REQUIRE(byte == static_cast<char>(block));
        continue;
      }
      ++misses;
      if (blocks.Miss(block)) blocks.Put(block, {&byte, 1}, DiskCache::Claim::kWanted);
    }
    return misses;
  };
  misses_among(0, 5 * kSlots);
  CHECK(cache.totals().used_bytes == kSlots * kNativeBlockBytes);
  CHECK(cache.totals().evictions < 10);
  misses_among(4 * kSlots, kSlots - 4);
  CHECK(misses_among(4 * kSlots, kSlots - 4) == 0);
}

}  // namespace
}  // namespace weir::state
