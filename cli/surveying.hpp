#pragma once

#include <limits>

#include "cli/common.hpp"
#include "json/survey.hpp"

namespace weir::cli {

/// All of one kind of work, such as `&json::Survey::queues`.
template <class Status>
json::ByName<Status> survey(const Client& client, json::ByName<Status> (json::Survey::*kind)()) {
  json::Survey whole{{client}, std::numeric_limits<int>::max()};
  json::ByName<Status> found = (whole.*kind)();
  if (whole.abridged()) tell("those whose records are damaged are left out");
  return found;
}

}  // namespace weir::cli
