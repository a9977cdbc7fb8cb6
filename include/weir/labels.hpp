#pragma once

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace weir {

/// What a node has, or a task needs of one: `"gpu"`, or `{"gpu", "eu"}`. Labels are case-sensitive.
struct Labels : std::vector<std::string> {
  Labels() = default;
  Labels(const char* label) : vector{label} {}
  Labels(std::string label) : vector{std::move(label)} {}
  Labels(std::initializer_list<std::string> labels) : vector(labels) {}
  Labels(std::vector<std::string> labels) : vector(std::move(labels)) {}
};

}  // namespace weir
