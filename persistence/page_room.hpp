#pragma once

#include <cstddef>

#include <weir/limits.hpp>

namespace weir::store {

/// What is left of a page of entries or records. Its first value takes no room, so that a reader who looks
/// again at the last one that it had still gets on. redis/batch.lua has the same rule.
class PageRoom {
 public:
  static constexpr std::size_t size = limits::batch_size;
  /// So many values fit, whatever their sizes.
  static constexpr std::size_t always_fit = 2;

  void add(std::size_t bytes) { used_ += values_++ == 0 ? 0 : bytes; }
  bool is_used_up() const { return used_ >= size; }

 private:
  std::size_t values_ = 0;
  std::size_t used_ = 0;
};

}  // namespace weir::store
