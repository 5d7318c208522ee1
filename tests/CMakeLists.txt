# ---- Programs that the end-to-end tests, the GPU tests and the benchmarks run

set(programs ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${programs})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${programs})

warpline_program(dump_report support/dump_report.cc)
target_link_libraries(dump_report PRIVATE warpline_server_core)

warpline_program(glibc_cases deploy/glibc_cases.cc)

warpline_program(cpu_cases workloads/cpu_cases.cc)
target_compile_options(cpu_cases PRIVATE -O2 -g -fomit-frame-pointer)
target_link_libraries(cpu_cases PRIVATE Threads::Threads)

file(GLOB generators CONFIGURE_DEPENDS bench/generate_*.cc bench/catalog_speed.cc)
foreach(source IN LISTS generators)
  get_filename_component(name ${source} NAME_WE)
  warpline_program(${name} ${source})
  target_link_libraries(${name} PRIVATE warpline_server_core)
endforeach()

function(nvtx_program name source)
  warpline_program(${name} ${source})
  target_link_libraries(${name} PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

if(WARPLINE_HAVE_CUDA)
  # With -fexceptions, a cancelled thread's cleanup runs only if the stack can be unwound.
  add_executable(os_calls workloads/os_calls.c)
  target_compile_options(os_calls PRIVATE -O2 -g -fexceptions -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
  target_link_libraries(os_calls PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

  warpline_program(os_call_cost bench/os_call_cost.cc)
  target_link_libraries(os_call_cost PRIVATE Threads::Threads)

  nvtx_program(nvtx_cases workloads/nvtx_cases.cc)
  nvtx_program(nvtx_cost bench/nvtx_cost.cc)

  find_library(OPENCL_LOADER OpenCL)
  if(OPENCL_LOADER)
    foreach(name opencl_cases opencl_problems)
      nvtx_program(${name} workloads/${name}.cc)
      target_link_libraries(${name} PRIVATE ${OPENCL_LOADER})
    endforeach()
  endif()

  find_library(CUPTI_LIBRARY cupti NO_DEFAULT_PATH
    PATHS ${CUPTI_INCLUDE}/../lib64 ${CUPTI_INCLUDE}/../lib)
  # The single-call switches came with CUDA 12.6.
  if(CUPTI_LIBRARY AND cuda_version GREATER_EQUAL 12060)
    add_library(bare_cupti MODULE bench/bare_cupti.cc ../agent/collector/call_filter.cc)
    target_link_libraries(bare_cupti PRIVATE cuda_headers ${CUPTI_LIBRARY})
  endif()
endif()

if(WARPLINE_HAVE_CUDA AND NVCC)
  foreach(name collector_cases kernel_cases long_jobs memory_cases more_kernel_cases
               replay_cases)
    warpline_cuda_program(${name} workloads/${name}.cu ${programs}/${name})
  endforeach()
  foreach(name timeline_cases launch_storm)
    warpline_cuda_program(${name} workloads/${name}.cu ${programs}/${name})
    # torch.profiler and Proton see only their own process, so they call these as libraries.
    warpline_cuda_program(${name}_library workloads/${name}.cu ${programs}/${name}.so
                          -shared -Xcompiler=-fPIC)
  endforeach()
endif()

if(WARPLINE_HAVE_CUDA)
  add_subdirectory(fakes)
  add_subdirectory(workloads/pipelines)
  add_subdirectory(workloads/vulkan)
endif()
if(WARPLINE_HAVE_CUDA AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(agent/inject)
endif()
include(unit_tests.cmake)
include(scale_out/scale_out.cmake)
include(fuzz/fuzz.cmake)
