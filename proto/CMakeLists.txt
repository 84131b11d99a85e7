set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB definitions CONFIGURE_DEPENDS *.proto)
list(FILTER definitions EXCLUDE REGEX "/ha\\.proto$")

set(messages job_graph snapshot control)
list(TRANSFORM messages REPLACE ".+" "${generated}/proto/\\0.pb.cc")
set(service ${generated}/proto/control_service.pb.cc ${generated}/proto/control_service.grpc.pb.cc)
add_custom_command(
  OUTPUT ${messages} ${service}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out=${generated} ${definitions}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --grpc_out=${generated}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
          ${CMAKE_CURRENT_SOURCE_DIR}/control_service.proto
  DEPENDS ${definitions})

add_library(weir_proto STATIC ${messages})
target_include_directories(weir_proto SYSTEM PUBLIC ${generated})
target_link_libraries(weir_proto PUBLIC protobuf::libprotobuf)
target_compile_options(weir_proto PRIVATE -w -O1)

add_library(weir_proto_service STATIC ${service})
target_link_libraries(weir_proto_service PUBLIC weir_proto gRPC::grpc++)
target_compile_options(weir_proto_service PRIVATE -w -O1)

# Apart from the rest, so that a change to it recompiles only the JobManager.
add_custom_command(
  OUTPUT ${generated}/proto/ha.pb.cc ${generated}/proto/ha.pb.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out=${generated}
          ${CMAKE_CURRENT_SOURCE_DIR}/ha.proto
  DEPENDS ha.proto ${definitions})
add_library(weir_proto_ha STATIC ${generated}/proto/ha.pb.cc)
target_link_libraries(weir_proto_ha PUBLIC weir_proto)
target_compile_options(weir_proto_ha PRIVATE -w -O1)

set_target_properties(weir_proto weir_proto_service PROPERTIES UNITY_BUILD OFF) # protoc reuses private names.
