warpline_program(inject_library inject_library.cc)
target_link_libraries(inject_library PRIVATE warpline_agent_core)

add_library(injected SHARED injected.c)
target_link_libraries(injected PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_executable(attach_cases ../../workloads/attach_cases.cc ../../workloads/held_registers.cc)
target_link_libraries(attach_cases PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
