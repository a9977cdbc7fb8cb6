# A user's project, which tools/check-package builds in each way that Weir can be had.
cmake_minimum_required(VERSION 4.4)
project(user LANGUAGES CXX)

if(WAY STREQUAL fetched)
  include(FetchContent)
  FetchContent_Declare(weir GIT_REPOSITORY ${WEIR_URL} GIT_TAG ${WEIR_COMMIT} ${WEIR_FOLDERS})
  FetchContent_MakeAvailable(weir)
elseif(WAY STREQUAL nested)
  add_subdirectory(${WEIR_SOURCE} ${WEIR_BINARY})
else()
  find_package(weir 0.1 REQUIRED)
  add_executable(parts parts.cpp)
  target_link_libraries(parts PRIVATE weir::caf)
endif()

add_executable(first_pipeline first_pipeline.cpp)
target_link_libraries(first_pipeline PRIVATE weir::weir)
