# The publisher is a program of its own, so that no other command pays for loading libcurl.
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)
list(FILTER summarizer_sources EXCLUDE REGEX "/publish/publisher/")
file(GLOB publisher_sources CONFIGURE_DEPENDS publish/publisher/*.c)
add_executable(itac-publish ${publisher_sources} publish/record.c)
target_link_libraries(itac-publish PRIVATE itac_config PkgConfig::JANSSON PkgConfig::CURL m)
itac_install(itac-publish ${ITAC_LIBEXEC_DIR})
