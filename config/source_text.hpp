#pragma once

#include <string>

namespace weir::config {

/// A definition file's bytes. Throws InvalidArgument if it cannot be read or is too large.
std::string read_file(const std::string& path);

/// A YAML stream in any of its encodings and line endings, as UTF-8 in which every line ends with LF.
/// Throws Refusal for bytes that YAML does not allow.
///
/// yaml-cpp can decode too, but it takes no lone CR for a line's end, lets bad bytes through, and keeps to
/// itself the text that its positions count in.
std::string decode_yaml(std::string bytes);

}  // namespace weir::config
