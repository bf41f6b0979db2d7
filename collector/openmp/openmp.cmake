add_library(VTomp SHARED openmp/regions.c openmp/gomp.c openmp/ompt.c)
# A tail call would write back arguments that the caller never passed; see WORDS in gomp.c.
target_compile_options(VTomp PRIVATE -ftls-model=initial-exec -fno-optimize-sibling-calls)
target_link_libraries(VTomp PRIVATE itac_config_core ${CMAKE_DL_LIBS})
target_link_options(VTomp PRIVATE -Wl,-z,nodelete -Wl,-z,defs)
itac_install(VTomp ${ITAC_SLIB_DIR})
