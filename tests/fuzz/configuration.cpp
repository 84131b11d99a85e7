#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "api/error.h"
#include "common/config/conf_file.h"
#include "common/config/keys.h"
#include "common/config/memory.h"
#include "plan/document.h"
#include "plan/parameters.h"
#include "targets.h"

namespace weir::fuzz {
namespace {

class ConfDirectory {
 public:
  ConfDirectory() { std::filesystem::create_directory(path_); }
  ConfDirectory(const ConfDirectory&) = delete;
  ConfDirectory& operator=(const ConfDirectory&) = delete;
  ~ConfDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::filesystem::path Write(const char* name, std::string_view text) const {
    std::filesystem::remove(path_ / name);  // Truncating it would wait for the disk.
    std::ofstream(path_ / name, std::ios::binary) << text;
    return path_ / name;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("weir-fuzz-" + std::to_string(getpid()));
};

void CheckConfFile(const char* name, std::string_view text) {
  static const ConfDirectory directory;
  const config::Configuration loaded = config::Load(directory.Write(name, text)).configuration;
  try {
    // This is how settings travel to a TaskManager.
    WEIR_CHECK(config::FromEntries(loaded.entries()).entries() == loaded.entries());
  } catch (const UsageError& error) {
    throw std::logic_error(std::string("a setting is refused the second time: ") + error.what());
  }
  config::RequireSupported(loaded);
  const config::TaskManagerMemory memory = config::DeriveMemory(loaded);
  WEIR_CHECK(memory.managed_bytes >= 0 && memory.network_bytes >= 0 &&
             memory.managed_bytes <= memory.process_bytes - memory.network_bytes);
}

bool SameContent(const Setting& a, const Setting& b) {
  return a.kind == b.kind && a.text == b.text &&
         std::ranges::equal(a.children, b.children, [&](const Setting& x, const Setting& y) {
           return (a.kind == Setting::Kind::kList || x.key == y.key) && SameContent(x, y);
         });
}

/// What the client sends is what the JobManager reads.
void CheckDescriptor(std::string_view text) {
  constexpr std::size_t kMaxBytes = 16 << 10;
  const Setting none{.kind = Setting::Kind::kMap};
  Setting document = plan::ReadDocument(text, "job.yaml", kMaxBytes);
  const Setting* defaults = document.Find("parameters");
  plan::FillParameters(document, Setting(defaults != nullptr ? *defaults : none), {}, kMaxBytes);
  Setting sent = document;
  plan::EscapeParameters(sent);
  try {
    Setting received = plan::ReadDocument(plan::WriteDocument(sent), "sent", 100 * kMaxBytes);
    plan::FillParameters(received, none, {}, kMaxBytes);
    WEIR_CHECK(SameContent(received, document));
  } catch (const UsageError& error) {
    throw std::logic_error(std::string("a descriptor is refused once it is sent: ") + error.what());
  }
}

}  // namespace

bool Configuration(std::string_view input) {
  if (input.empty()) return false;
  try {
    if (input[0] == 'd') {
      CheckDescriptor(input.substr(1));
    } else {
      CheckConfFile(input[0] == 'f' ? "flink-conf.yaml" : "config.yaml", input.substr(1));
    }
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

}  // namespace weir::fuzz
