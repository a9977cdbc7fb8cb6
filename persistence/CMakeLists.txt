weir_layer(persistence weir_core Boost::url OpenSSL::SSL PkgConfig::hiredis SQLite3::SQLite3)

# The script that Redis runs is compiled in as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS redis/batch.lua)
file(READ redis/batch.lua script)
file(CONFIGURE OUTPUT embedded/batch.lua.inc CONTENT "R\"lua(@script@)lua\"\n" @ONLY)
set_source_files_properties(redis/handshake.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/embedded)
