# A cancelled thread leaves its wait by unwinding, hence -fexceptions.
add_library(VTlocks SHARED locks/pthread.c locks/callers.c)
target_compile_options(VTlocks PRIVATE -fexceptions -fno-plt)
target_link_libraries(VTlocks PRIVATE itac_config_core Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(VTlocks PRIVATE -Wl,-z,nodelete -Wl,-z,defs -Wl,-z,now)
itac_install(VTlocks ${ITAC_SLIB_DIR})
