#pragma once

#include <weir/error.hpp>

namespace weir {

inline void require(bool condition, const char* complaint) {
  if (!condition) throw InvalidArgument{complaint};
}

}  // namespace weir
