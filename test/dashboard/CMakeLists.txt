# The dashboard in a browser. `./dev test` always installs the package that drives one, and so never leaves it out.
set(modules ${PROJECT_BINARY_DIR}/js/node_modules)
if(NOT EXISTS ${modules}/playwright-core)
  message(WARNING "The dashboard's test is left out: it needs what `./dev test` installs.")
  return()
endif()

find_program(WEIR_CHROMIUM NAMES chromium chromium-browser google-chrome)
add_test(NAME dashboard
         COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${modules} WEIR_CHROMIUM=${WEIR_CHROMIUM}
                 WEIR_BINARY=$<TARGET_FILE:weir_cli> WEIR_SHOP=$<TARGET_FILE:example_dashboard>
                 node ${CMAKE_CURRENT_SOURCE_DIR}/dashboard_test.mjs)
set_tests_properties(dashboard PROPERTIES TIMEOUT 600)
