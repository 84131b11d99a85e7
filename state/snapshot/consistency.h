#pragma once

#include <string_view>

#include "proto/snapshot.pb.h"
#include "state/storage/records.h"

namespace weir::state {

/// Throws PermanentError, naming `path`, unless the numbers in `metadata` agree with each other.
/// A checksum only shows that they are as they were written; readers divide and index by them.
void RequireConsistent(const proto::Metadata& metadata, std::string_view path);

/// Throws PermanentError, naming operator `id`, unless all rows are of the kind that was declared.
void RequireShape(const Records& records, const proto::InputShape& shape, std::string_view id);

}  // namespace weir::state
