#include "core/queue/layout.hpp"

#include <algorithm>

#include "core/names.hpp"

namespace weir::queue::layout {

std::string scope_of(const std::string& queue) {
  check_name(queue, "a queue's name");
  return "queue:" + queue;
}

const std::vector<std::string>& lines() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> made(priorities);
    for (unsigned priority = 0; priority < priorities; ++priority)
      made[priority] = "line:" + std::to_string(priority);
    return made;
  }();
  return names;
}

const std::string& line(unsigned priority) { return lines()[std::min(priority, priorities - 1)]; }

const std::vector<std::string>& unfinished() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> made = lines();
    made.insert(made.end(), {held, flight});
    return made;
  }();
  return names;
}

}  // namespace weir::queue::layout
