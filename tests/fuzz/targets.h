#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "api/batch.h"

// The bodies of the fuzz targets (docs/limits.md). Each takes any bytes, and returns whether Weir
// accepted them. It aborts if a property fails, and lets any exception but a refusal escape.
namespace weir::fuzz {

/// The text of an expression or an aggregate, over a field of each type.
bool Expression(std::string_view input);
/// A character that picks the format and the schema, then a CSV, JSON or text file.
bool Formats(std::string_view input);
/// `f` and a flink-conf.yaml, `c` and a config.yaml, or `d` and a descriptor.
bool Configuration(std::string_view input);
/// A frame of rows, or a message of the data plane.
bool Frames(std::string_view input);
/// A `Metadata` in Protobuf's text format, whose extents hold bare payloads. They are given
/// checksums and stored, and the snapshot is read and restored.
bool Snapshot(std::string_view input);

/// Changes one field of an input of Snapshot.
std::string MutateSnapshot(std::string_view input, std::uint32_t seed,
                           const std::function<void(std::string&)>& mutate_bytes);

inline bool SameValue(const Column& a, std::size_t a_row, const Column& b, std::size_t b_row) {
  if (a.IsNull(a_row) || b.IsNull(b_row)) return a.IsNull(a_row) == b.IsNull(b_row);
  if (IsVariableWidth(a.type())) return a.StringAt(a_row) == b.StringAt(b_row);
  if (a.type() == Type::kBoolean) return a.bools()[a_row] == b.bools()[b_row];
  const auto is_nan = [](const Column& column, std::size_t row) {
    return column.type() == Type::kDouble && column.doubles()[row] != column.doubles()[row];
  };
  return a.ints()[a_row] == b.ints()[b_row] || (is_nan(a, a_row) && is_nan(b, b_row));
}

inline bool SameValues(const Column& a, const Column& b) {
  if (a.type() != b.type() || a.size() != b.size()) return false;
  for (std::size_t row = 0; row < a.size(); ++row) {
    if (!SameValue(a, row, b, row)) return false;
  }
  return true;
}

/// Whether the column keeps the promises of api/column.h that kernels rely on.
inline bool IsSound(const Column& column) {
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (column.may_have_nulls() && column.validity()[row] > 1) return false;
    if (column.type() == Type::kBoolean && !column.IsNull(row) && column.bools()[row] > 1)
      return false;
  }
  return true;
}

}  // namespace weir::fuzz
