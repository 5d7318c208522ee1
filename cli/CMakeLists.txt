add_library(warpline_cli_core STATIC
  child.cc client.cc duration.cc local.cc
  commands/access.cc commands/hosts.cc commands/profile.cc commands/report_parts.cc
  commands/reports.cc
  commands/run_follower.cc commands/runs.cc commands/serve.cc
  output/json_object.cc output/report_view.cc output/symbol.cc output/table.cc output/terminal.cc
  output/units.cc)
target_link_libraries(warpline_cli_core PUBLIC warpline_common)

warpline_program(warpline main.cc)
target_link_libraries(warpline PRIVATE warpline_cli_core)
# CLI11 is mostly templates, slow to compile and run once.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O1)
