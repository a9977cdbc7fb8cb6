# Where the fuzzer is not built, the linter still reads this.
add_library(weir_fuzz_targets OBJECT EXCLUDE_FROM_ALL targets.cpp)
weir_strict(weir_fuzz_targets)
target_include_directories(weir_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(weir_fuzz_targets SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(weir_fuzz_targets PUBLIC weir::weir Boost::url fmt::fmt protobuf::libprotobuf)
if(NOT WEIR_BUILD_FUZZER)
  return()
endif()

# Only the code that parses is instrumented, which saves most of the build's time.
set(instruments -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
foreach(target weir_core weir_controllers weir_tasks weir_config weir_fuzz_targets)
  target_compile_options(${target} PRIVATE ${instruments})
endforeach()
target_compile_options(weir_messages PRIVATE -fsanitize=fuzzer-no-link)
set_source_files_properties(${PROJECT_SOURCE_DIR}/persistence/url.cpp TARGET_DIRECTORY weir_persistence
                            PROPERTIES COMPILE_OPTIONS "${instruments}")

add_executable(weir-fuzz)
target_link_libraries(weir-fuzz PRIVATE weir_fuzz_targets)
target_link_options(weir-fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
