#pragma once

#include <span>
#include <vector>

#include "api/batch.h"
#include "api/keys.h"

namespace weir::operators {

/// Replaces `keys` with those that the fields at `positions` make.
inline void AssignKeys(Keys& keys, const Batch& rows, std::span<const std::size_t> positions) {
  std::vector<Column> columns;
  columns.reserve(positions.size());
  for (const std::size_t position : positions) columns.push_back(rows.column(position));
  keys.Assign(columns, rows.lanes());
}

}  // namespace weir::operators
