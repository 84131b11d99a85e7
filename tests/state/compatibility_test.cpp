#include <catch2/catch.hpp>

#include "api/error.h"
#include "state/snapshot/assignment.h"
#include "state/snapshot/compatibility.h"
#include "store_rig.h"

namespace weir::testing {
namespace {

using Catch::Contains;

/// A job as it is about to be restored.
struct Job {
  StateSpec keyed = {"sums", StateKind::kKeyed,          {{"k", Type::kInt}},
                     1,      {{"n", Type::kInt, "SUM"}}, "tumble 1 h"};
  StateSpec rows = {"table", StateKind::kBroadcast, {}, 0, {{"n"}}};
  StateSpec unused = {"unused", StateKind::kUnion};
  StoreRig::Shape shape;
  std::function<void(proto::OperatorNode&)> edit = [](proto::OperatorNode&) {};

  proto::JobGraph Graph() const {
    proto::JobGraph graph = StoreRig::Graph({keyed, rows, unused}, shape);
    edit(*graph.mutable_operators(0));
    return graph;
  }
};

proto::Metadata Stored(bool in_flight) {
  const Job job;
  StoreRig rig({job.keyed, job.rows, job.unused}, {});
  char* record = nullptr;
  rig.context(0).GetKeyedState("sums").Modify(rig.KeysOf({{1}}), {&record, 1});
  const Batch rows = MakeBatch({{"n", Type::kBigInt}}, {"1", "2"});
  StoreRig::Extras extras{.states = {{"table", {.rows = {rows}}}}};
  if (in_flight) extras.in_flight[0] = {{rows}};
  return rig.Save(proto::CHECKPOINT, {extras}).metadata;
}

struct Change {
  std::string complaint;
  std::function<void(Job&)> apply;

  proto::JobGraph Graph() const {
    Job job;
    apply(job);
    return job.Graph();
  }
};

TEST_CASE("a job may grow, widen and rescale") {
  Job job;
  job.keyed.key[0].type = job.keyed.fields[0].type = Type::kBigInt;
  job.keyed.fields.insert(job.keyed.fields.begin(), {"added", Type::kString, "MAX"});
  job.unused.name = "renamed";
  job.shape.parallelism = 7;
  CHECK(state::CheckRestorable(Stored(true), job.Graph(), false).empty());
  job.shape.key_groups = 128;
  CHECK(state::CheckRestorable(Stored(false), job.Graph(), false).empty());
}

TEST_CASE("state that nothing reads is dropped only on request") {
  const proto::Metadata stored = Stored(true);
  for (const Change& change : std::vector<Change>{
           {"state 'sums' of operator 'op': the job has no such operator",
            [](Job& job) { job.edit = [](auto& node) { node.set_id("other"); }; }},
           {"state 'sums' of operator 'op': the operator no longer has it",
            [](Job& job) { job.keyed.name = "totals"; }},
           {"field 'n' of state 'sums' of operator 'op'",
            [](Job& job) { job.keyed.fields[0].name = "m"; }},
       }) {
    CHECK_THROWS_WITH(state::CheckRestorable(stored, change.Graph(), false),
                      Contains(change.complaint) && Contains("pass -n"));
    CHECK_THAT(state::CheckRestorable(stored, change.Graph(), true).at(0),
               Contains(change.complaint));
  }
}

TEST_CASE("a change that would misread state is refused even then") {
  const proto::Metadata stored = Stored(true);
  for (const Change& change : std::vector<Change>{
           {"type changed from test to window",
            [](Job& job) { job.edit = [](auto& node) { node.set_type("window"); }; }},
           {"another kind of state", [](Job& job) { job.rows.kind = StateKind::kSplit; }},
           {"made with 'tumble 1 h', not 'tumble 2 h'",
            [](Job& job) { job.keyed.signature = "tumble 2 h"; }},
           {"key changed from (k INT) to (k STRING)",
            [](Job& job) { job.keyed.key[0].type = Type::kString; }},
           {"key changed from (k INT) to (j INT)", [](Job& job) { job.keyed.key[0].name = "j"; }},
           {"from SUM INT to MAX INT", [](Job& job) { job.keyed.fields[0].meaning = "MAX"; }},
           {"from SUM INT to SUM DOUBLE",
            [](Job& job) { job.keyed.fields[0].type = Type::kDouble; }},
           {"fields of its rows changed", [](Job& job) { job.rows.fields.push_back({"m"}); }},
           {"2 in-flight rows of operator 'op': max-parallelism changed",
            [](Job& job) { job.shape.key_groups = 128; }},
           {"its input's fields or key, changed",
            [](Job& job) { job.edit = [](auto& node) { node.mutable_inputs(0)->add_key_by(0); }; }},
       }) {
    CHECK_THROWS_WITH(state::CheckRestorable(stored, change.Graph(), true),
                      Contains(change.complaint) && Contains("operator 'op'"));
  }
}

}  // namespace
}  // namespace weir::testing
