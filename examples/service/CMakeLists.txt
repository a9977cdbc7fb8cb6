add_executable(example_orders orders.cpp)
weir_strict(example_orders)
target_link_libraries(example_orders PRIVATE weir::weir PkgConfig::httplib)
set_target_properties(example_orders PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
