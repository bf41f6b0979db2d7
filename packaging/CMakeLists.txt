# What is installed besides programs and libraries.

set(ITAC_SHARE_DIR share CACHE STRING "Man pages and examples, absolute or relative to the prefix")
set(ITAC_UNIT_DIR share/itac CACHE STRING "systemd units, absolute or relative to the prefix")

# The site's file and its man page come from the table of settings, through itac itself.
set(site_file ${ITAC_STAGE}/etc/itac/itac.yaml)
add_custom_command(
  OUTPUT ${site_file} itac.yaml.5
  COMMAND ${CMAKE_COMMAND} -E make_directory ${ITAC_STAGE}/etc/itac
  COMMAND $<TARGET_FILE:itac> config init --site - > ${site_file}
  COMMAND $<TARGET_FILE:itac> config reference --man > settings.roff
  COMMAND sed -e "/^@SETTINGS@/{r settings.roff" -e "d}"
          ${PROJECT_SOURCE_DIR}/docs/man/itac.yaml.5.in > itac.yaml.5
  DEPENDS itac ${PROJECT_SOURCE_DIR}/docs/man/itac.yaml.5.in
  VERBATIM)
add_custom_target(site_file ALL DEPENDS ${site_file} itac.yaml.5)

# A site's own file is never replaced. These templates name the prefix, known only when installing.
configure_file(install.cmake.in install.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/itac.conf ${site_file} publish.yaml
        DESTINATION ${ITAC_SHARE_DIR}/itac)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/itac-publish.service systemd/itac-publish.timer
        DESTINATION ${ITAC_UNIT_DIR})

install(FILES itac.bash DESTINATION ${ITAC_SHARE_DIR}/bash-completion/completions RENAME itac)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/itac.yaml.5 DESTINATION ${ITAC_SHARE_DIR}/man/man5)
foreach(section 1 3 5 8)
  file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/man/*.${section})
  if(pages)
    install(FILES ${pages} DESTINATION ${ITAC_SHARE_DIR}/man/man${section})
  endif()
endforeach()
