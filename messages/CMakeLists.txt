file(GLOB protos CONFIGURE_DEPENDS *.proto)
foreach(proto IN LISTS protos)
  file(STRINGS ${proto} imports REGEX "^import \"messages/")
  list(TRANSFORM imports REPLACE "^import \"([^\"]+)\".*" "${PROJECT_SOURCE_DIR}/\\1")
  cmake_path(GET proto STEM stem)
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h
    COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR} ${proto}
    DEPENDS ${proto} ${imports})
  list(APPEND generated ${stem}.pb.cc)
endforeach()

add_library(weir_messages OBJECT ${generated})
weir_relocatable(weir_messages)
target_compile_features(weir_messages PUBLIC cxx_std_23)
target_include_directories(weir_messages SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(weir_messages PUBLIC protobuf::libprotobuf)
