#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "api/blueprint.h"
#include "state/snapshot/metadata.h"
#include "tests/simulation/world.h"

namespace weir::simulation {

/// Wraps every built-in operator, to check what the task shows it: lanes, order, watermarks and
/// broadcast rows.
///
/// A probe stamps each row that its operator emits with one more column, which the next probe
/// takes off. Stamps rise over the whole run, so they tell restored rows from live ones.
class Probes {
 public:
  /// One subtask of one operator in one attempt: job, attempt, operator and index.
  using Instance = std::tuple<std::string, std::uint32_t, std::string, std::uint32_t>;

  explicit Probes(World& world) : world_(world) {}

  /// Adds the probes' own state to every operator.
  static void Declare(proto::JobGraph& graph);
  Blueprint Define(std::string_view type, Definition definition);

  /// The task that `head` leads has invited live rows.
  void OnCredit(Instance head) { credited_.insert(std::move(head)); }
  /// A savepoint holds no rows, so each operator must have consumed all that was emitted to it.
  void CheckSavepoint(FileSystem& files, const state::StoredSnapshot& savepoint,
                      const proto::JobGraph& graph);

 private:
  class Probe;

  /// What a probe saw at a snapshot, which stores only its position in `witnesses_`.
  struct Witness {
    Subtask subtask;
    std::uint64_t opened_at_stamp = 0;
    std::uint64_t emitted_rows = 0;
    std::uint64_t consumed_live_rows = 0;
    Timestamp watermark = kMinTimestamp;
    std::vector<std::pair<Lane, Timestamp>> watermarks;  // Of the lanes that it owns.
  };

  World& world_;
  std::uint64_t last_stamp_ = 0;
  std::map<std::string, std::uint64_t> operator_numbers_;
  std::deque<Witness> witnesses_;
  std::set<Instance> credited_;
};

}  // namespace weir::simulation
