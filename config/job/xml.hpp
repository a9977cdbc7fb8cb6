#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::config {

/// An element of an XML document that has no text. All of it is in UTF-8.
struct Xml {
  struct Attribute {
    /// The namespace's URI, or empty.
    std::string space;
    std::string name;
    std::string value;
  };

  std::string space = {};
  std::string name = {};
  /// Where its start tag begins.
  int line = 1;
  std::vector<Attribute> attributes = {};
  std::vector<Xml> children = {};

  /// Of one in no namespace. Null if it is absent.
  const std::string* attribute(std::string_view wanted) const;
};

/// Gives the root. It reads nothing but `bytes`, and is within the limits on depth and size even with its
/// entities written out. Throws Refusal.
Xml parse_xml(std::string_view bytes);

}  // namespace weir::config
