# `cmake --install`, whole or by --component cli, server or agent. The programs find each other and
# the collector beside themselves, so all share one directory, and bin/ holds relative links.

set(private_directory lib/warpline)

function(warpline_install_program name component)
  install(TARGETS ${name} DESTINATION ${private_directory} COMPONENT ${component})
  set(link ${PROJECT_BINARY_DIR}/links/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
  file(CREATE_LINK ../${private_directory}/${name} ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION bin COMPONENT ${component})
endfunction()

warpline_install_program(warpline cli)
if(TARGET warpline-server)
  warpline_install_program(warpline-server server)
endif()
if(TARGET warpline-agent)
  warpline_install_program(warpline-agent agent)
  install(TARGETS warpline_collector warpline_osrt DESTINATION ${private_directory} COMPONENT agent)
  install(DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/vulkan DESTINATION ${private_directory}
    COMPONENT agent)
  if(TARGET warpline-record)
    install(TARGETS warpline-record DESTINATION ${private_directory} COMPONENT agent)
  endif()
  install(TARGETS example_nvtx DESTINATION ${private_directory}/examples COMPONENT agent)
endif()
