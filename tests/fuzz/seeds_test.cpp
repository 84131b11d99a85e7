#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "targets.h"

namespace weir::fuzz {

TEST_CASE("each fuzz target refuses the seeds called bad-*, and accepts the others") {
  const auto [name, body] = GENERATE(table<std::string, bool (*)(std::string_view)>({
      {"expression", Expression},
      {"formats", Formats},
      {"configuration", Configuration},
      {"frames", Frames},
      {"snapshot", Snapshot},
  }));
  int seeds = 0;
  for (const auto& seed :
       std::filesystem::directory_iterator(WEIR_SOURCE_DIR "/tests/fuzz/seeds/" + name)) {
    CAPTURE(seed.path());
    std::ostringstream content;
    content << std::ifstream(seed.path(), std::ios::binary).rdbuf();
    CHECK(body(content.str()) == !seed.path().filename().string().starts_with("bad-"));
    ++seeds;
  }
  CHECK(seeds > 0);
}

}  // namespace weir::fuzz
