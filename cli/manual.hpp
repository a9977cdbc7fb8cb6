#pragma once

#include <string>
#include <vector>

namespace weir::cli {

/// What the command, a group or a verb says of itself.
struct VerbOutline {
  struct Option {
    /// Without dashes for an operand.
    std::string name;
    /// What its value is, such as "URL". Empty for a flag or an operand.
    std::string kind;
    std::string description;
    std::vector<std::string> choices = {};
    bool required = false;

    bool is_operand() const { return !name.starts_with('-'); }
  };

  /// Such as "weir flow list".
  std::string path;
  std::string description;
  std::string help;
  std::vector<Option> options = {};
  std::vector<VerbOutline> verbs = {};
};

/// The manual page, in roff.
std::string manual_page(const VerbOutline& command);
/// A script for bash to source.
std::string bash_completion(const VerbOutline& command);

}  // namespace weir::cli
