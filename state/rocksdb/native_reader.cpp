#include "state/rocksdb/native_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/error.h"
#include "state/rocksdb/canonical_scan.h"
#include "state/rocksdb/native_files.h"

namespace weir::state {
namespace {

constexpr std::size_t kRunBytes = 64 << 10;

StateKind KindOf(const proto::OperatorState& owner, const std::string& name) {
  const auto spec = std::ranges::find(owner.states(), name, &proto::StateSpec::name);
  if (spec == owner.states().end()) {
    throw PermanentError(fmt::format("the snapshot does not describe its state '{}'", name));
  }
  return static_cast<StateKind>(spec->kind());
}

}  // namespace

void ReadNativeEntries(FileSystem& files, const proto::OperatorState& owner,
                       const proto::SubtaskState& subtask, KeyGroupSpan wanted,
                       const std::string& scratch, const EntryVisitor& visit,
                       RemoteTables* remote) {
  std::vector<StoredState> states;
  for (const proto::KeyedSection& section : subtask.keyed()) {
    if (section.native_bytes() == 0) continue;
    states.push_back({section.name(), KindOf(owner, section.name())});
  }
  if (states.empty()) return;
  if (subtask.native_files().empty()) {
    throw PermanentError(fmt::format("the snapshot lacks the files of '{}'", states[0].name));
  }
  const ShardedDatabase database(
      Retrieve(DatabasesOf(subtask), {.files = files, .parent = scratch, .remote = remote}), states,
      remote, nullptr);

  BufferBuilder run;
  std::vector<Entry> entries;
  for (Database::Family family = 0; family < states.size(); ++family) {
    const auto hand_over = [&] {
      entries.clear();
      for (std::string_view rest = run.view(); !rest.empty();) entries.push_back(TakeEntry(rest));
      if (!entries.empty()) visit(states[family].name, entries);
      run.Resize(0);
    };
    ScanCanonical(database, family, states[family].kind, wanted, {}, [&](const Entry& entry) {
      AppendEntry(run, entry);
      if (run.size() >= kRunBytes) hand_over();
    });
    hand_over();
  }
}

}  // namespace weir::state
