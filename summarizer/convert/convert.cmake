# Some distributions have dropped OTF 1. Without it, that one format is left out.
find_library(OTF1_LIBRARY NAMES open-trace-format otf)
find_path(OTF1_INCLUDE OTF_WStream.h PATH_SUFFIXES open-trace-format otf)
if(OTF1_LIBRARY AND OTF1_INCLUDE)
  target_include_directories(itac_summarizer SYSTEM PRIVATE ${OTF1_INCLUDE})
  target_link_libraries(itac_summarizer PRIVATE ${OTF1_LIBRARY})
else()
  message(STATUS "No OTF 1 library: itac convert will not write otf")
  list(FILTER summarizer_sources EXCLUDE REGEX "/convert/formats/otf1.c$")
endif()

list(FILTER summarizer_sources EXCLUDE REGEX "/convert/stftool.c$")
add_executable(stftool convert/stftool.c)
target_link_libraries(stftool PRIVATE itac_summarizer)
itac_install(stftool ${ITAC_BIN_DIR})
add_custom_command(TARGET stftool POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink stftool ${ITAC_STAGE}/${ITAC_BIN_DIR}/xstftool)
install(FILES ${ITAC_STAGE}/${ITAC_BIN_DIR}/xstftool DESTINATION ${ITAC_BIN_DIR})
