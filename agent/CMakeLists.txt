add_subdirectory(collector)
add_subdirectory(launcher)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/agent/(collector/.*|launcher/.*|main)\\.cc$")
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(FILTER sources EXCLUDE REGEX "/agent/inject/x86_64/")
endif()
add_library(warpline_agent_core STATIC ${sources})
target_link_libraries(warpline_agent_core PUBLIC warpline_common cuda_headers lib_dwarf)

warpline_program(warpline-agent main.cc)
target_link_libraries(warpline-agent PRIVATE warpline_agent_core)
add_dependencies(warpline-agent warpline_collector warpline_osrt warpline-record)
