# Lets what is built against a new glibc run on 2.28, by changing only how it is linked.
# tests/deploy/test_glibc.py names any symbol that is missing here.

# Defines a library that is used only at link time. It declares symbols where glibc 2.28 has them.
# glibc 2.34 moved them into libc under new versions, and still answers to the old ones.
function(old_glibc_library name soversion)
  set(source "")
  set(script "")
  set(versions)
  foreach(entry IN LISTS ARGN)
    if(entry MATCHES "^2\\.")
      set(version ${entry})
      # Arm's first glibc was 2.17.
      if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
        set(version 2.17)
      endif()
      list(APPEND versions ${version})
    else()
      string(APPEND source "void ${entry}(void) {}\n")
      string(APPEND symbols_${version} " ${entry};")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES versions)
  foreach(version IN LISTS versions)
    string(APPEND script "GLIBC_${version} { global:${symbols_${version}} };\n")
  endforeach()
  set(directory ${PROJECT_BINARY_DIR}/glibc)
  file(GENERATE OUTPUT ${directory}/${name}.c CONTENT "${source}")
  file(GENERATE OUTPUT ${directory}/${name}.map CONTENT "${script}")
  add_library(old_${name} SHARED ${directory}/${name}.c)
  set_target_properties(old_${name} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${soversion} LIBRARY_OUTPUT_DIRECTORY ${directory})
  target_compile_options(old_${name} PRIVATE -fno-sanitize=all)
  target_link_options(old_${name} PRIVATE -nostdlib -Wl,--version-script=${directory}/${name}.map)
endfunction()

old_glibc_library(dl 2 2.2.5 dladdr dlclose dlerror dlopen dlsym dlvsym 2.3.3 dlinfo)
old_glibc_library(pthread 0
  2.2.5 __pthread_key_create pthread_attr_getstacksize pthread_attr_setstacksize pthread_create
        pthread_detach pthread_getspecific pthread_join pthread_key_create pthread_key_delete
        pthread_kill pthread_mutex_trylock pthread_mutexattr_destroy pthread_mutexattr_init
        pthread_mutexattr_settype pthread_once pthread_rwlock_destroy pthread_rwlock_init
        pthread_rwlock_rdlock pthread_rwlock_tryrdlock pthread_rwlock_trywrlock
        pthread_rwlock_unlock pthread_rwlock_wrlock pthread_setspecific pthread_sigmask
        pthread_mutex_timedlock
  2.3.3 pthread_condattr_setclock
  2.12 pthread_getname_np pthread_setname_np)

# What no old library has is supplied by compat.cc, as __wrap_NAME.
set(compat_source ${PROJECT_SOURCE_DIR}/deploy/glibc/compat.cc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${compat_source})
file(READ ${compat_source} compat_text)
string(REGEX MATCHALL "\"__wrap_[a-z0-9_]+" wrap_options "${compat_text}")
list(TRANSFORM wrap_options REPLACE "\"__wrap_" "-Wl,--wrap=")
add_library(glibc_compat OBJECT EXCLUDE_FROM_ALL ${compat_source})

# Makes the program `name` need only glibc 2.28. Sanitizers intercept the current versions of these
# same symbols, so their builds are left alone.
function(link_for_old_glibc name)
  if(WARPLINE_SANITIZE OR CMAKE_CXX_FLAGS MATCHES "-fsanitize="
     OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    return()
  endif()
  target_link_libraries(${name} PRIVATE glibc_compat old_pthread old_dl)
  # The archives that need the old libraries come after them, too late for --as-needed.
  target_link_options(${name} PRIVATE -Wl,--no-as-needed ${wrap_options})
  # With a search path, the loader would find the empty libraries above.
  set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)
endfunction()
