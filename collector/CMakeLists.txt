add_library(itac_abi STATIC abi/abi.c)
target_link_libraries(itac_abi PUBLIC ${CMAKE_DL_LIBS})

# All that the shared and the static library have in common.
file(GLOB sources CONFIGURE_DEPENDS *.c shapes/*.c vt/*.c)
list(FILTER sources EXCLUDE REGEX "/lookup.c$")
add_library(itac_collector OBJECT ${sources})
target_compile_options(itac_collector PRIVATE -fno-semantic-interposition -fno-plt)
target_link_libraries(itac_collector PUBLIC itac_abi itac_launcher itac_config_core itac_functions
                                            itac_common Threads::Threads)

add_library(VT SHARED entries.S lookup.c)
target_link_libraries(VT PRIVATE itac_collector)
# It registers exit handlers, so it must never be unloaded.
target_link_options(VT PRIVATE -Wl,-z,nodelete -Wl,-z,defs -Wl,-Bsymbolic)
itac_install(VT ${ITAC_SLIB_DIR})

file(GLOB extensions CONFIGURE_DEPENDS */*.cmake)
foreach(extension ${extensions})
  include(${extension})
endforeach()
