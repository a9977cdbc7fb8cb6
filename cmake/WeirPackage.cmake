# What `cmake --install` puts in place, and the Debian packages that CPack makes of it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
set(generated ${PROJECT_BINARY_DIR}/package)

install(TARGETS weir weir_caf EXPORT weir
        ARCHIVE COMPONENT development
        LIBRARY COMPONENT command NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/weir TYPE INCLUDE COMPONENT development)
install(EXPORT weir NAMESPACE weir:: FILE WeirExported.cmake DESTINATION ${config_dir} COMPONENT development)

# A program that links the static library must also link all that its layers do.
set(dependencies "")
foreach(layer IN LISTS layers)
  get_target_property(linked ${layer} LINK_LIBRARIES)
  list(APPEND dependencies ${linked})
endforeach()
list(FILTER dependencies EXCLUDE REGEX "^weir_")
list(REMOVE_DUPLICATES dependencies)
target_link_libraries(weir PRIVATE "$<INSTALL_INTERFACE:${dependencies}>")
get_target_property(library_type weir TYPE)
weir_describe_caf(caf_prefix caf_version)
set(pc_requires "")
set(pc_libs "")
if(library_type STREQUAL STATIC_LIBRARY)
  set(pc_requires "fmt hiredis libcrypto libssl libxml-2.0 prometheus-cpp-core protobuf spdlog sqlite3 yaml-0.1")
  set(pc_libs "-lboost_url -lcaf_core -lcctz")
endif()

configure_file(cmake/weirConfig.cmake.in ${generated}/weirConfig.cmake @ONLY)
write_basic_package_version_file(${generated}/weirConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${generated}/weirConfig.cmake ${generated}/weirConfigVersion.cmake cmake/FindCAF.cmake
              cmake/WeirDependencies.cmake
        DESTINATION ${config_dir} COMPONENT development)

# Its paths are relative to itself, so that it holds under any prefix.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(pc_caf_cflags "")
if(NOT caf_prefix STREQUAL /usr)
  set(pc_caf_cflags "-I${caf_prefix}/include")
  string(PREPEND pc_libs "-L${caf_prefix}/${CMAKE_INSTALL_LIBDIR} ")
endif()
configure_file(cmake/weir.pc.in ${generated}/weir.pc @ONLY)
install(FILES ${generated}/weir.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

if(TARGET weir_cli)
  if(library_type STREQUAL SHARED_LIBRARY)
    file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(weir_cli PROPERTIES INSTALL_RPATH $ORIGIN/${to_library})
  endif()
  add_custom_command(OUTPUT ${generated}/weir.1 ${generated}/weir.bash
                     COMMAND weir_cli manual > ${generated}/weir.1
                     COMMAND weir_cli completion > ${generated}/weir.bash
                     DEPENDS weir_cli)
  add_custom_target(weir_manual ALL DEPENDS ${generated}/weir.1 ${generated}/weir.bash)
  install(TARGETS weir_cli COMPONENT command)
  install(FILES ${generated}/weir.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT command)
  install(FILES ${generated}/weir.bash RENAME weir
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT command)
  install(FILES README.md CHANGELOG.md TYPE DOC COMPONENT command)
  install(DIRECTORY docs examples TYPE DOC COMPONENT command PATTERN CMakeLists.txt EXCLUDE)
  install(DIRECTORY config TYPE DOC COMPONENT command REGEX "\\.[ch]pp$|/CMakeLists.txt$|/job$" EXCLUDE)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Weir project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_COMMAND_PACKAGE_NAME weir)
  set(CPACK_DEBIAN_COMMAND_DESCRIPTION "The weir command, its manual page and its completion for bash.")
  set(CPACK_DEBIAN_COMMAND_PACKAGE_SECTION utils)
  set(CPACK_DEBIAN_COMMAND_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_COMMAND_PACKAGE_DEPENDS tzdata)
  set(CPACK_DEBIAN_COMMAND_PACKAGE_SUGGESTS ieee-data)
  set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libweir-dev)
  set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "The C++ library and its headers, for CMake and pkg-config.")
  set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
  string(JOIN ", " CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "weir (= ${PROJECT_VERSION})" libboost-url1.81-dev
         libboost1.81-dev libcaf-dev libcctz-dev libfmt-dev libhiredis-dev libprotobuf-dev libspdlog-dev
         libsqlite3-dev libssl-dev libxml2-dev libyaml-dev pkg-config prometheus-cpp-dev)
  include(CPack)
endif()
