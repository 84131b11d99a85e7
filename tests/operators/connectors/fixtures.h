#pragma once

#include <algorithm>
#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "api/error.h"
#include "operators/connectors/connectors.h"
#include "testing/operator_harness.h"

namespace weir::testing {

inline Definition Options(const std::string& yaml) {
  return {.id = "op", .options = ParseSetting("{" + yaml + "}")};
}

inline void WriteFile(const std::filesystem::path& path, const std::string& content) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << content;
}

inline std::string ReadFile(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

inline Rows Sorted(Rows rows) {
  std::sort(rows.begin(), rows.end());
  return rows;
}

inline Rows Numbers(int first, int end) {
  Rows rows;
  for (int n = first; n < end; ++n) rows.push_back(std::to_string(n));
  return rows;
}

inline std::string Lines(const Rows& rows) {
  std::string text;
  for (const std::string& row : rows) text += row + "\n";
  return text;
}

inline void Extend(Rows& rows, const Rows& more) {
  rows.insert(rows.end(), more.begin(), more.end());
}

inline Rows Drain(OperatorHarness& source) {
  source.Run();
  return source.TakeRows();
}

}  // namespace weir::testing
