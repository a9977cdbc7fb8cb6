find_package(Boost 1.81 REQUIRED COMPONENTS unit_test_framework)
find_package(rapidcheck REQUIRED)

# Tests are built without optimisation, which halves the time that they take to compile.
add_compile_options(-O0)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(weir_test_support STATIC ${support})
weir_strict(weir_test_support)
target_include_directories(weir_test_support PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(weir_test_support PUBLIC Boost::unit_test_framework fmt::fmt PkgConfig::hiredis rapidcheck)

# Builds the files under `folder` into one program, with a ctest entry for each file. A file named
# x_test.cpp holds the test suite x. The remaining arguments are what the program links.
function(weir_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} main.cpp ${sources})
  weir_strict(test_${folder})
  weir_unity(test_${folder})
  target_link_libraries(test_${folder} PRIVATE weir_test_support ${ARGN})
  set_target_properties(test_${folder} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  foreach(source IN LISTS sources)
    if(source MATCHES "([a-z0-9_]+)_test\\.cpp$")
      add_test(NAME ${folder}.${CMAKE_MATCH_1} COMMAND test_${folder} --run_test=${CMAKE_MATCH_1})
      set_tests_properties(${folder}.${CMAKE_MATCH_1} PROPERTIES TIMEOUT 300)
    endif()
  endforeach()
endfunction()

weir_tests(core weir_core weir_messages)
weir_tests(controllers weir_controllers weir_core weir_messages)
weir_tests(persistence weir_persistence weir_core weir_messages)
weir_tests(actors weir_actors weir_controllers weir_persistence weir_core weir_messages)
weir_tests(flows weir::weir)
weir_tests(tasks weir::weir)
weir_tests(config weir::weir)
weir_tests(cli weir::weir)
weir_tests(chaos weir::weir)

target_compile_definitions(test_config PRIVATE WEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_definitions(test_cli PRIVATE WEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WEIR_BINARY="$<TARGET_FILE:weir_cli>")
add_dependencies(test_cli weir_cli)
