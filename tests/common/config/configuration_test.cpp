#include <catch2/catch.hpp>
#include <fstream>
#include <sstream>

#include "api/error.h"
#include "common/config/declaration.h"
#include "common/config/keys.h"
#include "common/config/memory.h"
#include "common/config/options/checkpoint_options.h"
#include "common/config/options/daemon_options.h"
#include "common/config/options/job_options.h"
#include "common/config/options/rocksdb_options.h"
#include "common/config/values.h"

namespace weir::config {
namespace {

using Catch::Contains;
using Settings = std::vector<std::pair<std::string, std::string>>;

Configuration With(const Settings& settings) { return FromEntries(settings); }

TEST_CASE("every default is a value that its option accepts, in its one spelling") {
  Sections sections = OptionSections();
  for (const Section& section : UnsupportedSections()) sections.push_back(&section);
  for (const Section* section : sections) {
    for (const Declaration& option : section->options) {
      CAPTURE(option.key);
      CHECK(FindDeclarations(option.key) == std::vector{&option});
      if (option.default_value.empty()) continue;
      CHECK(Canonicalize(option, option.default_value) == option.default_value);
    }
  }
}

TEST_CASE("the reference page is current") {
  std::ostringstream page;
  page << std::ifstream(WEIR_SOURCE_DIR "/docs/configuration.md").rdbuf();
  INFO("Run: build/bin/weir config reference > docs/configuration.md");
  CHECK((page.str() == ReferencePage()));
}

TEST_CASE("values come back typed, whatever their spelling") {
  const Configuration configuration = With({
      {"state.backend", "org.apache.flink.contrib.streaming.state.RocksDBStateBackendFactory"},
      {"restart-strategy", "Off"},
      {"execution.checkpointing.unaligned", "True"},
      {"execution.checkpointing.mode", "at_least_once"},
      {"execution.checkpointing.interval", "PT1M"},
      {"state.storage.fs.memory-threshold", "1k"},
      {"taskmanager.numberOfTaskSlots", "010"},
      {"taskmanager.memory.managed.fraction", ".25f"},
      {"recover-without-channel-state.checkpoint-id", "7"},
      {"pipeline.max-parallelism", "-1"},
      {"state.backend.rocksdb.compression.per.level", "[no_compression, LZ4_COMPRESSION]"},
      {"my.operator.setting", "x"},
  });
  CHECK(configuration.Get(kStateBackend) == "rocksdb");
  CHECK(configuration.Find(kRestartStrategy) == "none");
  CHECK(configuration.Get(kUnalignedCheckpoints));
  CHECK(configuration.Get(kCheckpointMode) == "AT_LEAST_ONCE");
  CHECK(configuration.Find(kCheckpointInterval) == std::chrono::minutes(1));
  CHECK(configuration.Get(kInlineThreshold) == 1024);
  CHECK(configuration.Get(kTaskSlots) == 10);
  CHECK(configuration.Get(kManagedFraction) == 0.25);
  CHECK(configuration.Get(kRecoverWithoutChannelState) == 7);
  CHECK(configuration.Get(kMaxParallelism) == 720);
  CHECK(configuration.Get(kRocksDbCompressionPerLevel) == "NO_COMPRESSION;LZ4_COMPRESSION");
  CHECK(configuration.entries().at("my.operator.setting") == "x");
  CHECK_FALSE(configuration.Find(kCheckpointDir));
  CHECK(FromEntries(configuration.entries()).entries() == configuration.entries());
}

TEST_CASE("a bad value is refused under the key as it was written") {
  const Settings cases = {{"execution.checkpointing.unaligned", "yes"},
                          {"execution.checkpointing.interval", "9 ms"},
                          {"execution.checkpointing.mode", "exactly-once"},
                          {"taskmanager.numberOfTaskSlots", "4.0"},
                          {"state.checkpoints.num-retained", "2147483648"},
                          {"taskmanager.memory.managed.fraction", "0,4"},
                          {"taskmanager.memory.managed.fraction", "nan"},
                          {"state.backend", "memory"},
                          {"state.checkpoints.dir", ""},
                          {"metrics.reporter.prom.port", "9249-"}};
  for (const auto& [key, value] : cases) {
    CHECK_THROWS_WITH(Configuration().Set(key, value), Catch::StartsWith(key + ": "));
  }
}

TEST_CASE("a current key beats an old one, and both beat a fallback") {
  CHECK(With({{"rest.port", "1"}, {"web.port", "2"}}).Get(kRestPort) == 1);
  CHECK(With({{"rest.port", "1"}}).Get(kRestBindPort) == "1");
  CHECK(With({{"rest.port", "1"}, {"rest.bind-port", "2-3"}}).Get(kRestBindPort) == "2-3");
}

TEST_CASE("every daemon listens on loopback unless it is told to bind elsewhere") {
  const Configuration configuration =
      With({{"jobmanager.rpc.address", "jm.invalid"}, {"taskmanager.host", "tm.invalid"}});
  for (const auto* option : {&kRestBindAddress, &kJobManagerBindHost, &kTaskManagerBindHost}) {
    CHECK(configuration.Get(*option) == "127.0.0.1");
  }
}

TEST_CASE("keys are classified, and misspelt ones get a suggestion") {
  CHECK(Classify("state.backend") == KeyKind::kJob);
  CHECK(Classify("rest.port") == KeyKind::kDaemon);
  CHECK(Classify("table.exec.state.ttl") == KeyKind::kIgnored);
  CHECK(Classify("parallelism.defualt") == KeyKind::kUnknown);
  CHECK_THAT(WarningFor("parallelism.defualt"), Contains("'parallelism.default'"));
  CHECK_THAT(WarningFor("metrics.reporter.x.filter.includes"), Contains("not supported yet"));
  CHECK(WarningFor("rest.port").empty());
  CHECK_THAT(WarningForJob("rest.port"), Contains("no effect in a job"));
  CHECK(IsSecret("s3.secret-key"));
  CHECK(IsSecret("security.ssl.rest.keystore-PASSWORD"));
  CHECK_FALSE(IsSecret("rest.port"));
}

TEST_CASE("a missing feature is refused only when it is switched on") {
  CHECK_NOTHROW(RequireSupported(With({{"state.changelog.storage", "filesystem"},
                                       {"state.changelog.enabled", "false"},
                                       {"state.backend.rocksdb.thread.num", "4"},
                                       {"high-availability", "NONE"}})));
  const Configuration forst =
      With({{"state.backend", "forst"}, {"state.backend.forst.compaction.style", "fifo"}});
  CHECK_THROWS_WITH(RequireSupported(forst),
                    "state.backend.forst.compaction.style: 'FIFO' would delete old state");
  CHECK_NOTHROW(RequireSupportedByDaemon(forst));
  CHECK_THROWS_AS(RequireSupportedByDaemon(With({{"security.ssl.rest.enabled", "true"}})),
                  UsageError);
}

TEST_CASE("memory is divided as Flink divides it") {
  using Bytes = std::vector<std::int64_t>;
  const auto derive = [](Settings settings) {
    for (auto& [key, value] : settings) key.insert(0, "taskmanager.memory.");
    const TaskManagerMemory memory = DeriveMemory(With(settings));
    return Bytes{memory.process_bytes, memory.managed_bytes, memory.network_bytes};
  };
  CHECK(derive({}) == Bytes{1811939328, 536870920, 134217730});
  CHECK(derive({{"process.size", "1024m"}}) == Bytes{1073741824, 241591914, 67108864});
  CHECK(derive({{"process.size", "50g"}}) == Bytes{53687091200, 20937965880, 5234491470});
  CHECK(derive({{"flink.size", "1g"}, {"network.fraction", "0.25"}})[2] == 256 << 20);
  CHECK(derive({{"flink.size", "1g"}, {"managed.fraction", "0.25"}})[1] == 256 << 20);
  CHECK(derive({{"flink.size", "2048m"}}) == Bytes{2684354564, 858993472, 214748368});
  CHECK(derive({{"process.size", "4g"}, {"managed.size", "0"}, {"network.max", "128m"}}) ==
        Bytes{4294967296, 0, 134217728});
  CHECK(derive({{"process.size", "4g"}, {"task.heap.size", "1g"}}) ==
        Bytes{4294967296, 1438814063, 816043761});
  CHECK(derive({{"task.heap.size", "1g"}, {"managed.size", "512m"}}) ==
        Bytes{2618074207, 536870912, 208783135});
  CHECK_THROWS_AS(derive({{"process.size", "512m"}}), UsageError);
  CHECK_THROWS_AS(derive({{"network.min", "2g"}, {"network.max", "1g"}}), UsageError);
}

}  // namespace
}  // namespace weir::config
