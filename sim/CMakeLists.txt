find_package(CLI11 REQUIRED)

# The work, and the check of what came of it. The chaos tests run the same on real processes.
file(GLOB sources CONFIGURE_DEPENDS workload/*.cpp)
add_library(weir_workload STATIC ${sources})
target_include_directories(weir_workload PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(weir_workload PUBLIC weir::weir fmt::fmt)
target_compile_options(weir_workload PRIVATE -O0)
weir_strict(weir_workload)
weir_unity(weir_workload)

# The simulator and a sanitizer each need their own definitions of libc's thread functions.
if(WEIR_SANITIZE)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS kernel/*.cpp world/*.cpp)
add_executable(weir-sim main.cpp ${sources})
target_include_directories(weir-sim SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(weir-sim PRIVATE weir_workload Boost::headers CLI11::CLI11 protobuf::libprotobuf
                                       SQLite3::SQLite3 ${CMAKE_DL_LIBS})
# A fortified call would go past the simulator's own definition of the function.
target_compile_options(weir-sim PRIVATE -U_FORTIFY_SOURCE)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
weir_strict(weir-sim)
weir_unity(weir-sim)

if(WEIR_BUILD_TESTS)
  add_test(NAME sim.promises_hold_for_300_seeds COMMAND weir-sim --first-seed 1 --seeds 300)
  set_tests_properties(sim.promises_hold_for_300_seeds PROPERTIES PROCESSORS 2)
  # What it prints ends with a digest of every store call and answer.
  add_test(NAME sim.a_seed_repeats_itself
           COMMAND sh -c [[first=$("$0" --seeds 20) && test "$first" = "$("$0" --seeds 20)"]] $<TARGET_FILE:weir-sim>)
endif()
