#pragma once

#include <weir/future.hpp>

namespace weir {

/// Set when the future has a value or an error, of which it passes on neither.
template <class T>
Future<void> either_way(const Future<T>& future) {
  const Promise<void> over;
  future.on_ready([over](const Future<T>& /*result*/) { over.set_value(); });
  return over.future();
}

}  // namespace weir
