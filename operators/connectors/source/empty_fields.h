#pragma once

#include <vector>

#include "api/source.h"

namespace weir::operators {

/// Warns, once, of the fields that have no value in a source's first rows. JSON that lacks a
/// field's key is valid, but that is also what a misspelt `schema` gives.
///
/// Ownership: held by the source's output. Threading: the task's thread.
class EmptyFields {
 public:
  /// `schema` starts with the fields of `rows`.
  void Watch(const SplitRows& rows, const Schema& schema);

 private:
  std::vector<std::size_t> empty_;
  std::size_t rows_seen_ = 0;
};

}  // namespace weir::operators
