option(ITAC_INTEL_MODULE "Also provide the module under ITAC's name, intel-itac" ON)
set(ITAC_MODULE_DIR share/modulefiles CACHE STRING "Modulefiles, absolute or relative to the prefix")

set(names itac)
if(ITAC_INTEL_MODULE)
  list(APPEND names intel-itac)
endif()

# A modulefile holds its tree's path, so that it can be copied anywhere.
configure_file(fill.cmake.in fill.cmake @ONLY)
include(${CMAKE_CURRENT_BINARY_DIR}/fill.cmake)
fill_modulefiles(${ITAC_STAGE} ${ITAC_STAGE}/share/modulefiles)

set(filled ${CMAKE_CURRENT_BINARY_DIR}/filled)
install(CODE "include(\"${CMAKE_CURRENT_BINARY_DIR}/fill.cmake\")
              fill_modulefiles(\"\${CMAKE_INSTALL_PREFIX}\" \"${filled}\")")
foreach(name ${names})
  install(FILES ${filled}/${name}/${PROJECT_VERSION} ${filled}/${name}/${PROJECT_VERSION}.lua
          DESTINATION ${ITAC_MODULE_DIR}/${name})
endforeach()
