#pragma once

#include <initializer_list>
#include <string_view>

#include "api/blueprint.h"
#include "api/source.h"

namespace weir::operators {

/// Refuses any option but `own` and those that every source takes.
void AllowSourceOptions(const Setting& options, std::initializer_list<std::string_view> own);

/// Makes an operator of `source`, adding `fields`, `event-time`, `rate` and `on-error`.
Blueprint DefineSource(const Definition& definition, SourceBlueprint source);

}  // namespace weir::operators
