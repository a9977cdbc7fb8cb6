find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(weir_cli ${sources})
weir_strict(weir_cli)
weir_unity(weir_cli)
set_target_properties(weir_cli PROPERTIES OUTPUT_NAME weir)
target_include_directories(weir_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(weir_cli SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(weir_cli PRIVATE weir::weir Boost::headers CLI11::CLI11 fmt::fmt protobuf::libprotobuf)

# Parsing the arguments takes no time to run, and optimising it takes long to compile.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
