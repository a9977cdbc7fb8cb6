# Each example checks its own outcome, and runs as a test in a folder of its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(scratch ${CMAKE_CURRENT_BINARY_DIR}/scratch/${name})
  file(MAKE_DIRECTORY ${scratch})
  add_executable(example_${name} ${source})
  weir_strict(example_${name})
  target_link_libraries(example_${name} PRIVATE weir::weir)
  set_target_properties(example_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME examples.${name} COMMAND example_${name} WORKING_DIRECTORY ${scratch})
  set_tests_properties(examples.${name} PROPERTIES TIMEOUT 60)
endforeach()
target_link_libraries(example_remote_actors PRIVATE CAF::io)

add_test(NAME examples.countdown.killed
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kill-countdown $<TARGET_FILE:example_countdown>)
set_tests_properties(examples.countdown.killed PROPERTIES TIMEOUT 60)
