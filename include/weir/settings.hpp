#pragma once

// A Runtime's options from outside the program. Nothing reads a file or the environment unless it is called.

#include <string>

#include <weir/runtime.hpp>

namespace weir {

/// Gives `options` with what a YAML file sets: `store`, `deadline`, `lease` and `labels`. Throws FileError.
RuntimeOptions settings_from_file(const std::string& path, RuntimeOptions options = {});

/// The same from WEIR_STORE, WEIR_DEADLINE, WEIR_LEASE and WEIR_LABELS, whose labels are parted by commas. A
/// variable that is blank counts as unset. Throws InvalidArgument, naming the variable.
RuntimeOptions settings_from_environment(RuntimeOptions options = {});

}  // namespace weir
