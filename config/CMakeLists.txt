# table/*.def become one include, so that an area adds its settings in a file of its own.
file(GLOB tables CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} table/*.def)
list(REMOVE_ITEM tables config/table/general.def)
list(PREPEND tables config/table/general.def)
list(TRANSFORM tables REPLACE "(.+)" "#include \"\\1\"\n")
string(JOIN "" rows ${tables})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/config/table.inc CONTENT "${rows}")

# The core needs only libc and never exits: the collector links it.
file(GLOB core_sources CONFIGURE_DEPENDS *.c)
add_library(itac_config_core STATIC ${core_sources})
target_include_directories(itac_config_core PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(itac_config_core PUBLIC itac_common itac_functions)

set(ITAC_SITE_FILE etc/itac/itac.yaml CACHE STRING
    "The site's settings, absolute or relative to the prefix")

pkg_check_modules(YAML REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)
file(GLOB layer_sources CONFIGURE_DEPENDS layers/*.c)
add_library(itac_config STATIC ${layer_sources})
target_compile_definitions(itac_config PRIVATE ITAC_SITE_FILE="${ITAC_SITE_FILE}")
target_link_libraries(itac_config PUBLIC itac_config_core PkgConfig::YAML)
