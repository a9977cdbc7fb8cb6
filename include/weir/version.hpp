#pragma once

// The build reads its version from here. Before 1.0, a new minor version may change the interface.

#define WEIR_VERSION_MAJOR 0
#define WEIR_VERSION_MINOR 1
#define WEIR_VERSION_PATCH 0

#define WEIR_DETAIL_DOTTED(major, minor, patch) #major "." #minor "." #patch
#define WEIR_DETAIL_VERSION(major, minor, patch) WEIR_DETAIL_DOTTED(major, minor, patch)

namespace weir {

/// Such as "0.1.0".
inline constexpr const char* version_text =
    WEIR_DETAIL_VERSION(WEIR_VERSION_MAJOR, WEIR_VERSION_MINOR, WEIR_VERSION_PATCH);

}  // namespace weir
