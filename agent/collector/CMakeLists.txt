# Defines a library that is used only at link time. It declares symbols where glibc 2.28 has them.
# glibc 2.34 moved them into libc under new versions, and still answers to the old ones.
function(old_glibc_library name soversion)
  set(source "")
  set(script "")
  set(versions)
  foreach(entry IN LISTS ARGN)
    string(REPLACE "@" ";" entry ${entry})
    list(GET entry 0 symbol)
    list(GET entry 1 version)
    # Arm's first glibc was 2.17.
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
      set(version 2.17)
    endif()
    string(APPEND source "void ${symbol}(void) {}\n")
    string(APPEND symbols_${version} " ${symbol};")
    list(APPEND versions ${version})
  endforeach()
  list(REMOVE_DUPLICATES versions)
  foreach(version IN LISTS versions)
    string(APPEND script "GLIBC_${version} { global:${symbols_${version}} };\n")
  endforeach()
  file(GENERATE OUTPUT ${name}.c CONTENT "${source}")
  file(GENERATE OUTPUT ${name}.map CONTENT "${script}")
  add_library(old_${name} SHARED ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  set_target_properties(old_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${soversion})
  target_link_options(old_${name} PRIVATE
    -nostdlib -Wl,--version-script=${CMAKE_CURRENT_BINARY_DIR}/${name}.map)
endfunction()

old_glibc_library(dl 2 dlopen@2.2.5 dlsym@2.2.5 dlerror@2.2.5)
old_glibc_library(pthread 0
  pthread_create@2.2.5 pthread_detach@2.2.5 pthread_key_create@2.2.5 pthread_once@2.2.5
  pthread_setspecific@2.2.5 pthread_sigmask@2.2.5 pthread_setname_np@2.12)

add_library(warpline_collector_objects OBJECT
  block_writer.cc buffer_pool.cc call_filter.cc connection.cc cuda_tracer.cc cupti_api.cc
  cupti_session.cc nvtx.cc nvtx_strings.cc sync_calls.cc thread_state.cc translator.cc)
target_link_libraries(warpline_collector_objects PUBLIC cuda_headers)
target_compile_options(warpline_collector_objects PRIVATE
  -fPIC -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden -fno-sanitize=all)

add_library(warpline_collector MODULE $<TARGET_OBJECTS:warpline_collector_objects>)
# Linked as C, so that any use of the C++ runtime fails the build. It is never unloaded, because
# threads, exit handlers and NVTX clients keep pointers into it.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set_target_properties(warpline_collector PROPERTIES
  LINKER_LANGUAGE C SKIP_BUILD_RPATH ON LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_libraries(warpline_collector PRIVATE old_dl old_pthread)
target_link_options(warpline_collector PRIVATE -Wl,-z,defs,-z,nodelete,-z,now
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
