#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace weir::config {

/// A node of a YAML document. Aliases share the node that they name.
struct Yaml {
  /// `null` is nothing at all, `~` or `null`.
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  int line = 1;
  /// Of a scalar or a null, as it was typed.
  std::string text = {};
  /// A map's keys and values take turns, and repeated keys are kept.
  std::vector<std::shared_ptr<const Yaml>> children = {};
};

/// Parses the one document in `bytes`. It is within the limits on depth and size even with its aliases
/// written out, so it is safe to walk. Throws Refusal.
std::shared_ptr<const Yaml> parse_yaml(std::string_view bytes);

}  // namespace weir::config
