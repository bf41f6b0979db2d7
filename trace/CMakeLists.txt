pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# The names alone, for code that may use nothing but libc.
add_library(itac_functions STATIC functions.c)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/functions.c$")
add_library(itac_trace STATIC ${sources})
target_include_directories(itac_trace PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(itac_trace PUBLIC itac_functions itac_common PkgConfig::ZSTD)
