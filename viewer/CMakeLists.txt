pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd zlib)

# The assembler builds the pages in as they are.
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS pages/*.html pages/*.css pages/*.js pages/*.svg)
set(PAGE_DATA "")
set(PAGE_ROWS "")
foreach(file ${page_files})
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR}/pages ${file})
  string(MAKE_C_IDENTIFIER page_${name} symbol)
  string(APPEND PAGE_DATA "BUILD_IN(${symbol}, \"${file}\");\n")
  string(APPEND PAGE_ROWS "    {\"${name}\", ${symbol}, ${symbol}_end},\n")
endforeach()
configure_file(pages.c.in pages.c @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/pages.c PROPERTIES
  OBJECT_DEPENDS "${page_files}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(traceanalyzer ${sources} ${CMAKE_CURRENT_BINARY_DIR}/pages.c)
target_compile_options(traceanalyzer PRIVATE -ftree-vectorize)
target_link_libraries(traceanalyzer PRIVATE itac_summarizer PkgConfig::MICROHTTPD)
itac_install(traceanalyzer ${ITAC_BIN_DIR})
