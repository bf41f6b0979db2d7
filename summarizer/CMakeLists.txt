pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
find_library(LIBIBERTY libiberty.a REQUIRED)
find_path(DEMANGLE_INCLUDE demangle.h PATH_SUFFIXES libiberty REQUIRED)

add_library(itac_summarizer STATIC)
target_include_directories(itac_summarizer SYSTEM PRIVATE ${DEMANGLE_INCLUDE})
target_link_libraries(itac_summarizer
  PUBLIC itac_trace itac_config itac_common PkgConfig::JANSSON Threads::Threads m
  PRIVATE PkgConfig::LIBDW ${LIBIBERTY})
# Parts of the report register themselves, so nothing refers to their objects.
target_link_options(itac_summarizer INTERFACE
  "LINKER:--whole-archive,$<TARGET_FILE:itac_summarizer>,--no-whole-archive")

# A folder's own .cmake file may add libraries to itac_summarizer, and take the sources of its
# programs out of summarizer_sources.
file(GLOB_RECURSE summarizer_sources CONFIGURE_DEPENDS *.c)
file(GLOB folder_rules CONFIGURE_DEPENDS */*.cmake)
foreach(rules ${folder_rules})
  include(${rules})
endforeach()
target_sources(itac_summarizer PRIVATE ${summarizer_sources})
