# Third-party libraries, as static archives, so that each program needs only libc on a GPU host.

find_package(Threads REQUIRED)

# Defines `target` as one link group of the named archives, whose order then does not matter.
function(warpline_archives target)
  set(archives)
  foreach(name IN LISTS ARGN)
    find_library(ARCHIVE_${name} lib${name}.a REQUIRED)
    mark_as_advanced(ARCHIVE_${name})
    list(APPEND archives ${ARCHIVE_${name}})
  endforeach()
  list(JOIN archives "," archives)
  add_library(${target} INTERFACE)
  target_link_libraries(${target} INTERFACE
    "-Wl,--start-group,${archives},--end-group" Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

find_library(ARCHIVE_absl_base libabsl_base.a REQUIRED)
get_filename_component(absl_directory ${ARCHIVE_absl_base} DIRECTORY)
file(GLOB absl RELATIVE ${absl_directory} ${absl_directory}/libabsl_*.a)
list(TRANSFORM absl REPLACE "^lib(.*)\\.a$" "\\1")

warpline_archives(lib_base grpc++ grpc gpr upb address_sorting protobuf re2 cares ssl crypto z zstd
                  ${absl})
if(NOT WARPLINE_CLI_ONLY)
  warpline_archives(lib_sqlite SQLiteCpp sqlite3)
  # It calls the host's libpq, through server/store/postgres/libpq.cc.
  warpline_archives(lib_pqxx pqxx)
  warpline_archives(lib_spirv SPIRV-Tools)
  warpline_archives(lib_demangle iberty)
  warpline_archives(lib_dwarf dw elf z)
  # Headers only.
  find_path(RAPIDJSON_INCLUDE_DIR rapidjson/document.h REQUIRED)
endif()

# Most of a source's compile time goes to protobuf's headers, which a batch reads once.
function(compile_in_batches target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${WARPLINE_UNITY} UNITY_BUILD_BATCH_SIZE 24)
endfunction()

function(warpline_program name)
  add_executable(${name} ${ARGN})
  target_link_options(${name} PRIVATE
    -static-libstdc++ -static-libgcc -Wl,--gc-sections,-z,relro,-z,now)
  link_for_old_glibc(${name})
endfunction()
