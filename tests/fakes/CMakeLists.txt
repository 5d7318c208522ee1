# Stand-ins for NVIDIA's libraries and for a CUDA program, so that the collector runs without a GPU.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fakes)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fakes)

function(fake_library target name soversion)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${soversion})
  target_link_libraries(${target} PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE -Wl,-z,nodelete)
endfunction()

fake_library(fake_nvml nvidia-ml 1 nvml.cc nvml_processes.cc)
fake_library(fake_driver cuda 1 cuda_driver.cc cuda_launches.cc device_uuids.cc)
add_library(nvperf_host MODULE nvperf_host.cc)
foreach(major 12 13)
  fake_library(fake_cupti_${major} cupti ${major} cupti.cc cupti_metrics.cc cupti_paging.cc
               cupti_profiler.cc pm_sampling.cc)
  target_compile_definitions(fake_cupti_${major} PRIVATE FAKE_CUDA_MAJOR=${major})
endforeach()

add_executable(fake_cuda cuda_program.cc job_steps.cc memory_steps.cc)
target_link_libraries(fake_cuda PRIVATE cuda_headers ${CMAKE_DL_LIBS})

# The same steps for a Python program, which calls its main().
add_library(cuda_steps MODULE cuda_program.cc job_steps.cc memory_steps.cc)
set_target_properties(cuda_steps PROPERTIES CXX_VISIBILITY_PRESET default)
target_link_libraries(cuda_steps PRIVATE cuda_headers ${CMAKE_DL_LIBS})

# They find the fake driver beside them. As a plain run path would not, this holds for dlopen under
# a sanitizer too.
foreach(program fake_cuda cuda_steps)
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(${program} PROPERTIES BUILD_RPATH $ORIGIN)
  add_dependencies(${program} fake_driver)
endforeach()

add_library(network_mount MODULE network_mount.cc)
set_target_properties(network_mount PROPERTIES CXX_VISIBILITY_PRESET default)
target_compile_options(network_mount PRIVATE -fno-sanitize=all)

# Another host's clocks, and a program that sees through them.
add_library(skewed_clock MODULE skewed_clock.cc)
target_compile_options(skewed_clock PRIVATE -fno-sanitize=all)
target_link_libraries(skewed_clock PRIVATE ${CMAKE_DL_LIBS})
add_executable(true_marks true_marks.cc)
target_link_libraries(true_marks PRIVATE cuda_headers ${CMAKE_DL_LIBS})

# Compiling it is the test.
add_library(record_layout OBJECT ../agent/collector/record_layout.cc)
target_link_libraries(record_layout PRIVATE cuda_headers)

# A Vulkan or OpenCL driver or layer that misbehaves.
add_library(bad_driver MODULE bad_driver.cc)
target_compile_options(bad_driver PRIVATE -fno-sanitize=all)
target_link_libraries(bad_driver PRIVATE ${CMAKE_DL_LIBS})

foreach(layer compiler hardware newer)
  add_library(fake_vulkan_${layer} MODULE vulkan_${layer}.cc vulkan_layer.cc)
  target_include_directories(fake_vulkan_${layer} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(fake_vulkan_${layer} PRIVATE -fno-sanitize=all)
endforeach()

# PyTorch's allocator, in a folder for each way in which it may call libc10.so.
function(fake_torch variant binding)
  foreach(name c10 c10_cuda)
    set(target fake_${name}_${variant})
    add_library(${target} SHARED ${name}.cc)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} BUILD_RPATH $ORIGIN
      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/torch_${variant})
    target_compile_options(${target} PRIVATE ${ARGN})
    target_link_options(${target} PRIVATE LINKER:-z,relro,-z,${binding})
  endforeach()
  target_link_libraries(${target} PRIVATE fake_c10_${variant} Threads::Threads)
endfunction()
fake_torch(lazy lazy)
fake_torch(now now)
fake_torch(got now -fno-plt)
fake_torch(other lazy -DFAKE_SIGNED_TOTALS)
