#pragma once

#include <dlfcn.h>

/// The C library's own version of a function that this program defines.
#define WEIR_NATIVE(function)                                                                        \
  ([] {                                                                                              \
    static const auto native = reinterpret_cast<decltype(&::function)>(dlsym(RTLD_NEXT, #function)); \
    return native;                                                                                   \
  }())
