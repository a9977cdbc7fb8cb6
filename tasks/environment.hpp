#pragma once

#include <cstdlib>
#include <string>

namespace weir::tasks {

/// One of this process's variables. An empty one counts as unset.
inline std::string variable(const char* name, const char* otherwise = "") {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

inline std::string temporary_folder() { return variable("TMPDIR", "/tmp"); }

}  // namespace weir::tasks
