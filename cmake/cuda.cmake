# Finds the CUDA Toolkit. The agent needs only its headers, since CUPTI is opened at run time;
# nvcc builds the example and the GPU workloads. CUDA_HOME, if set, is the only place searched.

if(DEFINED ENV{CUDA_HOME})
  set(cuda_roots $ENV{CUDA_HOME})
else()
  find_program(nvcc_on_path nvcc NO_CACHE)
  file(REAL_PATH "${nvcc_on_path}" nvcc_on_path)
  get_filename_component(nvcc_root "${nvcc_on_path}/../.." ABSOLUTE)
  set(cuda_roots ${nvcc_root} /usr/local/cuda /opt/cuda)
endif()

set(cuda_search PATHS ${cuda_roots} NO_DEFAULT_PATH
    PATH_SUFFIXES bin include extras/CUPTI/include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
find_path(CUDA_INCLUDE cuda.h ${cuda_search})
find_path(CUPTI_INCLUDE cupti.h ${cuda_search})
find_path(NVTX_INCLUDE nvtx3/nvToolsExt.h ${cuda_search})
find_program(NVCC nvcc ${cuda_search})

set(WARPLINE_HAVE_CUDA FALSE)
if(CUDA_INCLUDE AND CUPTI_INCLUDE AND NVTX_INCLUDE)
  file(STRINGS ${CUDA_INCLUDE}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
  if(cuda_version GREATER_EQUAL 12000)
    set(WARPLINE_HAVE_CUDA TRUE)
    add_library(cuda_headers INTERFACE)
    target_include_directories(cuda_headers SYSTEM INTERFACE
      ${CUDA_INCLUDE} ${CUPTI_INCLUDE} ${NVTX_INCLUDE})
  else()
    message(STATUS "The CUDA Toolkit in ${CUDA_INCLUDE} is older than 12.0")
  endif()
endif()

# Builds `source` into `output`, with machine code for Hopper and PTX for every GPU since Turing.
# Further arguments go to nvcc.
function(warpline_cuda_program target source output)
  get_filename_component(directory ${output} DIRECTORY)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${directory}
    COMMAND ${NVCC} -O2 -std=c++17 -lineinfo -gencode=arch=compute_75,code=compute_75
            -gencode=arch=compute_90,code=sm_90 -I${NVTX_INCLUDE} -I${PROJECT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output} -ldl ${ARGN}
    DEPENDS ${source} VERBATIM)
  add_custom_target(${target} ALL DEPENDS ${output})
endfunction()
