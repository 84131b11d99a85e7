#pragma once

#include <string>
#include <vector>

#include "proto/snapshot.pb.h"

namespace weir::state {

/// Throws PermanentError, naming the operator and the state, unless `graph` can resume from
/// `metadata`. With `allow_dropping`, state that nothing in `graph` reads is no error; a line about
/// each such state is returned.
std::vector<std::string> CheckRestorable(const proto::Metadata& metadata,
                                         const proto::JobGraph& graph, bool allow_dropping);

}  // namespace weir::state
