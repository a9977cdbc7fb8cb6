#pragma once

#include <string>
#include <vector>

#include "persistence/commit.hpp"

namespace weir::store {

/// Makes a commit wake those who watch a log that exists only for that.
inline void announce(std::vector<Write>& writes, const std::string& log) {
  writes.emplace_back(Append{log, {}});
  writes.emplace_back(TrimToLength{log, 1});
}

}  // namespace weir::store
