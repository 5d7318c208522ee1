find_program(NPM npm REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/* ${PROJECT_SOURCE_DIR}/proto/*.proto)
list(FILTER web_sources EXCLUDE REGEX "/src/gen/")
add_custom_command(OUTPUT web_assets.cc
  COMMAND ${web}/install-packages
  COMMAND ${NPM} run --silent build -- --outDir ${CMAKE_CURRENT_BINARY_DIR}/web --emptyOutDir
          --logLevel warn
  COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${CMAKE_CURRENT_BINARY_DIR}/web
          -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/web_assets.cc -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${web_sources} ${web}/index.html ${web}/package-lock.json ${web}/vite.config.ts
  WORKING_DIRECTORY ${web} COMMENT "Building the web application" VERBATIM)
add_library(warpline_web STATIC ${CMAKE_CURRENT_BINARY_DIR}/web_assets.cc)

add_library(warpline_server_core STATIC
  analysis/gpu_work.cc analysis/stats.cc analysis/steady_state.cc analysis/summary.cc
  api/agent_service.cc api/authenticator.cc api/grpc_server.cc api/http_routes.cc
  api/http_session.cc api/listener.cc api/paging.cc api/protocol_sniffer.cc api/router.cc
  api/service.cc api/validation.cc
  library/report_library.cc
  runs/fleet.cc runs/run_files.cc runs/run_queue.cc
  store/blob_store.cc store/catalog.cc store/migrations.cc
  trace/demangle.cc trace/load.cc
  server.cc)
target_link_libraries(warpline_server_core PUBLIC
  warpline_common warpline_web lib_sqlite lib_demangle)
# Beast is mostly templates, slow to compile and on no hot path.
set_source_files_properties(api/http_session.cc PROPERTIES COMPILE_OPTIONS -O1)

warpline_program(warpline-server main.cc)
target_link_libraries(warpline-server PRIVATE warpline_server_core)
