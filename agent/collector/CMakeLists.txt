# The range profiler came with CUDA 12.6.
set(counters watcher_absent)
if(cuda_version GREATER_EQUAL 12060)
  set(counters agent_line context_gate gpu_claim launch meter pc_sampler profiler_api
               range_profiler selector source_map watcher)
endif()
list(APPEND counters range_filter)
list(TRANSFORM counters REPLACE ".+" "counters/\\0.cc")

add_library(warpline_collector_objects OBJECT ${counters}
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
