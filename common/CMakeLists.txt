file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(warpline_common STATIC ${sources})
compile_in_batches(warpline_common)
target_link_libraries(warpline_common PUBLIC warpline_proto)
if(WARPLINE_CLI_ONLY)
  set_source_files_properties(demangle.cc PROPERTIES HEADER_FILE_ONLY ON)
else()
  target_link_libraries(warpline_common PUBLIC lib_demangle)
endif()
set_source_files_properties(process.cc PROPERTIES
  COMPILE_DEFINITIONS WARPLINE_VERSION="${PROJECT_VERSION}")
# Debian ships no static fmt or spdlog, so these two files compile them in.
set_source_files_properties(log.cc text.cc PROPERTIES
  COMPILE_DEFINITIONS "FMT_HEADER_ONLY;SPDLOG_FMT_EXTERNAL")
