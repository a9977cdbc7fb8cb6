#pragma once

// What files, the command line and queries have in common in how they are read.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/detail/text.hpp>

namespace weir::config {

using detail::in_quotes;
using detail::lower_case;

/// In lower case and with "_" for "-", so that a choice matches however it is spelt.
std::string folded(std::string_view word);

/// The two sides of NAME=VALUE. Nothing without an equals sign.
std::optional<std::pair<std::string, std::string>> split_setting(std::string_view setting);

/// Says that `name` is not a known `what`, and which of the `valid` names is nearest to it.
std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string_view>& valid);

template <class Names>
std::string unknown_name(std::string_view what, std::string_view name, const Names& valid) {
  return unknown_name(what, name, std::vector<std::string_view>(std::from_range, valid));
}

}  // namespace weir::config
