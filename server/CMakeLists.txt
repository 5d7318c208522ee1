find_program(NPM npm REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*
     ${PROJECT_SOURCE_DIR}/proto/warpline/*.proto)
list(FILTER web_sources EXCLUDE REGEX "/src/gen/")
add_custom_command(OUTPUT web_assets.cc
  COMMAND ${web}/install-packages
  COMMAND ${NPM} run --silent build -- --outDir ${CMAKE_CURRENT_BINARY_DIR}/web --emptyOutDir
          --logLevel warn
  COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${CMAKE_CURRENT_BINARY_DIR}/web
          -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/web_assets.cc -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${web_sources} ${web}/index.html ${web}/package-lock.json ${web}/vite.config.ts
          ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  WORKING_DIRECTORY ${web} COMMENT "Building the web application" VERBATIM)
add_library(warpline_web STATIC ${CMAKE_CURRENT_BINARY_DIR}/web_assets.cc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(main|flags|huge_pages)\\.cc$")
add_library(warpline_server_core STATIC ${sources})
compile_in_batches(warpline_server_core)
target_link_libraries(warpline_server_core PUBLIC warpline_common warpline_web lib_sqlite)
target_link_libraries(warpline_server_core PRIVATE warpline_foreign_proto lib_pqxx lib_spirv)
target_include_directories(warpline_server_core SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})
# Beast is mostly templates, slow to compile and on no hot path.
set_source_files_properties(api/http_session.cc PROPERTIES COMPILE_OPTIONS -O1)

warpline_program(warpline-server main.cc flags.cc huge_pages.cc)
target_link_libraries(warpline-server PRIVATE warpline_server_core)
