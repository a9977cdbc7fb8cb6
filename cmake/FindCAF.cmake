# Finds CAF 0.17 or 1.x, as CAF::core and, if its networking is there, CAF::io. CAF_ROOT names a prefix to prefer.

# A host that has found or built CAF already keeps its own targets.
if(TARGET CAF::core)
  set(CAF_FOUND TRUE)
  return()
endif()

find_package(CAF CONFIG QUIET)
if(CAF_FOUND)
  return()
endif()

# Debian's CAF ships no CMake or pkg-config files.
find_path(CAF_INCLUDE_DIR caf/actor_system.hpp)
find_library(CAF_CORE_LIBRARY caf_core)
find_library(CAF_IO_LIBRARY caf_io)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CAF REQUIRED_VARS CAF_CORE_LIBRARY CAF_INCLUDE_DIR)

if(CAF_FOUND)
  add_library(CAF::core UNKNOWN IMPORTED)
  set_target_properties(CAF::core PROPERTIES
    IMPORTED_LOCATION ${CAF_CORE_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${CAF_INCLUDE_DIR})
  if(CAF_IO_LIBRARY)
    add_library(CAF::io UNKNOWN IMPORTED)
    set_target_properties(CAF::io PROPERTIES IMPORTED_LOCATION ${CAF_IO_LIBRARY} INTERFACE_LINK_LIBRARIES CAF::core)
  endif()
endif()
