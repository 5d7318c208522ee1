set(examples ${PROJECT_BINARY_DIR}/examples)

warpline_program(example_nvtx nvtx_pipeline.cc)
target_link_libraries(example_nvtx PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(example_nvtx PROPERTIES
  OUTPUT_NAME nvtx_pipeline RUNTIME_OUTPUT_DIRECTORY ${examples})

if(NVCC)
  warpline_cuda_program(example_cuda heat.cu ${examples}/heat)
endif()
