add_subdirectory(collector)

add_library(warpline_agent_core STATIC
  host/checks.cc host/counter_probe.cc host/inspect.cc host/nvml.cc host/proc_facts.cc
  run/clock_map.cc run/collector_memory.cc run/collector_socket.cc run/cuda_recorder.cc
  run/host_inspector.cc run/keeper.cc run/nvtx_recorder.cc run/output_spooler.cc run/policy.cc
  run/preflight.cc run/proc_stat.cc run/process_recorder.cc run/process_tracks.cc
  run/process_tree.cc run/recorder.cc run/run.cc
  link/link.cc link/run_table.cc link/spool.cc link/uploader.cc)
target_link_libraries(warpline_agent_core PUBLIC warpline_common cuda_headers)

warpline_program(warpline-agent main.cc)
target_link_libraries(warpline-agent PRIVATE warpline_agent_core)
add_dependencies(warpline-agent warpline_collector)
