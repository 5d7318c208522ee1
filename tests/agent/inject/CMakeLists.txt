foreach(name attach_cycles inject_library)
  warpline_program(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE warpline_agent_core)
endforeach()

add_library(injected SHARED injected.c)
target_link_libraries(injected PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_executable(attach_cases ../../workloads/attach_cases.cc ../../workloads/held_registers.cc)
target_link_libraries(attach_cases PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
