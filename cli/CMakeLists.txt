file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\.cc$")
add_library(warpline_cli_core STATIC ${sources})
compile_in_batches(warpline_cli_core)
target_link_libraries(warpline_cli_core PUBLIC warpline_common)

warpline_program(warpline main.cc)
target_link_libraries(warpline PRIVATE warpline_cli_core)
# CLI11 is mostly templates, slow to compile and run once.
file(GLOB flags flags/*.cc)
set_source_files_properties(main.cc ${flags} PROPERTIES COMPILE_OPTIONS -O1)
