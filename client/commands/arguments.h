#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weir::client {

/// The command line of `weir`. Each command reads the fields that it has options for.
struct Arguments {
  std::string conf;
  std::string jobmanager;             ///< HOST:PORT, or several with commas between.
  std::vector<std::string> settings;  ///< Over the cluster's file.
  std::vector<std::string> job_settings;
  std::vector<std::string> parameters;

  std::string file;
  std::string job;
  std::string snapshot;
  std::string operator_id;
  std::string claim_mode;
  std::string directory;
  std::string format = "CANONICAL";
  std::optional<std::uint32_t> parallelism;
  int taskmanagers = 1;
  std::vector<std::string> hosts;
  int days = 730;
  std::string probe;

  bool detached = false;
  bool local = false;
  bool allow_unclaimed_state = false;
  bool all = false;
  bool running = false;
  bool scheduled = false;
  bool drain = false;
  bool full = false;
  bool json = false;
  bool delete_files = false;
};

}  // namespace weir::client
