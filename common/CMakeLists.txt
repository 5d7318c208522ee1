add_library(warpline_common STATIC
  channel.cc endpoint.cc file.cc json.cc log.cc output_log.cc process.cc shutdown.cc text.cc
  tls.cc token.cc units.cc
  report/chunk.cc report/reader.cc report/slice_codec.cc report/writer.cc)
target_link_libraries(warpline_common PUBLIC warpline_proto)
set_source_files_properties(process.cc PROPERTIES
  COMPILE_DEFINITIONS WARPLINE_VERSION="${PROJECT_VERSION}")
# Debian ships no static fmt or spdlog, so these two files compile them in.
set_source_files_properties(log.cc text.cc PROPERTIES
  COMPILE_DEFINITIONS "FMT_HEADER_ONLY;SPDLOG_FMT_EXTERNAL")
