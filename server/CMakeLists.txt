weir_layer(server weir_json OpenSSL::Crypto PkgConfig::prometheus)

# The dashboard's files are compiled in.
set(folder ${CMAKE_CURRENT_SOURCE_DIR}/pages)
set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedAssets.cmake)
file(GLOB_RECURSE assets CONFIGURE_DEPENDS pages/*.html pages/*.css pages/*.js pages/*.svg)
add_custom_command(
  OUTPUT assets.cpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} "-DFILES=${assets}" -DOUTPUT=assets.cpp -P ${script}
  DEPENDS ${assets} ${script}
  VERBATIM)
target_sources(weir_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)

# For tools that read the sources and build nothing.
add_custom_target(weir_assets DEPENDS assets.cpp)
add_dependencies(weir_server weir_assets)
