#include "plan/descriptor.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "api/error.h"
#include "api/lane.h"
#include "common/config/declaration.h"
#include "common/config/keys.h"
#include "common/config/options/checkpoint_options.h"
#include "common/config/options/forst_options.h"
#include "common/config/options/job_options.h"
#include "common/fs/path.h"
#include "common/library/library_store.h"
#include "plan/document.h"
#include "plan/parameters.h"

namespace weir::plan {
namespace {

using Kind = Setting::Kind;

constexpr std::size_t kMaxSettings = 1000;
constexpr std::size_t kMaxKeyLength = 1000;
constexpr std::size_t kMaxLibraries = 32;
constexpr std::size_t kMaxLibraryNameLength = 255;

template <typename T>
std::string_view KeyOf(const config::Option<T>& option) {
  return option.declaration.key;
}

std::string PlaceOf(const Setting& setting) {
  return fmt::format("{}:{}", setting.file, setting.line);
}

/// Removes an entry from a map. One that is absent or has no value comes back as an `empty` kind.
Setting Extract(Setting& map, std::string_view key, Kind empty) {
  const auto found = std::ranges::find(map.children, key, &Setting::key);
  if (found == map.children.end()) return {.kind = empty};
  Setting entry = std::move(*found);
  map.children.erase(found);
  if (entry.kind == Kind::kText && entry.text.empty()) entry.kind = empty;
  return entry;
}

/// As in Flink's config.yaml, nested keys are joined by dots and a list's values by semicolons.
void Flatten(const Setting& map, const std::string& prefix, std::map<std::string, Setting>& into) {
  for (const Setting& entry : map.AsMap()) {
    const std::string key = prefix + entry.key;
    if (key.size() > kMaxKeyLength) {
      map.Fail(fmt::format("a key has at most {} bytes", kMaxKeyLength));
    }
    if (entry.kind == Kind::kMap) {
      Flatten(entry, key + ".", into);
      continue;
    }
    std::vector<std::string_view> values;
    for (const Setting& value : entry.AsList()) values.push_back(value.AsText());
    const Setting flat{.key = key,
                       .text = fmt::to_string(fmt::join(values, ";")),
                       .file = entry.file,
                       .line = entry.line};
    if (!into.emplace(key, flat).second) flat.Fail("this key is written twice");
    if (into.size() > kMaxSettings) {
      flat.Fail(fmt::format("a job's config has at most {} keys", kMaxSettings));
    }
  }
}

bool IsRelative(std::string_view path) {
  return !path.empty() && !path.starts_with('/') && !path.starts_with("file:") &&
         path.find(":/") == std::string_view::npos;
}

void MakeAbsolute(Setting& path, const std::string& directory) {
  const std::string& text = path.AsText();
  try {
    path.text = fs::Normalize(IsRelative(text) ? fs::Join(directory, text) : text);
  } catch (const UsageError& error) {
    path.Fail(error.what());
  }
}

void MakePathsAbsolute(Setting& root, const std::string& directory) {
  for (Setting& section : root.children) {
    for (Setting& entry : section.children) {
      for (Setting& option : entry.children) {
        if (option.key == "path") MakeAbsolute(option, directory);
      }
    }
  }
}

}  // namespace

Descriptor Descriptor::Load(std::string_view text, const LoadOptions& options) {
  Descriptor descriptor;
  descriptor.working_directory_ =
      fs::Normalize(options.working_directory.empty() ? "." : options.working_directory);
  Setting& root = descriptor.root_;
  root = ReadDocument(text, options.file, kMaxDescriptorBytes);
  root.AllowOnly(
      {"name", "parallelism", "max-parallelism", "config", "parameters", "libraries", "operators"});
  const Setting defaults = Extract(root, "parameters", Kind::kMap);
  FillParameters(root, defaults, options.parameters, kMaxDescriptorBytes);

  descriptor.ReadLibraries(Extract(root, "libraries", Kind::kList));
  descriptor.config_.Set(KeyOf(config::kPipelineName),
                         std::filesystem::path(options.file).stem().string());
  descriptor.ReadConfig(Extract(root, "config", Kind::kMap));
  descriptor.ReadShorthands();
  MakePathsAbsolute(root, descriptor.working_directory_);
  return descriptor;
}

void Descriptor::ReadLibraries(const Setting& section) {
  if (section.AsList().size() > kMaxLibraries) {
    section.Fail(fmt::format("a job has at most {} libraries", kMaxLibraries));
  }
  for (Setting entry : section.AsList()) {
    if (entry.kind != Kind::kMap) {
      MakeAbsolute(entry, working_directory_);
      libraries_.push_back({entry, std::string(fs::BaseName(entry.text)), entry.text});
      continue;
    }
    entry.AllowOnly({"name", "sha256"});
    const Setting& name = entry.Require("name");
    const Setting& sha256 = entry.Require("sha256");
    const auto is_odd = [](unsigned char c) { return c == '/' || c < ' '; };
    if (name.AsText().empty() || name.text.size() > kMaxLibraryNameLength ||
        std::ranges::any_of(name.text, is_odd)) {
      name.Fail("expected a file's name, without its directory");
    }
    if (!IsSha256(sha256.AsText())) sha256.Fail("expected 64 hex digits in lower case");
    libraries_.push_back({entry, name.text, "", sha256.text});
  }
}

void Descriptor::ImportLibraries(LibraryStore& store) {
  for (LibraryEntry& library : libraries_) {
    if (library.path.empty()) library.place.Fail("expected the path of a local file");
    try {
      library.sha256 = store.AddFile(library.path)->sha256();
    } catch (const UsageError& error) {
      library.place.Fail(error.what());
    }
  }
}

void Descriptor::ReadConfig(const Setting& section) {
  std::map<std::string, Setting> entries;
  Flatten(section, "", entries);
  for (const bool old : {true, false}) {  // A current key wins over an old spelling of it.
    for (const auto& [key, entry] : entries) {
      if (config::IsOldKey(key) == old) SetConfig(key, entry.text, PlaceOf(entry));
    }
  }
}

void Descriptor::ReadShorthands() {
  for (const Setting& entry : root_.children) {
    if (entry.key == "operators") continue;
    if (entry.key == "name") {
      SetConfig(KeyOf(config::kPipelineName), entry.AsText(), PlaceOf(entry));
    } else {
      SetConfig(
          KeyOf(entry.key == "parallelism" ? config::kDefaultParallelism : config::kMaxParallelism),
          std::to_string(entry.AsInt(1, kMaxKeyGroups)), PlaceOf(entry));
    }
  }
  std::erase_if(root_.children, [](const Setting& entry) { return entry.key != "operators"; });
}

void Descriptor::SetConfig(std::string_view key, std::string_view value) {
  SetConfig(key, value, "-D");
}

void Descriptor::SetParallelism(std::uint32_t parallelism) {
  SetConfig(KeyOf(config::kDefaultParallelism), std::to_string(parallelism), "-p");
}

void Descriptor::SetConfig(std::string_view key, std::string_view value, const std::string& place) {
  const config::KeyKind kind = config::Classify(key);
  std::string warning = config::WarningForJob(key);
  if (warning.empty() && kind == config::KeyKind::kIgnored) {
    warning = fmt::format("{} has no meaning in Weir, and is ignored", key);
  }
  // Libraries may have keys of their own, so only one that looks like a slip draws a warning.
  const bool for_libraries = kind == config::KeyKind::kUnknown && !libraries_.empty();
  if (for_libraries && !warning.ends_with('?')) warning.clear();
  if (!warning.empty()) warnings_.push_back(place + ": " + warning);
  if (kind != config::KeyKind::kJob && !for_libraries) return;
  try {
    config_.Set(key, value);
  } catch (const UsageError& error) {
    throw UsageError(place + ": " + error.what());
  }
  for (const auto* option :
       {&config::kCheckpointDir, &config::kSavepointDir, &config::kRecoveryPath}) {
    const std::string path = config_.Find(*option).value_or("");
    if (IsRelative(path)) config_.Set(KeyOf(*option), fs::Join(working_directory_, path));
  }
  const std::string primary = config_.Get(config::kForStPrimaryDir);
  if (primary != "checkpoint-dir" && primary != "local-dir" && IsRelative(primary)) {
    config_.Set(KeyOf(config::kForStPrimaryDir), fs::Join(working_directory_, primary));
  }
}

std::string Descriptor::Serialize() const {
  Setting section{.kind = Kind::kMap, .key = "config"};
  for (const auto& [key, value] : config_.entries()) {
    section.children.push_back({.key = key, .text = value});
  }
  Setting document = root_;
  document.children.push_back(std::move(section));
  Setting libraries{.kind = Kind::kList, .key = "libraries"};
  for (const LibraryEntry& library : libraries_) {
    const Setting by_content{.kind = Kind::kMap,
                             .children = {{.key = "name", .text = library.name},
                                          {.key = "sha256", .text = library.sha256}}};
    libraries.children.push_back(library.sha256.empty() ? library.place : by_content);
  }
  if (!libraries_.empty()) document.children.push_back(std::move(libraries));
  EscapeParameters(document);
  return WriteDocument(document);
}

}  // namespace weir::plan
