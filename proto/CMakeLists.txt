find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

set(stems allocation counters cpu graphics report run page live agent access statistics timeline
          diagnosis kernels flame frames memory comparison export top api local)
list(TRANSFORM stems PREPEND warpline/v1/)
list(TRANSFORM stems APPEND .proto OUTPUT_VARIABLE protos)
list(TRANSFORM stems APPEND .pb.cc OUTPUT_VARIABLE sources)
list(APPEND sources warpline/v1/agent.grpc.pb.cc warpline/v1/api.grpc.pb.cc)

# Named too, or the build that changes them would keep objects compiled against the old ones.
list(TRANSFORM sources REPLACE "[.]cc$" ".h" OUTPUT_VARIABLE headers)

add_custom_command(OUTPUT ${sources} ${headers}
  COMMAND ${PROTOC} -I. --cpp_out=${CMAKE_CURRENT_BINARY_DIR} --grpc_out=${CMAKE_CURRENT_BINARY_DIR}
          --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${protos}
  DEPENDS ${protos} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)

add_library(warpline_proto STATIC ${sources})
# Generated code is on no hot path, and -O1 halves its compile time.
target_compile_options(warpline_proto PRIVATE -w -O1)
target_include_directories(warpline_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(warpline_proto PUBLIC lib_base)

# Other tools' formats, which only the server reads and writes.
if(NOT WARPLINE_CLI_ONLY)
  set(stems foreign/perfetto foreign/pprof foreign/xplane)
  list(TRANSFORM stems APPEND .proto OUTPUT_VARIABLE protos)
  list(TRANSFORM stems APPEND .pb.cc OUTPUT_VARIABLE sources)
  list(TRANSFORM stems APPEND .pb.h OUTPUT_VARIABLE headers)
  add_custom_command(OUTPUT ${sources} ${headers}
    COMMAND ${PROTOC} -I. --cpp_out=${CMAKE_CURRENT_BINARY_DIR} ${protos}
    DEPENDS ${protos} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
  add_library(warpline_foreign_proto STATIC ${sources})
  target_compile_options(warpline_foreign_proto PRIVATE -w)
  target_link_libraries(warpline_foreign_proto PUBLIC warpline_proto)
endif()
