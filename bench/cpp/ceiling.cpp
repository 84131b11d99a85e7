// keyed-sum's arithmetic and hash-table updates on one thread, and nothing else.
// Usage: ceiling ROWS KEYS. Prints the rows per CPU-second and the checksum.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

namespace {

struct Slot {
  std::int64_t key = -1;
  std::int64_t total = 0;
};

std::uint64_t Checksum(std::int64_t rows, std::int64_t keys) {
  constexpr std::int64_t kBatch = 64;
  std::vector<Slot> table(std::bit_ceil(static_cast<std::size_t>(2 * keys)));
  const int shift = 64 - std::countr_zero(table.size());
  std::array<std::int64_t, kBatch> batch_keys{};
  std::array<std::size_t, kBatch> positions{};
  std::uint64_t checksum = 0;
  for (std::int64_t first = 0; first < rows; first += kBatch) {
    const std::int64_t size = std::min(kBatch, rows - first);
    for (std::int64_t i = 0; i < size; ++i) {
      batch_keys[i] = (first + i) * 2654435761 % keys;
      positions[i] = batch_keys[i] * 0x9e3779b97f4a7c15U >> shift;
      __builtin_prefetch(&table[positions[i]], /*for writing=*/1);
    }
    for (std::int64_t i = 0; i < size; ++i) {
      std::size_t at = positions[i];
      while (table[at].key != batch_keys[i] && table[at].key >= 0)
        at = (at + 1) & (table.size() - 1);
      table[at].key = batch_keys[i];
      checksum += batch_keys[i] + (table[at].total += (first + i) % 100);
    }
  }
  return checksum;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::int64_t rows = std::strtoll(argv[1], nullptr, 10);
  const std::uint64_t checksum = Checksum(rows, std::strtoll(argv[2], nullptr, 10));
  std::printf("%.0f %lu\n",
              static_cast<double>(rows) * CLOCKS_PER_SEC / static_cast<double>(std::clock()),
              checksum);
}
