# Checks for the headers of Vulkan and OpenCL. The collector is a layer of both, and links neither.

include(CheckCXXSourceCompiles)

function(warpline_require_headers result what package code)
  check_cxx_source_compiles("${code}\nint main() {}" ${result})
  if(NOT ${result})
    # So that the next attempt looks again.
    unset(${result} CACHE)
    message(FATAL_ERROR "The agent needs the headers of ${what}: install ${package}, or give their "
                        "folder with -DCMAKE_CXX_FLAGS=-isystemFOLDER. -DWARPLINE_CLI_ONLY=ON "
                        "builds the command line without them.")
  endif()
endfunction()

warpline_require_headers(HAVE_VULKAN_HEADERS "Vulkan 1.3.239 or later" libvulkan-dev [[
#include <vulkan/vk_layer.h>
static_assert(VK_HEADER_VERSION_COMPLETE >= VK_MAKE_API_VERSION(0, 1, 3, 239));]])
warpline_require_headers(HAVE_OPENCL_HEADERS "OpenCL 3.0 with CL/cl_layer.h" opencl-c-headers [[
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>]])
