# Applies the language level and warnings that all of Weir's own code is built with.
function(weir_strict target)
  target_compile_features(${target} PUBLIC cxx_std_23)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${WEIR_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

# Compiles a target's files together, 24 at a time. Most of a file's cost is in its headers, so a cold build
# takes a quarter as long. Names in unnamed namespaces must therefore differ within a target.
function(weir_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WEIR_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 24)
  # g++ takes the included files for headers, where unnamed namespaces would be a mistake.
  target_compile_options(${target} PRIVATE -Wno-unknown-warning-option -Wno-subobject-linkage)
endfunction()

# Lets a target's objects go into a static library or a shared one. Calls between them stay direct.
function(weir_relocatable target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
endfunction()

# Builds every source file under the current folder as one layer of the library.
function(weir_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(weir_${name} OBJECT ${sources})
  weir_strict(weir_${name})
  weir_unity(weir_${name})
  weir_relocatable(weir_${name})
  target_include_directories(weir_${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(weir_${name} PUBLIC fmt::fmt Boost::headers Threads::Threads ${ARGN})
endfunction()
