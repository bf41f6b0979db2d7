file(GLOB check_sources CONFIGURE_DEPENDS check/*.c)
list(FILTER check_sources EXCLUDE REGEX "/libvtmc.c$")
target_sources(itac_collector PRIVATE ${check_sources})

# A whole copy: a library that a preloaded one merely needs comes after MPI in the search order.
add_library(VTmc SHARED entries.S lookup.c check/libvtmc.c)
target_link_libraries(VTmc PRIVATE itac_collector)
target_link_options(VTmc PRIVATE -Wl,-z,nodelete -Wl,-z,defs -Wl,-Bsymbolic
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/vt/versions.map)
itac_install(VTmc ${ITAC_SLIB_DIR})
