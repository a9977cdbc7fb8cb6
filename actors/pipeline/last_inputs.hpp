#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "actors/pipeline/input_queue.hpp"

namespace weir {

/// Whether a task still takes items from one of these.
inline bool any_is_read(const std::vector<std::weak_ptr<InputQueue>>& inputs) {
  return std::ranges::any_of(inputs, [](const std::weak_ptr<InputQueue>& weak) {
    const std::shared_ptr<InputQueue> input = weak.lock();
    return input && !input->discarding();
  });
}

}  // namespace weir
