#include "operators/connectors/source/empty_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "common/log.h"

namespace weir::operators {
namespace {

constexpr std::size_t kRowsToWatch = 1000;
constexpr std::size_t kMaxFieldsNamed = 10;

bool HasValue(const Column& column) {
  return !column.may_have_nulls() || std::ranges::count(column.validity(), 1) > 0;
}

}  // namespace

void EmptyFields::Watch(const SplitRows& rows, const Schema& schema) {
  if (rows.size > 0) {
    if (rows_seen_ == 0) {
      empty_.resize(std::min(rows.columns.size(), schema.size()));
      std::iota(empty_.begin(), empty_.end(), 0);
    }
    rows_seen_ += rows.size;
    std::erase_if(empty_, [&](std::size_t field) {
      return field >= rows.columns.size() || HasValue(rows.columns[field]);
    });
  }
  if (empty_.empty()) return;
  const bool are_all_empty = empty_.size() == rows.columns.size();
  if (!are_all_empty && rows_seen_ < kRowsToWatch && rows.next != SplitRows::Next::kEnd) return;

  std::vector<std::string> names(std::min(empty_.size(), kMaxFieldsNamed));
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = "'" + schema[empty_[i]].name + "'";
  if (names.size() < empty_.size()) names.emplace_back("and more");
  // No line is named, since Split::Describe may read the whole file to count them.
  log::Warn("the source's first {} rows have no value for {}; if they should, check 'schema'",
            rows_seen_, fmt::join(names, ", "));
  empty_.clear();
}

}  // namespace weir::operators
