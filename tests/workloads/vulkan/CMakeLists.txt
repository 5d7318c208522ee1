find_program(GLSLANG glslangValidator)
find_library(VULKAN_LOADER vulkan)
if(NOT GLSLANG OR NOT VULKAN_LOADER)
  message(STATUS "No glslangValidator or no Vulkan loader found: the Vulkan tests will be skipped")
  return()
endif()

set(shaders noise.frag stir.comp strips.vert water.frag)
foreach(shader IN LISTS shaders)
  string(MAKE_C_IDENTIFIER ${shader} array)
  add_custom_command(OUTPUT ${shader}.h DEPENDS ${shader} common.glsl
    COMMAND ${GLSLANG} --quiet -V --vn ${array} -o ${shader}.h
            ${CMAKE_CURRENT_SOURCE_DIR}/${shader})
endforeach()
list(TRANSFORM shaders APPEND .h)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
warpline_program(vulkan_cases ${sources} ${shaders})
set_target_properties(vulkan_cases PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(vulkan_cases PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(vulkan_cases PRIVATE
  ${VULKAN_LOADER} cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
